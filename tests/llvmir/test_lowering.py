"""The table of SIMT operations, and the PTX and AMDGPU code that is made with it."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import polycl
from polycl.compiler.assembly import parse_builtins
from polycl.ir.builtins import lookup
from polycl.ir.simt import Op
from polycl.llvmir.modules import load
from polycl.llvmir.passes import run_passes
from polycl.llvmir.targets import BACKENDS, describe
from polycl.llvmir.writing import write
from polycl.llvmir.writing.abi import spir, spirv
from polycl.llvmir.writing.lowering import COLUMNS, TABLE

SAMPLES = Path(__file__).parents[2] / "samples"
ABIS = {
    abi.column: abi
    for abi in (spir(64), spirv(64), *(backend.abi for backend in BACKENDS.values()))
}
# For each operation, its arguments and what is left of it in each column. The first two are alike.
CELLS = {
    Op.LOCAL_ID: ("1", "_Z12get_local_idj(i32 1)", "sreg.tid.y()", "workitem.id.y()"),
    Op.LOCAL_SIZE: ("2", "_Z14get_local_sizej(i32 2)", "sreg.ntid.z()", "dispatch.ptr()|, i64 8"),
    Op.GROUP_ID: ("0", "_Z12get_group_idj(i32 0)", "sreg.ctaid.x()", "workgroup.id.x()"),
    Op.GROUP_COUNT: ("1", "_Z14get_num_groupsj(i32 1)", "nctaid.y()", "implicitarg.ptr()|, i64 4"),
    Op.GLOBAL_OFFSET: ("1", "_Z17get_global_offsetj", "ret i64 0", "implicitarg.ptr()|, i64 48"),
    Op.DIMENSIONS: ("", "_Z12get_work_dimv()", "nctaid.y()|ntid.z()", "dispatch.ptr()|, i64 2"),
    Op.BARRIER: ("1", "_Z7barrierj(i32 1)", "barrier.cta.sync", "release|s.barrier()|acquire"),
    Op.FENCE: ("2", "_Z9mem_fencej(i32 2)", "membar.gl()", 'fence syncscope("agent") acq_rel'),
    Op.LANE_ID: ("", "_Z22get_sub_group_local_idv()", "sreg.laneid()", "mbcnt.lo|mbcnt.hi"),
    Op.LANE_COUNT: ("", "_Z22get_max_sub_group_sizev()", "ret i64 32", "wavefrontsize()"),
    Op.LANE_BARRIER: ("1", "_Z17sub_group_barrierj", "bar.warp.sync(i32 -1)", "wave.barrier()"),
    Op.BALLOT: ("n", "_Z16sub_group_balloti", "activemask()|vote.ballot.sync", "ballot.i64"),
    Op.SHUFFLE: ("n, 3u", "_Z17sub_group_shufflejj", "idx.i32|%n, i32 3,", "bpermute(i32 12,"),
    Op.READ_FIRST_LANE: ("n", "_Z25sub_group_broadcast_firstj", "cttz|shfl.sync", "readfirstlane"),
}
EVERYTHING = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { char c; float3 v; int a[9]; } S;
constant int table[3] = {4, 5, 6};
S changed(S s, int i) { s.a[i] += table[i]; return s; }
kernel void k(global float *out, constant long *in, local float *a, local int *b, S s, char c) {
    local double own[64];
    size_t i = get_global_id(0), l = get_local_id(0);
    a[l] = own[l] = changed(s, in[i]).a[c];
    atomic_add(b, sub_group_ballot(l > 3).x + get_work_dim() + (a == 0));
    barrier(CLK_LOCAL_MEM_FENCE);
    half4 h = fma(convert_half4_rtz(vload4(i, out)), (half)c, (half)2);
    out[i] = sub_group_shuffle(own[l ^ 1], 2u) + sub_group_reduce_max(a[l + 1]) + length(h)
        + sub_group_broadcast_first(c) + sub_group_scan_exclusive_add(*b) + sub_group_all(*b)
        + native_sin(*a) + native_log(*a) + native_exp(*a) + native_rsqrt(*a) + round(own[1])
        + convert_int_sat_rtp(*a) + mul_hi(in[0], in[1]) + atom_inc((global long *)out);
}"""
SUMS = """kernel void k(global float *a, global float *b, int n) {
    for (int j = 0; j < n; j++) a[get_global_id(0)] += b[j * n + get_global_id(0)];
}"""
SINE = "kernel void k(global float2 *a) {\n    *a = sin(*a);\n}"


