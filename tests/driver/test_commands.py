import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import polycl

SOURCE = "__kernel void twice(__global int *a) { a[get_global_id(0)] *= 2; }\n"
BASELINE = ("-O0", "--device", "none", "--target", "cpu")


@pytest.fixture(autouse=True)
def kernel(tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)


def test_version(command):
    assert command("--version").stdout == f"polycl {polycl.__version__}\n"


def test_devices(command, device):
    rows = command("devices").stdout.splitlines()
    assert sum(f" {device.id} " in row and device.name in row for row in rows) == 1
    assert sum(row.startswith("*") for row in rows) == 1


def test_opt_writes_a_working_kernel_and_names_the_target(command, device, target, run_kernel):
    done = command("opt", "k.cl", "--force", "--device", device.id, "-o", "out.cl")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith(f"target: {target}\n")
    assert "remark: twice: " in done.stderr
    output = Path("out.cl").read_text()
    assert f"target: {target}\n" in output
    assert run_kernel(output, "twice", (3,), args=[np.int32([1, 2, 3])])[0].tolist() == [2, 4, 6]
    assert Path("k.cl").read_text() == SOURCE


@pytest.mark.parametrize(
    "options",
    [
        ["-DN=4", "-Imy headers", "-cl-std=CL2.0", "-cl-opt-disable"],
        ["-D", "N=2 + 2", "-I", "my headers", "-cl-std=CL2.0"],
        ["--options", "-D N=4 -I 'my headers'", "-cl-std=CL2.0", "-w"],
    ],
)
def test_build_options_as_users_type_them(command, options):
    Path("my headers").mkdir()
    Path("my headers/h.h").write_text(
        "#if N == 4 && __OPENCL_C_VERSION__ == 200\n#define M 77\n#endif"
    )
    Path("k.cl").write_text('#include "h.h"\n__kernel void k(__global int *a) { a[0] = M; }')
    assert "a[0] = 77;" in command("opt", *options, "k.cl", *BASELINE).stdout


def test_emit(command):
    done = command("emit", "k.cl", "--format", "ir", *BASELINE)
    assert done.stdout == polycl.emit(SOURCE, device="none", target="cpu", level=0).source
    assert "twice" in done.stdout


def test_windows_text_with_a_latin_1_comment(command):
    expected = command("opt", "k.cl", *BASELINE).stdout
    Path("k.cl").write_bytes(b"\xef\xbb\xbf" + SOURCE.encode().replace(b"\n", b"\r\n// \xe9\r\n"))
    assert command("opt", "k.cl", *BASELINE).stdout == expected


def test_standard_input(command):
    expected = command("opt", "k.cl", *BASELINE).stdout
    assert command("opt", "-", "-o", "-", *BASELINE, input=SOURCE).stdout == expected
    assert "<stdin>:1:1: error: unknown type" in command("opt", "-", *BASELINE, input="a b;").stderr


def test_an_empty_file_gives_only_the_header(command):
    done = command("opt", "-", *BASELINE)
    assert (done.returncode, done.stdout.count("\n")) == (0, 2)


def test_a_closed_standard_input_is_empty(command):
    words = [sys.executable, "-m", "polycl", "opt", "-", *BASELINE]
    output = subprocess.check_output(words, preexec_fn=lambda: os.close(0), text=True, timeout=100)
    assert output == command("opt", "-", *BASELINE).stdout


def test_clangs_warnings_are_shown(command):
    done = command("opt", "-", *BASELINE, input="int f(void) { return 1 / 0; }")
    assert done.returncode == 0
    assert "<stdin>:1:24: warning: division by zero is undefined" in done.stderr


@pytest.mark.parametrize(
    "source",
    [
        "int f(int x) { return x" + " + x" * 300_000 + "; }",
        "".join(f"#define M{i + 1} M{i}, M{i}\n" for i in range(60))
        + "__constant int a[] = {M60};",
        '#include "k.cl"\n',
    ],
    ids=["long expression", "exploding macro", "include cycle"],
)
def test_input_past_the_limits_is_refused(command, source):
    Path("k.cl").write_text("#define M0 1\n" + source)
    done = command("opt", "k.cl", *BASELINE)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search(r"k\.cl:\d+:\d+: error: ", done.stderr)
    assert len(done.stderr) < 2000


def test_the_memory_limit(command):
    Path("k.cl").write_text("int f(int x) {" + "x += x * x;" * 50_000 + "return x; }")
    done = command("opt", "k.cl", "--memory", "32", *BASELINE)
    assert (done.returncode, done.stdout) == (1, "")
    assert "k.cl:1:1: error: compiling needs more than 32 MiB of memory" in done.stderr


def test_an_included_file_is_not_overwritten(command):
    Path("main.cl").write_text('#include "k.cl"')
    assert command("opt", "main.cl", "-o", "k.cl", *BASELINE).returncode == 1
    assert Path("k.cl").read_text() == SOURCE


