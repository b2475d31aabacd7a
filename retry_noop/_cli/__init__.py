"""The `retry-noop` command."""

import atexit
import errno
import gc
import os
import sys
from importlib import import_module

import click

from .._errors import UserError, lacking
from . import windows_arguments
from .output import printable

_COMMANDS = ["demo", "scan", "install", "audit", "doctor", "uninstall"]


class _Commands(click.Group):
    """Imports a command only to run it, since most need none of what the others import."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f".{name}", __name__), name) if name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="retry-noop", prog_name="retry-noop")
def cli() -> None:
    """Rescue the tool calls that DeepSeek Harness rejects over a needless sandbox escalation."""


def main() -> None:
    # A command is short, and collecting garbage as it imports and as it exits is a tenth of it.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A legacy code page cannot hold every path, and a suggested command has to stay whole.
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    if sys.platform == "win32":
        sys.argv[1:] = windows_arguments.expand(sys.argv[1:])
    try:
        try:
            sys.exit(cli(sys.argv[1:], prog_name="retry-noop", standalone_mode=False))
        finally:
            sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except (UserError, OSError) as error:
        if _is_closed_pipe(error):
            _end_quietly()
        _fail(str(error), 1)
    except UnicodeEncodeError as error:
        _fail(f"this path cannot be passed to DSH, which needs UTF-8: {error.object}", 1)
    except ModuleNotFoundError as error:
        _fail(lacking(error), 1)
    except click.Abort:
        sys.exit(130)


def _is_closed_pipe(error: Exception) -> bool:
    """Windows calls it an invalid argument."""
    return (
        isinstance(error, OSError)
        and error.errno in (errno.EPIPE, errno.EINVAL)
        and not error.filename
    )


def _end_quietly() -> None:
    # Python flushes once more as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(1)


def _fail(message: str, code: int) -> None:
    click.echo("retry-noop: " + "\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(code)
