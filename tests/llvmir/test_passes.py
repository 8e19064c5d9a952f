import numpy as np
import pytest

import polycl
from polycl.frontend import parse
from polycl.ir.diagnostics import InputError
from polycl.llvmir.modules import load
from polycl.llvmir.passes import check_pipeline, run_passes
from polycl.llvmir.writing import write

SOURCE = """
static int twice(int x) { return x + x; }
kernel void k(global float *a, int n) {
    for (int i = 0; i < n; i++) a[get_global_id(0) * n + i] += twice(3) * sqrt((float)n);
    barrier(CLK_GLOBAL_MEM_FENCE);
}
"""


def after(pipeline):
    module = load(write(parse(SOURCE).module, filename="k.cl"), "k.cl")
    run_passes(module, pipeline)
    module.verify()
    return str(module)


def test_the_output_keeps_to_the_version_that_the_options_name():
    how = {"device": "none", "target": "cpu", "force": True, "llvm_passes": "sroa"}
    text = polycl.optimize(SOURCE.replace("static", ""), options="-cl-std=CL1.1", **how).source
    assert "pcl_k_fast" in text and "static" not in text


def test_doubles_stay_doubles_under_single_precision_constants(target, run_kernel):
    source = "kernel void k(global double *a) { a[0] = pow(a[0], (double)2) * ((double)1 / 3); }"
    options = ["-cl-single-precision-constant"]
    text = polycl.optimize(source, target=target, options=options, llvm_passes="sroa").source
    (found,) = run_kernel(text, "k", [1], None, [np.full(1, 2.0)], options=options)
    assert found[0] == 4 / 3


@pytest.mark.parametrize("level", ["O1", "O2", "default<O3>"])
def test_a_level_inlines_and_hoists_but_does_not_vectorise(level):
    text = after(level)
    assert "twice" not in text and "alloca" not in text and "x float>" not in text
    assert text.index("@_Z4sqrtf") < text.index(" phi ")
    assert "call spir_func void @_Z7barrierj(i32 2)" in text


def test_only_the_named_passes_run():
    text = after("sroa, instcombine,gvn")
    assert "alloca" not in text and "@twice(i32 3)" in text and "shl nsw i32 %x, 1" in text


def test_an_unknown_pass_is_refused_with_a_list_of_those_that_work():
    with pytest.raises(InputError, match="unknown LLVM pass 'polly'") as error:
        check_pipeline("sroa,polly")
    assert "spir_kernel void @k" in after(str(error.value).partition("there are ")[2])
