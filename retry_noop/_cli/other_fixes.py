"""The remark that `install` and `doctor` make on other fixes of the loop."""

from .._home import Home
from .._install.other_fixes import other_fixes
from .._shell import command
from .output import say, say_verbatim


def name_other_fixes(home: Home) -> None:
    found = list(other_fixes(home))
    if found:
        say()
        say(
            "Another fix of this loop can make a command run twice, or keep it out of the record. "
            "If one is named here, remove it and restart DSH."
        )
    for name, file, profile in found:
        if profile:
            say(f"{name} may be one. To remove it, run this with DSH_HOME set to {home.path}")
            say_verbatim(command("plugin", "--profile", profile, "remove", name, program="dsh"))
        else:
            say(
                f"{name} may be one. To remove it, delete its entry from {file}, and leave [] if "
                "that was the only one."
            )
