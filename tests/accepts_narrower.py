"""Makes a copy of the bundled DSH that accepts a narrower request, as upstream's source now does.

python -m tests.accepts_narrower FOLDER prints the program, for RETRY_NOOP_TEST_DSH.
"""

import mmap
import shutil
import sys
from pathlib import Path

from retry_noop._health.trial.dsh import bundled_dsh

REJECTS = (
    b'throw new Error(`sandbox escalation to "${mode}" is not strictly wider '
    b'than this call\'s current "${effectiveMode}" mode`);'
)
ACCEPTS = b"return effectiveMode;"


def main(folder):
    bundled = Path(bundled_dsh())
    program = shutil.copytree(bundled.parent, folder, dirs_exist_ok=True) / bundled.name
    # The program holds its JavaScript as plain text, at offsets that must not move.
    with program.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        start = content.find(REJECTS)
        assert start > 0, "this DSH does not have that rejection"
        content[start : start + len(REJECTS)] = ACCEPTS.ljust(len(REJECTS))
    print(program)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