def test_no_cell_is_empty():
    assert set(ABIS) == set(COLUMNS)
    assert [(op, c) for op in Op for c in COLUMNS if not TABLE.get(op, {}).get(c)] == []


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("op", Op)
def test_cell(op, column):
    call = f"{op.value}({CELLS[op][0]}){'.x' * (op is Op.BALLOT)}"
    body = (
        f"{call}; return 0" if op in (Op.BARRIER, Op.LANE_BARRIER, Op.FENCE) else f"return {call}"
    )
    module = parse_builtins(f"ulong f(uint n) {{ {body}; }}")
    lowered = load(write(module, filename="k.cl", abi=ABIS[column]), "k.ll")
    if lookup(op.value).convergent:
        called = [f for f in lowered.functions if f.name.startswith(("simt.", "_Z"))]
        assert [b"convergent" in b" ".join(f.attributes) for f in called] == [True]
    run_passes(lowered, "O1")
    for part in CELLS[op][max(1, COLUMNS.index(column))].split("|"):
        assert part in str(lowered.get_function("f"))


@pytest.mark.parametrize("call", ["sub_group_ballot(i).x", "sub_group_shuffle(i, 1u)"])
@pytest.mark.parametrize("how", [{"force": True}, {"coarsen": 2}])
def test_lane_operations_stay_under_their_conditions(call, how):
    source = f"""kernel void k(global uint *a) {{
        uint i = get_global_id(0), r = 0;
        if (a[i] > 7) r = {call};
        a[i] = r;
    }}"""
    result = polycl.emit(source, "ptx", **how)
    assert not any(remark.transformed for remark in result.remarks)
    assert re.search(r"(?s)@%p\d+ bra.*activemask.*(vote|shfl)\.sync", result.source)


def test_ptx_conventions():
    result = polycl.emit(EVERYTHING, "ptx", arch="sm_90")
    params = re.findall(r"\.param (.*) k_param_\d(\[\d+\])?", result.source)
    assert [" ".join(param).strip() for param in params] == [
        ".u64 .ptr .global .align 1",
        ".u64 .ptr .global .align 1",
        ".u32",
        ".u32",
        ".align 16 .b8 [80]",
        ".u8",
    ]
    for part in (".target sm_90", ".extern .shared", ".entry k(", ".maxntid 1024", "%tid.y"):
        assert part in result.source
    assert (result.object, result.bitcode, str(result.target)) == (None, None, "gpu (no device)")


@pytest.mark.parametrize(("arch", "lanes"), [("gfx90a", 64), ("gfx1100", 32)])
def test_amdgcn_conventions(arch, lanes):
    result = polycl.emit(EVERYTHING, "amdgcn", arch=arch)
    args = re.findall(
        r"offset: +(\d+)\n.*size: +(\d+)\n(?:.*type.*\n)*.*kind: +(\w+)", result.source
    )
    assert [" ".join(arg) for arg in args[:6]] == [
        *("0 8 global_buffer", "8 8 global_buffer", "16 4 by_value", "20 4 by_value"),
        *("32 80 by_value", "112 1 by_value"),
    ]
    assert f".wavefront_size: {lanes}" in result.source
    assert ".group_segment_fixed_size: 512" in result.source
    assert (result.object[:4], result.object[18]) == (b"\x7fELF", 224)


def test_a_required_size_takes_the_place_of_the_cap():
    source = "__attribute__((reqd_work_group_size(8, 4, 1))) kernel void k() {}"
    assert ".reqntid 8, 4, 1" in (ptx := polycl.emit(source, "ptx").source)
    assert "maxntid" not in ptx
    assert ".max_flat_workgroup_size: 32" in polycl.emit(source, "amdgcn").source


