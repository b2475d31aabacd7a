"""The row in a patch file that mounts the plugin, and the relay that it names."""
