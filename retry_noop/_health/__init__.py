"""Whether retry-noop works in a home, and what to advise. Every command shows what this finds."""
