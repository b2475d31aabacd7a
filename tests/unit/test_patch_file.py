import ctypes
import os
import stat
import struct
import threading
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from retry_noop import Settings
from retry_noop._errors import UserError
from retry_noop._install.patch_file import PatchFile
from retry_noop._install.row import Row, Worker

from ..patch_files import EMPTY, SAVED

WORKER = Worker("/my python", "/插件")
ROW = Row.of(Path("/my home/插件/retry-noop-plugin/1/index.mjs").absolute(), WORKER, Settings())
CHANGED = Row.of(
    Path("/retry-noop-plugin/2/index.mjs").absolute(), WORKER, Settings("all", "bash", 1)
)


@pytest.fixture
def patch(tmp_path):
    return PatchFile(tmp_path / "cordis.patch.yml")


def entries(path):
    yaml = YAML(typ="base", pure=True)
    yaml.composer.warn_double_anchors = False
    return yaml.load(path.read_text("utf-8-sig").replace("\t", " "))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAVED)
def test_install_change_and_uninstall_leave_it_byte_for_byte(patch, name):
    patch.path.write_bytes(saved := SAVED[name].encode())
    own = entries(patch.path)
    for row in (ROW, CHANGED):
        patch.add(row)
        assert patch.row() == row
        assert entries(patch.path)[1:] == own
        if b"\r\n" in saved:
            assert b"\n" not in patch.path.read_bytes().replace(b"\r\n", b"")
    patch.remove()
    assert patch.path.read_bytes() == saved


@pytest.mark.parametrize("text", EMPTY)
def test_a_file_with_no_list_comes_back_with_an_empty_one(patch, text):
    patch.path.write_bytes(text.encode())
    patch.add(ROW)
    patch.remove()
    assert patch.path.read_bytes().startswith(text.encode())
    assert entries(patch.path) == []


@pytest.mark.parametrize("text", ["...\n", "---\n# mine\n...\n"])
def test_the_empty_list_goes_before_an_end_marker(patch, text):
    patch.path.write_text(text)
    patch.add(ROW)
    patch.remove()
    assert patch.path.read_text() == text.replace("...", "[]\n...")


def test_a_file_that_it_made_is_removed(patch):
    patch.add(ROW)
    patch.add(CHANGED)
    patch.remove()
    assert list(patch.path.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("before", "kept"), [(None, ""), ("[]\n", ""), ("[] # mine\n", "# mine\n"), ("- id: a\n",) * 2]
)
def test_edits_made_in_between_survive_even_with_new_line_ends(patch, before, kept):
    if before:
        patch.path.write_text(before)
    patch.add(ROW)
    above, below = "# above\n- id: x\n", "- id: y # below\n"
    patch.path.write_text(above + patch.path.read_text("utf-8") + below, "utf-8", newline="\r\n")
    patch.remove()
    assert patch.path.read_text() == above + kept + below


def test_a_row_that_the_user_put_beside_ours_survives(patch):
    patch.add(ROW)
    patch.path.write_bytes(patch.path.read_bytes() + b"    - id: mine\n      name: mine\n")
    patch.add(CHANGED)
    patch.remove()
    assert patch.path.read_text() == "- insert:\n    - id: mine\n      name: mine\n"


def test_a_row_pasted_twice_is_mended(patch):
    patch.add(ROW)
    patch.path.write_bytes(patch.path.read_bytes() * 2)
    patch.add(CHANGED)
    assert len(entries(patch.path)) == 1
    assert patch.row() == CHANGED


@pytest.mark.posix
def test_a_symlink_and_permissions_survive(tmp_path):
    target, link = tmp_path / "dotfiles.yml", tmp_path / "cordis.patch.yml"
    target.write_text("[]\n")
    target.chmod(0o640)
    link.symlink_to(target.name)
    PatchFile(link).add(ROW)
    assert PatchFile(target).row() == ROW
    PatchFile(link).remove()
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("[]\n", 0o640)


@pytest.fixture
def as_an_ordinary_user(monkeypatch):
    """The patch file has an owner or a group that this user cannot give to a new file."""

    def given(user=0, group=0):
        real_stat = Path.stat

        def stat_of(path, **options):
            status = list(real_stat(path, **options))
            if path.name == "cordis.patch.yml":
                status[stat.ST_UID] += user
                status[stat.ST_GID] += group
            return os.stat_result(status)

        def chown(_path, uid, gid):
            if uid not in (-1, os.getuid()) or gid not in (-1, os.getgid()):
                raise PermissionError(1, "Operation not permitted")

        monkeypatch.setattr(Path, "stat", stat_of)
        monkeypatch.setattr(os, "chown", chown)

    return given


