"""Runs a command under wine with what it would have on Windows.

PowerShell does nothing without a console, and Node cannot use the pipes of Linux.
"""

import shutil
import subprocess
import sys

with subprocess.Popen(
    sys.argv[1:],
    bufsize=0,
    stdin=subprocess.DEVNULL,
    stdout=subprocess.PIPE,
    stderr=subprocess.STDOUT,
    creationflags=subprocess.CREATE_NO_WINDOW,
) as child:
    shutil.copyfileobj(child.stdout, sys.stdout.buffer)
sys.exit(child.returncode)
