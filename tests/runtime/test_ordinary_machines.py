"""The Pythons and the users that people really have."""

import re
import shlex
import sys

import pytest

from retry_noop import dsh_patch
from retry_noop._health.trial.dsh import bundled_dsh
from retry_noop._install.interpreter import base_python

from ..calls import BLANK, CONFINED, write
from ..environment import change
from ..processes import arguments_of, cli, program
from .planting import WholePython
from .sandboxes import CANNOT_START

pytestmark = pytest.mark.any_dsh

CANNOT_FOLLOW = """const fs = process.getBuiltinModule('fs'), isAlias = (path) => path === %r
    patch(fs, 'existsSync', (exists) => (path) => !isAlias(path) && exists(path))
    for (const name of ['statSync', 'realpathSync'])
      patch(fs, name, (call) => Object.assign((path, ...more) => {
        if (isAlias(path)) throw Object.assign(new Error('EACCES'), { code: 'EACCES' })
        return call(path, ...more) }, call))
    process.getBuiltinModule('module').syncBuiltinESMExports()"""
NO_HOME_FOLDER = """patch(process.getBuiltinModule('os'), 'homedir', () => () => { throw 'none' })
    process.getBuiltinModule('module').syncBuiltinESMExports()"""


def test_a_python_that_node_can_start_but_not_follow_like_the_microsoft_stores(dsh):
    dsh.start(dsh_patch(), setup=CANNOT_FOLLOW % base_python())
    assert (dsh.rescues(), dsh.slash()) == (True, "Healthy. This session: 1 rescued.")


@pytest.mark.parametrize(
    ("what_is_left", "rows"),
    [("nothing", []), ("a link", []), ("a link", CANNOT_START), ("another version", [])],
)
@pytest.mark.usefixtures("sandbox")
def test_an_upgrade_of_the_system_takes_the_python_and_so_the_command(
    dsh, outside, data, rows, what_is_left
):
    python = WholePython(outside / "usr")
    python.mount(dsh, "install")
    if what_is_left == "another version":
        change(*data.glob("*/__main__.py"), f"3.{sys.version_info.minor}", "3.100")
    else:
        python.python.unlink()
    if what_is_left == "a link":
        python.python.symlink_to("python3.0")
    assert not dsh.start(rows=rows).rescues()
    remedy = dsh.slash().splitlines()[0].split(". ", 1)[1]
    assert remedy.startswith("Install the package again, as with `pipx reinstall retry-noop`")
    assert "Install the package again" in dsh.cli("audit").words
    # The tests' own environment stands for the one that this makes.
    assert "Mended" in cli(*arguments_of(remedy.partition("Then run: ")[2])).words


def test_a_python_with_no_zstd_and_no_sqlite(dsh, environment):
    def built_without(*modules):
        line = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))"
        (environment.packages / "lacking.pth").write_text(line)

    def run(*arguments):
        done = dsh.cli(*arguments, python=environment.python, check=False)
        return done.returncode, " ".join([done.words, done.stderr])

    built_without("_zstd", "backports.zstd", "_sqlite3", "_ctypes", "_ssl", "_bz2", "_lzma")
    assert run("install")[0] == 0
    assert dsh.start(lean=False).rescues()
    dsh.stop()
    for command, code, module in [
        ("install", 0, "zstd"),
        ("audit", 0, "zstd"),
        ("scan", 0, "zstd"),
        ("doctor", 0, "zstd"),
        ("audit --fail-on=fault --since=1h", 1, "zstd"),
        ("audit --calls", 1, "sqlite3"),
    ]:
        status, said = run(*command.split())
        assert (status, "Healthy" in said) == (code, False), said
        assert re.search(rf"this Python lacks the module \S*{module}", said), said

    built_without("_zstd", "backports.zstd")
    assert "this Python lacks the module" in run("audit", "--calls")[1]