def test_only_what_may_be_fused_is():
    source = "kernel void k(global float *a) { float p = a[0] * a[1]; a[0] = p + a[2]; }"
    assert "mul.rn.f32" in polycl.emit(source, "ptx").source
    assert "v_mul_f32" in polycl.emit(source, "amdgcn").source


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas, from the CUDA toolkit")
@pytest.mark.parametrize("name", ["matmul", "everything"])
def test_ptxas_assembles_within_64_registers(name, tmp_path):
    source = EVERYTHING if name == "everything" else (SAMPLES / f"{name}.cl").read_text()
    (tmp_path / "k.ptx").write_text(polycl.emit(source, "ptx").source)
    command = ["ptxas", "-v", "-arch=sm_90", "k.ptx"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert 0 < int(re.search(r"Used (\d+) registers", done.stderr)[1]) <= 64


def test_the_command_writes_an_object_with_the_gpu_schedule(tmp_path):
    command = [sys.executable, "-m", "polycl", "emit", tmp_path / "k.cl", "--format", "amdgcn"]
    (tmp_path / "k.cl").write_text(SUMS)
    done = subprocess.run([*command, "-o", tmp_path / "k.o"], capture_output=True, check=True)
    assert b"k: optimised" in done.stderr
    assert re.match(b"(?s)\x7fELF.*k[.]kd", (tmp_path / "k.o").read_bytes())


def test_ilogb_of_a_nan_is_opencl_s_and_not_libdevice_s(tmp_path):
    text = f'target triple = "{describe("ptx").triple}"\n'
    text += "define i32 @__nv_ilogbf(float %x) { ret i32 -2147483648 }"
    (library := tmp_path / "own.bc").write_bytes(load(text, "own.ll").as_bitcode())
    source = "__kernel void k(__global int *a) { *a = 7 + 5 * (ilogb(NAN) == FP_ILOGBNAN); }"
    assert re.search(r"st\.global.*, 12;", polycl.emit(source, "ptx", libraries=[library]).source)


def test_a_library_supplies_what_is_otherwise_named(monkeypatch, tmp_path):
    monkeypatch.setitem(BACKENDS, "ptx", replace(BACKENDS["ptx"], places=()))
    with pytest.raises(polycl.InputError, match=r"k.cl:2:\d+: error: 'sin' .* --library"):
        polycl.emit(SINE, "ptx", filename="k.cl")
    text = f'target triple = "{describe("ptx").triple}"\n'
    text += "define float @__nv_sinf(float %x) { ret float 2.0 }"
    (library := tmp_path / "own.bc").write_bytes(load(text, "own.ll").as_bitcode())
    assert "{0f40000000, 0f40000000}" in polycl.emit(SINE, "ptx", libraries=[library]).source
    with pytest.raises(polycl.InputError, match="not for amdgcn"):
        polycl.emit(SINE, "amdgcn", libraries=[library])


@pytest.mark.parametrize(
    ("source", "how", "message"),
    [
        ('kernel void k() { printf("%d", 1); }', {}, "'printf' cannot be resolved for amdgcn"),
        ("void f(void); kernel void k() { f(); }", {}, "'f' cannot be resolved"),
        ("kernel void k(image2d_t i) {}", {}, "'image2d_t', which"),
        ("kernel void k(local int *a) { local int *p[2] = {a}; }", {}, "a __local pointer in"),
        (SINE, {"arch": "sm_90"}, "unknown --arch 'sm_90'; there are gfx90a"),
        (SINE, {"libraries": ["absent.bc"]}, "cannot read 'absent.bc'"),
        (SINE, {"libraries": [__file__]}, "must be LLVM bitcode"),
    ],
)
def test_refusals(source, how, message):
    with pytest.raises(polycl.InputError, match=message):
        polycl.emit(source, "amdgcn", **how)
