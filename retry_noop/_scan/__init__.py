"""Reads DSH's own session logs, to count the calls that it rejected over the fields."""
