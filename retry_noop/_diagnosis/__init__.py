"""Whether the plugin is working, and what to advise."""
