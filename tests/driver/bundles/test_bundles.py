"""`polycl bundle`, `polycl extract` of a bundle, and `polycl.load`."""

import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl
from polycl import For
from polycl.binary import offload
from polycl.bundles import contents

SCALE = """#include "lib/factor.h"
__kernel void scale(__global float *a) { a[get_global_id(0)] *= FACTOR; }
"""
PLAIN = "__kernel void scale(__global float *a) { a[get_global_id(0)] *= FACTOR; }\n"
HOST = """
import json, polycl
platform, number, path, *options = sys.argv[1:]
repair(device := cl.get_platforms()[int(platform)].get_devices()[int(number)])
queue = cl.CommandQueue(context := cl.Context([device]))
for own in options:
    loaded = polycl.load(path, context, own)
    choice = loaded.polycl
    print(json.dumps([float(scales_by(loaded)), choice.version, str(choice)]))
"""


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode("latin-1"))
    return name


def loads(device, path, *options):
    """For each of `options`, the factor that a host on `device` finds, the version, and why."""
    where = map(str, (device.address.platform, device.address.device))
    environment = os.environ | device.address.drivers.environment
    words = [*program(HOST), *where, path, *options]
    return [*map(json.loads, subprocess.check_output(words, env=environment).splitlines())]


@pytest.fixture
def project():
    """A header that only some options reach, one that comes twice, and one that is nowhere."""
    save("src/lib/factor.h", "#pragma once\n/* caf\xe9 */ #include <base.h>\nenum { ONCE };\n")
    body = '#ifdef OTHER\n#include "a/base.h"\n#else\n#define FACTOR (BASE + EXTRA)\n#endif\n'
    save("inc/base.h", f'#include "../src/lib/factor.h"\n{body}#if 0\n#include "no.h"\n#endif\n')
    save("inc/a/base.h", "#define FACTOR __OPENCL_VERSION__\n")
    return save("src/k.cl", SCALE), save("src/first.cl", "#define EXTRA 1\n")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    (path := tmp_path_factory.mktemp("small") / "k.cl").write_text(PLAIN)
    return polycl.bundle(path, options="-DFACTOR=2", level=0).data


def test_each_runtime_picks_its_own_version():
    found = polycl.devices()
    pocl = next((d for d in found if d.platform == "Portable Computing Language"), None)
    intel = next((d for d in found if "Intel(R) OpenCL" in d.platform), None)
    if not (pocl and intel):
        pytest.skip("this needs both PoCL and Intel's CPU runtime")
    targets = [For("cpu", "-DFACTOR=2"), For(pocl, "-DFACTOR=3"), For(intel, "-DFACTOR=4")]
    polycl.bundle(save("k.cl", PLAIN), "k.bundle", targets, force=True)
    assert loads(pocl, "k.bundle", "")[0][:2] == [3, pocl.id]
    own, generic, neutral = loads(intel, "k.bundle", "", "-DFACTOR=2", "-DFACTOR=5")
    assert (own[:2], generic[:2], neutral[:2]) == ([4, intel.id], [2, "cpu"], [5, "neutral"])
    assert "made for this device" in own[2]
    assert "generated with FACTOR=4" in generic[2]
    assert "optimised for this device" in neutral[2]


def test_the_neutral_form_needs_no_file_and_has_the_devices_macros(project, device, tmp_path):
    source, prelude = project
    options = [f"-I{tmp_path / 'inc'}", "-DBASE=2"]
    made = polycl.bundle(source, "b", ["gpu"], options=options, preludes=[prelude], level=0)
    assert os.fsencode(tmp_path) not in made.data
    for folder in ("src", "inc"):
        shutil.rmtree(folder)
    plain, other = loads(device, "b", "", "-DOTHER")
    version = 10 * int(device.version.split()[1].replace(".", ""))
    assert (plain[:2], other[:2]) == ([3, "neutral"], [version, "neutral"])
    assert "not gpu: it is for a gpu" in plain[2]


def test_a_bundle_is_rebuilt_without_its_files_or_devices(project, device, command, monkeypatch):
    source, prelude = project
    save("own.toml", 'version = 1\n[kernels]\nscale = "unchanged"\n')
    words = [source, "-I", "inc", "-DBASE=2", "--prelude", prelude, "--for", "cpu", "-O0"]
    words += ["--for", device.id, "--schedule", "own.toml", "-D", "OTHER", "-o", "old"]
    assert command("bundle", *words).returncode == 0
    for folder in ("src", "inc"):
        shutil.rmtree(folder)
    Path("own.toml").unlink()
    monkeypatch.setattr("polycl.runtime.discovery.visible", lambda _: pytest.fail("no device"))
    neutral, cpu, own = (new := polycl.bundle("old")).versions
    assert new.data == Path("old").read_bytes()
    assert (neutral.recipe.target, neutral.triple, neutral.recipe.level) == (None, "", 2)
    assert (cpu.recipe.options, cpu.recipe.level, cpu.recipe.schedules) == (("-DBASE=2",), 0, {})
    assert own.recipe.options == ("-DBASE=2", "-DOTHER")
    assert own.recipe.schedules == {"scale": "unchanged"}
    with pytest.raises(polycl.InputError, match="takes no targets or options"):
        polycl.bundle("old", targets=["gpu"])


