"""A kernel that another file may call as a function stays as it is."""

import subprocess
from pathlib import Path

import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl

HEAD = "__kernel void fill(__global float *a)"
FILL = f"{HEAD} {{ a[get_global_id(0)] *= 3; }}\n"
OTHER = FILL.replace("fill", "other")
CALLER = (
    f"{HEAD};\n__kernel void scale(__global float *a) {{ if (get_global_id(0) < 100) fill(a); }}"
)
ANY_CPU = {"target": polycl.Target(), "force": True}
LINKING = """
texts = (Path(name).read_text() for name in sys.argv[1:])
print(scales_by(cl.link_program(context, [cl.Program(context, t).compile() for t in texts])))
"""


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def verdicts(result):
    return {remark.kernel: remark.identifier for remark in result.remarks}


def batch(**arguments):
    return polycl.optimize_tree("src", "out", workers=1, **ANY_CPU | arguments).files


@pytest.mark.parametrize("how", [{}, {"coarsen": 2}, {"llvm_passes": "sroa"}], ids=str)
def test_a_header_declares_it(how):
    if "llvm_passes" in how:
        pytest.importorskip("llvmlite")
    write("k.h", f"{HEAD};")
    source = f'#include "k.h"\n{FILL}{OTHER}'
    fill, other = polycl.optimize(source, **ANY_CPU, **how).remarks
    assert (fill.identifier, other.transformed) == ("exported", True)
    assert "k.h declares it" in fill.message
    assert polycl.explain(source, **ANY_CPU, **how).kernels[0].remark.identifier == "exported"


def test_a_prelude_is_a_header_and_a_schedule_is_refused():
    how = {"preludes": [("common.h", f"{HEAD};")], **ANY_CPU}
    assert verdicts(polycl.optimize(FILL, **how)) == {"fill": "exported"}
    with pytest.raises(polycl.InputError, match=r"common\.h declares it"):
        polycl.optimize(FILL, schedules={"fill": []}, **how)


@pytest.mark.parametrize("source", [f"{HEAD};\n{FILL}", '#include "whole.cl"'])
def test_a_prototype_beside_the_definition_is_no_header(source):
    write("whole.cl", f"{HEAD};\n{FILL}")
    assert verdicts(polycl.optimize(source, **ANY_CPU)) == {"fill": "optimised"}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (CALLER, {"exclude": ["b.cl"]}),
        (f'#include "missing.h"\n{CALLER} oops', {}),
        ("#define J(a) fi##a\nvoid f(__global float *a) { void J(ll)(__global float *); }", {}),
    ],
    ids=["excluded", "invalid", "pasted in a block"],
)
def test_another_file_of_the_batch_declares_it(text, arguments):
    write("src/a.cl", FILL + OTHER)
    write("src/b.cl", text)
    assert verdicts(batch(**arguments)[0]) == {"fill": "exported", "other": "optimised"}


def test_the_caller_is_llvm_ir():
    pytest.importorskip("llvmlite")
    write("src/a.cl", FILL)
    write("src/b.ll", polycl.emit(CALLER, "llvm", level=0, **ANY_CPU).source)
    assert verdicts(batch()[0]) == {"fill": "exported"}


def test_neither_a_namesake_nor_a_builtin_is_a_caller():
    write("src/a.cl", FILL + FILL.replace("fill", "step"))
    write("src/b.cl", f"{FILL}{CALLER}\nfloat f(float x) {{ return step(x, x); }}")
    assert verdicts(batch()[0]) == {"fill": "optimised", "step": "optimised"}


def test_a_caller_that_comes_or_goes_makes_the_callee_stale():
    def state():
        return [(file.up_to_date, verdicts(file).get("fill")) for file in batch()]

    write("src/a.cl", FILL)
    assert state() == [(False, "optimised")]
    write("src/b.cl", CALLER)
    assert state() == [(False, "exported"), (False, None)]
    assert state() == [(True, "exported"), (True, None)]
    write("src/a.cl", FILL + OTHER)
    assert state() == [(False, "exported"), (True, None)]
    write("src/b.cl", OTHER)
    assert state() == [(False, "optimised"), (False, None)]


@pytest.mark.runtime
def test_linked_programs_give_the_right_results(device, target, command):
    if "3.0-rc2" in device.driver_version:
        pytest.skip("PoCL 3.0 crashes when one unit calls another's kernel")
    write("src/a.cl", FILL)
    write("src/b.cl", CALLER)
    batch(target=target)
    assert float(subprocess.check_output([*program(LINKING), "out/a.cl", "out/b.cl"])) == 3
    hosted = command("run", "--force", "--", *program(LINKING), "src/a.cl", "src/b.cl")
    assert float(hosted.stdout) == 3