@pytest.mark.linux
@pytest.mark.parametrize(
    ("before", "after"), [(0o640, 0o600), (0o664, 0o644), (0o644, 0o644), (0o604, 0o600)]
)
def test_a_file_of_another_group_is_opened_to_nobody_new(patch, as_an_ordinary_user, before, after):
    patch.path.write_text("[]\n")
    patch.path.chmod(before)
    as_an_ordinary_user(group=1)
    patch.add(ROW)
    assert (patch.row(), stat.S_IMODE(patch.path.stat().st_mode)) == (ROW, after)


@pytest.mark.linux
def test_a_file_of_another_user_is_left_alone(patch, as_an_ordinary_user):
    patch.path.write_text("[]\n")
    as_an_ordinary_user(user=1)
    with pytest.raises(UserError, match="it belongs to another user"):
        patch.add(ROW)
    assert [path.read_text() for path in patch.path.parent.iterdir()] == ["[]\n"]


def posix_acl(user_id):
    """The owner may read and write, and this one other user may read."""
    entries = [(1, 6, -1), (2, 4, user_id), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.linux
@pytest.mark.parametrize("has_own_list", [True, False])
def test_the_access_control_list_stays_as_it_was(patch, has_own_list):
    def attributes():
        return {name: os.getxattr(patch.path, name) for name in os.listxattr(patch.path)}

    patch.path.write_text("[]\n")
    if has_own_list:
        os.setxattr(patch.path, "system.posix_acl_access", posix_acl(1234))
    os.setxattr(patch.path.parent, "system.posix_acl_default", posix_acl(5678))
    os.utime(patch.path, (1, 1))
    before = attributes()
    patch.add(ROW)
    assert (attributes(), patch.path.stat().st_mtime > 1) == (before, True)


@pytest.mark.windows
def test_the_windows_access_control_list_stays_as_it_was(patch):
    security, dacl = ctypes.WinDLL("advapi32"), 4

    def descriptor():
        buffer, size = ctypes.create_string_buffer(4096), ctypes.c_ulong()
        assert security.GetFileSecurityW(str(patch.path), dacl, buffer, 4096, ctypes.byref(size))
        return buffer.raw[: size.value]

    patch.path.write_text("[]\n")
    inherited, owner_only = descriptor(), ctypes.c_void_p()
    parse = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert parse("D:P(A;;FA;;;SY)(A;;FA;;;BA)", 1, ctypes.byref(owner_only), None)
    assert security.SetFileSecurityW(str(patch.path), dacl, owner_only)
    before = descriptor()
    patch.add(ROW)
    assert descriptor() == before != inherited


@pytest.mark.posix
def test_a_reader_never_sees_a_write_half_done(patch):
    patch.path.write_text("[]\n")
    with patch.path.open() as opened_before:
        patch.add(ROW)
        assert opened_before.read() == "[]\n"


@pytest.mark.windows
def test_it_waits_for_a_program_that_has_the_file_open_but_not_for_ever(patch):
    patch.path.write_text("[]\n")
    with patch.path.open() as file:
        with pytest.raises(UserError, match="was left alone"):
            patch.add(ROW)
        threading.Timer(0.3, file.close).start()
        patch.add(ROW)
    assert (patch.row(), len(list(patch.path.parent.iterdir()))) == (ROW, 1)


def test_a_write_that_fails_leaves_the_file_and_nothing_else(patch, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    patch.path.write_text("[]\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        patch.add(ROW)
    assert [path.read_text() for path in patch.path.parent.iterdir()] == ["[]\n"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"- id: a\n  b: [\n", "line 3 is not valid YAML"),
        (b"- id: a\n\tdisabled: true\n", "line 2 is not valid YAML"),
        (b"%YAML 1.3\n---\n[]\n", "not valid YAML"),
        (b"id: a\n", "not a YAML list"),
        (b"- id: a\n  disabled: false\n  disabled: true\n", "line 3 repeats the key 'disabled'"),
        (b"- a\n", "line 1 is not a mapping"),
        (b"[]\n---\n[]\n", "single document"),
        ("- id: 中\n".encode("gbk"), "not saved as UTF-8"),
        ("[]\n".encode("utf-16"), "not saved as UTF-8"),
        (b"- insert: [{id: retry-noop, name: other}]\n", "another plugin, 'other', has the id"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(patch, saved, cause):
    patch.path.write_bytes(saved)
    with pytest.raises(UserError, match=cause) as raised:
        patch.add(ROW)
    assert patch.path.read_bytes() == saved
    patch.path.write_text(str(raised.value).partition("by hand:\n")[2], "utf-8")
    assert patch.row() == ROW


@pytest.mark.linux
def test_a_file_that_root_has_left_writable_is_edited(patch, as_an_ordinary_user, monkeypatch):
    patch.path.write_text("[]\n")
    as_an_ordinary_user(user=-os.getuid())
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    patch.add(ROW)
    assert patch.row() == ROW
