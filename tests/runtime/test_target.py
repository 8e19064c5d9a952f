from dataclasses import replace

import numpy as np
import pytest

import polycl
from polycl.runtime.macros import predefined_macros
from polycl.runtime.target import cache_share, dialect_of, target_of
from polycl.runtime.user_cache import Store


def test_the_dialect_is_what_the_compiler_does(target, run_kernel):
    source = """
    __kernel void k(__global int *out) {
        out[0] = __OPENCL_VERSION__;
        out[1] = __OPENCL_C_VERSION__;
        out[2] = 8 * sizeof(size_t);
    #ifdef cl_khr_fp16
        out[3] = 1;
    #endif
    #ifdef cl_khr_fp64
        out[4] = 1;
    #endif
    }"""
    (out,) = run_kernel(source, "k", (1,), args=[np.zeros(5, np.int32)])
    dialect = target.dialect
    assert out.tolist() == [
        dialect.device_version,
        dialect.language_version,
        dialect.address_bits,
        "cl_khr_fp16" in dialect.extensions,
        "cl_khr_fp64" in dialect.extensions,
    ]
    assert ("__ENDIAN_LITTLE__", "1") in dialect.macros


def test_vectors_are_no_wider_than_the_compiler_makes_them(device, target):
    macros = dict(target.dialect.macros)
    if "__x86_64__" not in macros:
        pytest.skip("the compiler does not say which x86 instructions it uses")
    expected = 64 if "__AVX512F__" in macros else 32 if "__AVX__" in macros else 16
    assert target_of(replace(device, vector_bytes=64)).machine.vector_bytes == expected


def test_an_opencl_1_1_device(device):
    macros = {"__OPENCL_VERSION__": "110", "cl_khr_fp64": "1", "FP_FAST_FMAF": ""}
    dialect = dialect_of(device, macros)
    assert (dialect.device_version, dialect.language_version) == (110, 110)
    assert (dialect.extensions, dialect.macros) == (("cl_khr_fp64",), (("FP_FAST_FMAF", ""),))


def test_the_cache_is_used_repaired_and_optional(device, monkeypatch, tmp_path):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "pocl"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    probed = predefined_macros(device)
    (entry,) = tmp_path.glob("polycl/macros/*")
    Store("macros").save(entry.name, {"FROM_CACHE": "1"})
    assert predefined_macros(device) == {"FROM_CACHE": "1"}
    entry.write_text("{")
    assert predefined_macros(device) == probed
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))
    assert predefined_macros(device) == probed


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0", "CL3.0"])
def test_guards_hold_under_another_language_version(device, run_kernel, standard):
    names = sorted({*device.extensions, *device.features, "cl_khr_depth_images", "cl_khr_fp16"})
    tests = "".join(f"#ifdef {name}\nout[{i}] = 1;\n#endif\n" for i, name in enumerate(names))
    source, options = f"__kernel void k(__global int *out) {{\n{tests}}}", [f"-cl-std={standard}"]
    output = polycl.optimize(source, options=options, device=device, level=0).source
    expected, found = (
        run_kernel(text, "k", (1,), args=[np.zeros(len(names), np.int32)], options=options)[0]
        for text in (source, output)
    )
    assert found.tolist() == expected.tolist()


def test_a_cache_is_divided_among_its_processors(tmp_path):
    assert cache_share(tmp_path) is None
    (tmp_path / "size").write_text("1280K\n")
    (tmp_path / "shared_cpu_map").write_text("00000001,00000001\n")
    assert cache_share(tmp_path) == 640 * 1024