@pytest.fixture
def as_a_stranger(outside, sandbox):
    """Makes a program that runs another under an id with no name, no HOME and no privilege."""

    user = "bwrap --dev-bind / / --unshare-user --uid 54321 --gid 54321 --cap-drop ALL"

    def launcher(name, command):
        return program(outside / name, f'exec {user} env -u HOME -u XDG_DATA_HOME {command} "$@"')

    # The wheel's DSH does not start with no HOME at all.
    their_dsh = launcher("dsh", shlex.join([f"HOME={outside}", bundled_dsh()]))
    return launcher("python", shlex.quote(sys.executable)), str(their_dsh)


@pytest.mark.linux
def test_a_bare_user_id(dsh, outside, as_a_stranger):
    python, their_dsh = as_a_stranger
    refused = cli("install", python=python, check=False, DSH_HOME="")
    assert (refused.returncode, "name the DSH home in" in refused.stderr) == (1, True)

    dsh.home = outside / "home"
    cli("install", "--rules=all", python=python, DSH_HOME=str(dsh.home))
    assert list(dsh.home.glob("retry-noop-data/*/__main__.py"))
    dsh.start(mode=CONFINED, dsh_bin=their_dsh, setup=NO_HOME_FOLDER)
    dsh.run(write("a", **BLANK))
    assert dsh.slash() == "Healthy. This session: 1 rescued."
    assert "Healthy" in dsh.cli("audit", python=python).words


@pytest.mark.linux
def test_a_copy_that_another_user_made(dsh, data, outside, as_a_stranger):
    python, their_dsh = as_a_stranger
    dsh.home = outside / "home"
    dsh.cli("install")
    data.chmod(0)
    assert not dsh.start(dsh_bin=their_dsh).rescues()
    for said in (slash := dsh.slash(), dsh.cli("audit", python=python).words):
        assert ("this user cannot read" in said, "gone" in said) == (True, False)
        assert "Switch to the user who runs DSH" in said
    dsh.stop()
    cli(*arguments_of(slash.splitlines()[0].partition("Then run: ")[2]), python=python)
    assert dsh.start(dsh_bin=their_dsh).rescues()
    data.chmod(0o700)


@pytest.mark.linux
def test_a_home_that_another_user_made(dsh, as_a_stranger):
    python, _ = as_a_stranger
    dsh.cli("install")
    dsh.home.chmod(0)
    for command in ("audit", "install"):
        done = cli(command, python=python, check=False, DSH_HOME=str(dsh.home))
        assert f"have root run `chown -R 54321 {dsh.home}`" in done.words + done.stderr
    dsh.home.chmod(0o700)


@pytest.mark.parametrize(
    "left", ["retry-noop/installs/*", "retry-noop/installs", "retry-noop-plugin/*"]
)
@pytest.mark.linux
def test_the_users_own_install_ends_what_one_as_root_has_left(dsh, outside, as_a_stranger, left):
    python, their_dsh = as_a_stranger
    dsh.home = outside / "home"
    dsh.cli("install", python=python)
    [roots] = dsh.home.glob(left)
    inode = roots.stat().st_ino
    roots.chmod(0)
    said = dsh.cli("audit", python=python).words
    [line] = re.findall(r"retry-noop install --dsh-home [^ `]+", said)
    cli(*arguments_of(line), python=python)
    assert dsh.start(dsh_bin=their_dsh).rescues()
    assert "Healthy" in dsh.cli("audit", "--fail-on=fault", python=python).words
    [kept] = roots.parent.glob(f"{roots.name}.unreadable-*")
    assert kept.stat().st_ino == inode
    kept.chmod(0o700)


@pytest.mark.linux
def test_a_limit_that_root_has_named_can_be_changed(dsh, as_a_stranger):
    python, _ = as_a_stranger
    dsh.cli("install", "--max-trail-mb=500")
    (dsh.home / "retry-noop" / "max-trail-mb").chmod(0)
    assert "up to 300 MB" in dsh.cli("install", "--max-trail-mb=300", python=python).words
