"""What the running plugin says of itself: where it is loaded, and what went wrong."""
