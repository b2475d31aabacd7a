"""The notes that each load and each install leave in a home."""