def test_bad_input_leaves_the_output_alone(command):
    Path("k.cl").write_text("__kernel void k(__global int *a) {\n  a[0] = b[0];\n}\n")
    Path("out.cl").write_text("precious")
    done = command("opt", "k.cl", "-o", "out.cl", *BASELINE)
    assert done.returncode == 1
    assert "k.cl:2:10: error: use of undeclared identifier 'b'\n  a[0] = b[0];\n" in done.stderr
    assert Path("out.cl").read_text() == "precious"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["opt", "[/b].cl", *BASELINE], 1, "[/b].cl:1:1: error: cannot read the file: No such"),
        (["emit", ".", *BASELINE], 1, "cannot read the file: Is a directory"),
        (
            ["opt", "/dev/zero", *BASELINE],
            1,
            "/dev/zero:1:1: error: the file is larger than 16 MiB",
        ),
        (["opt", sys.executable, *BASELINE], 1, "this is a binary file"),
        (["opt", "k.cl", "-o", "./k.cl", *BASELINE], 1, "would overwrite this input"),
        (["opt", "k.cl", "--prelude", "p.cl", *BASELINE], 1, "p.cl:1:1: error: cannot read"),
        (["opt", "k.cl", "--param", "N=4", *BASELINE], 2, "--param takes a macro's name"),
        (["opt", "k.cl", "--timeout", "nan", *BASELINE], 2, "the time limit must be above 0"),
        (["opt", "k.cl", "--memory", "0", *BASELINE], 2, "the memory limit must be at least 1"),
        (["opt", "k.cl", "--timeout", "1e-6", *BASELINE], 1, "did not finish within 1e-06 s"),
        (["opt", "k.cl", "--json", *BASELINE], 2, "--json takes standard output"),
        (["opt", ".", *BASELINE], 2, "needs -o FOLDER"),
        (["opt", "k.cl", "-", "-o", "out", *BASELINE], 2, "a batch reads files and folders"),
        (["opt", ".", "-o", "out", "-cl-quick", *BASELINE], 2, "unknown build option"),
        (["opt", ".", "-o", ".", *BASELINE], 1, "the output folder, ., is an input"),
        (["opt", ".", "-o", "k.cl", *BASELINE], 1, "cannot make the folder k.cl"),
        (["compare", "k.cl", "k.cl", "--kernel", "k"], 2, "with B nothing is optimised"),
        (["opt", "k.cl", "-o", "no/out.cl", *BASELINE], 1, "no/out.cl:1:1: error: cannot write"),
        (["opt", "k.cl", "-o", "/dev/full", *BASELINE], 1, "No space left on device"),
        (["opt", "k.cl", *BASELINE, "-D"], 2, "-D"),
        (["opt", "k.cl", "--device", "none"], 2, "--target cpu or --target gpu is required"),
        (["opt", "k.cl", "--device", "abacus"], 2, "no device matches 'abacus'"),
        (["opt", "k.cl", "--target", "fpga"], 2, "fpga"),
        (["opt", "k.cl", "--fast"], 2, "--fast"),
        (["opt", "k.cl", "-cl-quick", *BASELINE], 2, "unknown build option '-cl-quick'"),
        (["opt"], 2, "Missing argument"),
        (["emit", "k.cl", "--format", "pdf"], 2, "pdf"),
        (["compare", "k.cl", "--launches", "no.toml"], 1, "no.toml:1:1: error: cannot read"),
    ],
)
def test_refusals(command, words, status, message):
    done = command(*words)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_dev_stdout_appends_to_a_redirected_file(command):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        command("opt", "k.cl", "-o", "/dev/stdout", *BASELINE, stdout=log)
    assert Path("log").read_text() == "earlier\n" + command("opt", "k.cl", *BASELINE).stdout


@pytest.mark.parametrize("words", [["opt", "k.cl", *BASELINE], ["devices"], ["--version"]])
def test_a_closed_pipe_is_silent(command, words):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(*words, stdout=writer)
    os.close(writer)
    assert done.returncode == 1
    assert done.stderr in ("", "target: cpu (no device)\n")


def test_ctrl_c_is_silent(tmp_path):
    os.mkfifo(tmp_path / "slow.cl")
    words = [sys.executable, "-m", "polycl", "opt", tmp_path / "slow.cl", *BASELINE]
    process = subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with (tmp_path / "slow.cl").open("w"):
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].strip() == b"target: cpu (no device)"
    assert process.returncode == 128 + signal.SIGINT


def test_an_internal_error_is_one_message(monkeypatch):
    monkeypatch.delenv("POLYCL_TRACEBACK", raising=False)
    broken = "import polycl, polycl.cli; polycl.devices = lambda: 1 / 0; polycl.cli.main()"
    done = subprocess.run([sys.executable, "-c", broken, "devices"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("polycl: internal error: ZeroDivisionError: division by zero\n")


def test_a_macro_that_explodes_is_named_as_the_cause(command):
    macros = "".join(f"#define M{n + 1} M{n} + M{n}\n" for n in range(40))
    done = command(
        "opt", "-", "--memory", "1000", *BASELINE, input=f"{macros}int f(int M0) {{ return M40; }}"
    )
    assert done.returncode == 1
    assert "look for a macro that expands without bound" in done.stderr
