"""The record of each decision: written, read back and summed up."""
