"""Tells PyInstaller of the contract, which a frozen Python host has to read."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
