"""The row in a patch file that mounts the plugin, and the modules that it names."""
