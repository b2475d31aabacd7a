"""The DSH home, and the row in a patch file that mounts the plugin."""
