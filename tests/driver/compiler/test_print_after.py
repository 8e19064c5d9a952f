import re
from pathlib import Path

import pytest

import polycl
from polycl.polyhedral.normalise import PASSES

SOURCE = """
int twice(int x) { return 2 * x; }
__kernel void scale(__global int *a) { int unused = 1; a[get_global_id(0)] = twice(a[0]); }
__kernel void jump(__global int *a) { again: if (--a[0]) goto again; }
__kernel void clear(__global int *a) { a[get_global_id(0)] = 0; }
"""
NO_DEVICE = ("--device", "none", "--target", "cpu")


def emit(print_after, **keywords):
    return polycl.emit(SOURCE, print_after=print_after, device="none", target="cpu", **keywords)


def headings(text):
    return re.findall(r"(?m)^// (\w+) after pass (\d+), (.*)$", text)


def test_each_dump_shows_what_its_pass_did():
    first, last = (emit(name, kernels="scale").source for name in ("flatten", "narrow-scopes"))
    assert headings(first) == [("scale", "1", "flatten")]
    assert not re.search(r"\btwice\b", first) and "unused" in first
    assert "unused" not in last


def test_all_is_every_run_of_every_pass():
    expected = [("clear", str(at), each.name) for at, each in enumerate(PASSES, 1)]
    assert headings(emit("all", kernels="clear").source) == expected
    repeated = [heading for heading in expected if heading[2] == "propagate"]
    assert headings(emit("propagate", kernels="clear").source) == repeated


def test_a_refusal_is_a_remark_and_the_other_kernels_go_on():
    result = emit("narrow-scopes")
    assert [kernel for kernel, *_ in headings(result.source)] == ["scale", "clear"]
    assert [(r.kernel, "goto" in r.message) for r in result.remarks] == [("jump", True)]


def test_bad_arguments_from_python():
    with pytest.raises(polycl.InputError, match=r"no pass 'flaten': use flatten, .*, all"):
        emit("flaten")
    with pytest.raises(polycl.InputError, match="runs no pass"):
        emit("all", level=0)
    with pytest.raises(ValueError, match="only 'ir'"):
        emit("all", format="llvm")


def test_the_command_takes_several_passes(command):
    words = ("--print-after", "unroll", "--print-after=flatten", "--skip-kernel", "scale")
    done = command("emit", "-", *words, *NO_DEVICE, input=SOURCE)
    assert done.returncode == 0
    assert [name for *_, name in headings(done.stdout)] == ["flatten", "unroll"]
    assert "jump" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x"], "use flatten"),
        (["all", "-O0"], "runs no pass"),
        (["all", "--format=llvm"], "is for"),
    ],
)
def test_wrong_usage(command, words, message):
    done = command("emit", "-", "--print-after", *words, *NO_DEVICE, input=SOURCE)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_manual_lists_every_pass():
    manual = (Path(__file__).parents[3] / "docs" / "commands.md").read_text()
    assert all(f"`{each.name}`" in manual for each in PASSES)
