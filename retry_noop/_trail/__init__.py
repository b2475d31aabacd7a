"""The record of each decision: its writer and its reader."""
