class UserError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""


def lacking(error: ModuleNotFoundError) -> str:
    """pyenv leaves out each module whose library was missing as it built Python."""
    return (
        f"this Python lacks the module {error.name}; uninstall the package, and install it with "
        "another, by the option --python of `pipx install` or `uv tool install`"
    )
