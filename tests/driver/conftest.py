import subprocess
import sys

import pytest


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `polycl` in `tmp_path`, and insists that it shows no traceback."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("POLYCL_TRACEBACK", raising=False)

    def run(*words, stdout=subprocess.PIPE, input=""):
        done = subprocess.run(
            [sys.executable, "-m", "polycl", *words],
            input=input,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr
        assert "internal error" not in done.stderr
        return done

    return run
