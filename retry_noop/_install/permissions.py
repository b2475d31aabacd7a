"""Gives a new file the owner, mode and access control list of the one that it will replace."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

if sys.platform != "linux":
    import ctypes

_POSIX_ACL = "system.posix_acl_access"
_COPYFILE_ACL = 1
_DACL_SECURITY_INFORMATION = 4
_MAX_DESCRIPTOR_BYTES = 1 << 17


def copy_permissions(source: Path, target: Path) -> None:
    if sys.platform == "win32":
        _copy_windows_acl(source, target)
        return
    status = source.stat()
    try:
        os.chown(target, status.st_uid, -1)
    except OSError:
        # Root, who may have built this image, can read the file whoever owns it.
        if status.st_uid != 0:
            why = "it belongs to another user, and an edit would change that"
            raise PermissionError(why) from None
    # Only a member of a group may give a file to it.
    with suppress(OSError):
        os.chown(target, -1, status.st_gid)

    if sys.platform == "darwin":
        ctypes.CDLL(None).copyfile(bytes(source), bytes(target), None, _COPYFILE_ACL)
    else:
        # The new file may have inherited a list from its folder that the old one did not have.
        with suppress(OSError):
            os.removexattr(target, _POSIX_ACL)
    # On Linux this copies the list too.
    shutil.copystat(source, target)
    if target.stat().st_gid != status.st_gid:
        target.chmod(_mode_for_another_group(status.st_mode))


def _mode_for_another_group(mode: int) -> int:
    """People move between "group" and "others", so each keeps only the rights that both had."""
    of_group = (mode & stat.S_IRWXG) >> 3
    of_both = of_group & mode & stat.S_IRWXO
    return mode & stat.S_IRWXU | of_both << 3 | of_both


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
