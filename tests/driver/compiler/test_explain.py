import json
import tomllib
from pathlib import Path

import polycl

MATMUL = Path(__file__).parents[3] / "samples" / "matmul.cl"
BASELINE = ["--device", "none", "--target", "cpu"]
TARGET = polycl.Target()
QUEUE = """__kernel void queue(__global int *next, __global int *out) {
    out[atomic_inc(next)] = get_global_id(0); // [bold]\x1b[31m é
}
"""


def test_loops_accesses_schedule_and_guard():
    report = polycl.explain(MATMUL.read_text(), target=TARGET)
    lines = [line.strip() for line in str(report).splitlines()]
    start = lines.index("for k")
    assert lines[start + 1 : start + 4] == [
        "S1, line 10",
        "reads  a[i][k]  (strides inner, 1)",
        "reads  b[k][j]  (strides n, 1)",
    ]
    assert "for j (work-items)" in lines
    assert "- sizes and subscripts fit in an int" in lines
    printed = "\n".join(lines[lines.index("matmul = [") : lines.index("]") + 1])
    assert tomllib.loads(printed) == {"matmul": list(report.schedules["matmul"])}
    assert "Dependences" not in lines


def test_a_refusal_quotes_its_line_as_text(command):
    done = command("explain", "-", *BASELINE, input=QUEUE)
    assert done.returncode == 0
    assert "queue (<stdin>:2:9): left unchanged" in done.stdout
    assert "<stdin>:2:9: it uses the result of" in done.stdout
    assert r"| out[atomic_inc(next)] = get_global_id(0); // [bold]\x1b[31m é" in done.stdout
    assert "Move that part to a kernel of its own." in done.stdout


def test_lines_come_from_includes_and_preludes(tmp_path):
    (tmp_path / "queue.h").write_text(QUEUE)
    preludes = [("first.cl", QUEUE.replace("queue", "first"))]
    report = polycl.explain(
        '#include "queue.h"', filename=str(tmp_path / "main.cl"), preludes=preludes, target=TARGET
    )
    assert list(report.source_lines.values()) == [QUEUE.split("\n")[1]] * 2


def test_json_with_isl(command):
    report = json.loads(command("explain", MATMUL, *BASELINE, "--json", "--isl").stdout)
    (kernel,) = report["kernels"]
    assert (report["version"], report["target"]["kind"], kernel["name"]) == (1, "cpu", "matmul")
    assert kernel["statements"][1]["loops"] == ["i", "j", "k"]
    assert kernel["statements"][1]["accesses"][0]["strides"] == ["inner", "1"]
    assert "S1[i, j, k]" in kernel["isl"]["domains"][1]
    assert kernel["isl"]["tree"].startswith("domain:")


def test_a_file_with_nothing_to_schedule(command):
    assert str(polycl.explain("", target=TARGET)) == "The file has no kernel."
    done = command("explain", "-", *BASELINE, "--write-schedule", "-", input=QUEUE)
    assert tomllib.loads(done.stdout) == {"version": 1, "kernels": {}}
