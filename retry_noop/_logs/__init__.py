"""The session logs that DSH writes: finding them, and reading their events."""
