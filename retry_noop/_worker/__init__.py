"""The Python that the relay starts."""
