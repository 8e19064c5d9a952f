import json
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = "__kernel void k(__global int *a) { a[get_global_id(0)] += 1; }\n"
WORDS = ("opt", "src", "-o", "out", "--device", "none", "--target", "cpu")


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src").mkdir()
    Path("src/a.cl").write_text(SOURCE + SOURCE.replace("void k", "void spare"))
    Path("src/b.cl").write_text("int f(void) { return 1 / 0; }")
    Path("src/c.cl").write_text("int f(void) { return x; }")


def cells(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


def test_the_table_and_the_progress(command):
    for note, total in [("", ""), (" (up to date)", " (2 up to date)")]:
        done = command(*WORDS, "-j", "2", "--force", "--skip-kernel", "spare")
        _, a, spare, b, c, _, totals = cells(done.stdout)
        assert a[:3] == ["src/a.cl", f"optimised{note}", "k"]
        assert (spare[0], spare[1].endswith("[not-chosen]")) == ("spare", True)
        assert b == ["src/b.cl", f"unchanged{note}", "it has no kernel"]
        assert c == ["src/c.cl", "failed", "use of undeclared identifier 'x'"]
        assert totals == [f"3 files: 1 optimised, 1 unchanged, 1 failed{total}"]
        assert done.returncode == 1
        assert re.findall(r"^\[(\d)/3\] ", done.stderr, re.MULTILINE) == ["1", "2", "3"]
        assert "src/b.cl:1:24: warning: division by zero" in done.stderr
        assert "src/c.cl:1:22: error: use of undeclared" in done.stderr


def test_json(command):
    report = json.loads(command(*WORDS, "--json", "--force", "-DN=1", "--kernel", "k").stdout)
    assert (report["version"], report["options"]) == (1, ["-DN=1"])
    assert report["target"] == {"kind": "cpu", "device": None}
    assert report["counts"] == {"optimised": 1, "unchanged": 1, "failed": 1, "up_to_date": 0}
    a, b, c = report["files"]
    assert (a["output"], a["status"], a["kernels"]) == ("out/a.cl", "optimised", ["k", "spare"])
    assert [r["identifier"] for r in a["remarks"]] == ["optimised", "not-chosen"]
    assert b["warnings"][0]["severity"] == "warning"
    assert c["errors"][0]["location"] == {"file": "src/c.cl", "line": 1, "column": 22}


@pytest.mark.parametrize(("name", "status"), [("b.cl", "unchanged"), ("missing.cl", "failed")])
def test_json_for_one_file(command, name, status):
    done = command("opt", f"src/{name}", "-o", "one.cl", "--json", *WORDS[4:])
    assert [file["status"] for file in json.loads(done.stdout)["files"]] == [status]
    assert Path("one.cl").is_file() == (status == "unchanged") == (done.returncode == 0)


def test_one_file_into_a_folder(command):
    assert command("opt", "src/a.cl", "-o", "out/", "-O0", *WORDS[4:]).returncode == 0
    assert "void spare" in Path("out/a.cl").read_text()


def test_odd_names_stay_text(command):
    name = os.fsdecode(b"[red]:one:\n\x1b[2J\xe9.cl")
    Path("src", name).write_text(SOURCE)
    command(*WORDS, "-O0")
    row = [r"src/[red]:one:\n\x1b[2J\udce9.cl", "unchanged (up to date)", "-O0 only round-trips"]
    assert row in cells(command(*WORDS, "-O0").stdout)
    assert Path("out", name).is_file()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_whole_files_and_no_process(command, number):
    """The smallest file starts last, and clang waits in it on a pipe that this test holds."""
    Path("src/z.cl").write_text('#include "p"')
    os.mkfifo("src/p")
    process = subprocess.Popen(
        [sys.executable, "-m", "polycl", *WORDS, "-O0", "-j1"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process, Path("src/p").open("w") as pipe:
        next(line for line in process.stderr if line.startswith(b"[3/4]"))
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
        readers_gone = select.poll()
        readers_gone.register(pipe, select.POLLERR)
        assert readers_gone.poll(60_000)
    assert {path.name for path in Path("out").iterdir()} <= {"a.cl", "b.cl", ".polycl-records.json"}
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        Path("src/z.cl").unlink()
        assert command(*WORDS, "-O0").stdout.endswith("(2 up to date)\n")
