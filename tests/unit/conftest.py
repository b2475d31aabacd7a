import sys
from types import SimpleNamespace

import pytest

from retry_noop import AuditTrail
from retry_noop._cli import main
from retry_noop._worker.protocol import TrailFault


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command in this process, which is many times quicker than starting one."""

    def dry_run_in_this_process(trail):
        try:
            AuditTrail(trail)._try_writing()
        except OSError as error:
            return TrailFault.of(error)

    for module in ("_install.installer", "_health.own_worker"):
        monkeypatch.setattr(f"retry_noop.{module}.dry_run", dry_run_in_this_process)

    def run(*arguments, code=0):
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setattr(sys, "argv", ["retry-noop", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        stdout, stderr = capsys.readouterr()
        assert (ended.value.code or 0) == code, stdout + stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr, words=" ".join(stdout.split()))

    return run
