"""Gives a new file the owner, mode and access control list of the one that it will replace."""

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_POSIX_ACL = "system.posix_acl_access"
_COPYFILE_ACL = 1
_DACL_SECURITY_INFORMATION = 4
_MAX_DESCRIPTOR_BYTES = 1 << 17


def copy_permissions(source: Path, target: Path) -> None:
    if sys.platform == "win32":
        _copy_windows_acl(source, target)
        return
    status = source.stat()
    os.chown(target, status.st_uid, status.st_gid)
    if sys.platform == "darwin":
        ctypes.CDLL(None).copyfile(bytes(source), bytes(target), None, _COPYFILE_ACL)
    else:
        # The new file may have inherited a list from its folder that the old one did not have.
        with suppress(OSError):
            os.removexattr(target, _POSIX_ACL)
    # On Linux this copies the list too.
    shutil.copystat(source, target)


if sys.platform == "win32":

    def _copy_windows_acl(source: Path, target: Path) -> None:
        security = ctypes.WinDLL("advapi32", use_last_error=True)
        descriptor = ctypes.create_string_buffer(_MAX_DESCRIPTOR_BYTES)
        size = ctypes.c_ulong()
        has_acl = security.GetFileSecurityW(
            str(source), _DACL_SECURITY_INFORMATION, descriptor, len(descriptor), ctypes.byref(size)
        )
        # FAT and some network shares keep none.
        if not has_acl:
            return
        if not security.SetFileSecurityW(str(target), _DACL_SECURITY_INFORMATION, descriptor):
            raise ctypes.WinError(ctypes.get_last_error())