def test_steps_are_recorded():
    steps = polycl.explain(PLAIN, options="-DFACTOR=2", device="none", target="cpu", force=True)
    targets = [For("cpu", schedules=steps.schedules)]
    old = polycl.bundle(save("k.cl", PLAIN), "old", targets, options="-DFACTOR=2")
    assert old.versions[1].recipe.schedules == {"scale": tuple(map(str, steps.schedules["scale"]))}
    assert polycl.bundle("old").data == old.data


def test_llvm_targets_are_modules_of_their_own(device):
    pytest.importorskip("llvmlite")
    text = polycl.emit(PLAIN, "llvm", options="-DFACTOR=7", device="none", target="cpu", level=0)
    targets = ["spir64", "ptx:sm_80", "amdgcn"]
    made = polycl.bundle(save("k.ll", text.source), "k.bundle", targets, level=0)
    neutral, spir, ptx, amd = made.versions
    assert neutral.data == text.source.encode()
    assert [v.triple for v in (spir, ptx, amd)] == [
        "spir64",
        "nvptx64-nvidia-cuda",
        "amdgcn-amd-amdhsa",
    ]
    assert len({v.data_layout for v in (spir, ptx, amd)}) == 3
    assert (spir.data[:2], amd.data[:4], b".target sm_80" in ptx.data) == (b"BC", b"\x7fELF", True)
    assert polycl.bundle("k.bundle").data == made.data
    ((factor, name, why),) = loads(device, "k.bundle", "")
    assert (factor, name) == (7, "neutral")
    assert "not ptx:sm_80: it is for CUDA runtimes" in why


def test_opencl_versions_do_not_need_llvm(monkeypatch):
    for name in ("llvmlite", "elftools"):
        save(f"hidden/{name}/__init__.py", "raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(Path("hidden").absolute()), prepend=os.pathsep)
    code = (
        "import polycl; polycl.bundle('k.cl', 'b', options='-DFACTOR=2'); polycl.extract('b', 'd')"
    )
    save("k.cl", PLAIN)
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_bundle_is_listed_and_unpacked(small, command):
    Path("k.bundle").write_bytes(small)
    listing = command("extract", "k.bundle", "-o", "out").stdout
    assert "format: polycl bundle" in listing
    assert listing.count("options: -O0 -DFACTOR=2") == 3
    assert Path("out/neutral/k.cl").read_text() == PLAIN
    assert Path("out/neutral/k.cl.options").read_text() == "-DFACTOR=2\n"
    assert "target: gpu" in Path("out/gpu.cl").read_text()
    polycl.extract("k.bundle", "one.cl", section="cpu")
    assert Path("one.cl").read_bytes() == Path("out/cpu.cl").read_bytes()
    with pytest.raises(polycl.InputError, match="one of 'neutral', 'cpu', 'gpu'"):
        polycl.extract("k.bundle", section="ptx")


def test_damage_is_found_or_harmless(small):
    rng, whole = random.Random(1), contents.read(small, "k")
    for size in (*rng.sample(range(len(small)), 200), small.rindex(offload.MAGIC)):
        with pytest.raises(polycl.InputError, match=r"truncated|not a bundle"):
            contents.read(small[:size], "k")
    for at in (*range(300), *rng.sample(range(len(small)), 500)):
        data = bytearray(small)
        data[at] ^= rng.randrange(1, 256)
        try:
            assert contents.read(bytes(data), "k") == whole
        except polycl.InputError as error:
            assert "bundle" in str(error)


def test_a_newer_format_and_other_files_are_refused(small):
    newer = [replace(i, strings={**i.strings, "polycl.format": "2"}) for i in offload.read(small)]
    for images, message in (
        (newer, r"version 2.*upgrade"),
        ([offload.Image(0, {}, b"")], "LLVM's"),
    ):
        Path("k").write_bytes(offload.write(images))
        with pytest.raises(polycl.InputError, match=message):
            polycl.extract("k")


def test_errors_cite_the_users_files(project):
    with pytest.raises(polycl.InputError, match=r"(?s)src/lib/factor.h:2:.*base.h.*for cpu"):
        polycl.bundle(project[0], "out")
    with pytest.raises(polycl.InputError, match="would overwrite"):
        polycl.bundle(project[0], "inc/a/base.h", options="-Iinc")
    assert not Path("out").exists()


def test_unpacking_spares_a_source_that_has_the_name_of_a_version():
    made = polycl.bundle(save("cpu.cl", PLAIN), "k.bundle", ["cpu"], options="-DFACTOR=2", level=0)
    with pytest.raises(polycl.InputError, match="which polycl did not write"):
        polycl.extract("k.bundle", ".")
    assert Path("cpu.cl").read_text() == PLAIN
    polycl.extract("k.bundle", "out")
    polycl.extract("k.bundle", "out")
    with pytest.raises(polycl.InputError, match="this is a bundle"):
        polycl.optimize(made.data, device="none", target="cpu")


def test_code_from_an_earlier_release_gives_way_to_the_neutral_form(device):
    """polycl 0.2.0 made the file of `PLAIN`: `cpu` is optimised, and `cpu-2` is not."""
    old = Path(__file__).with_name("release-0.2.0.bundle")
    assert {version.release for version in polycl.extract(old).versions} == {"0.2.0"}
    optimised, plain = loads(device, old, "-DFACTOR=2", "-DFACTOR=3")
    assert (optimised[:2], plain[:2]) == ([2, "neutral"], [3, "cpu-2"])
    assert "not cpu: polycl 0.2.0 made it" in optimised[2]
    polycl.bundle(old, "new.bundle")
    assert loads(device, "new.bundle", "-DFACTOR=2")[0][:2] == [2, "cpu"]
