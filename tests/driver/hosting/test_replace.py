"""`polycl run --replace`, on edited captures."""

from pathlib import Path

import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl

SOURCE = Path("my capture/scale.cl")


@pytest.fixture
def app():
    """It exits with the factor that its kernel scales by."""
    Path("factor.h").write_text("#define FACTOR (N + 1)")
    app = program("""
        source = '#include "factor.h"\\n' + SCALE
        sys.exit(int(scales_by(cl.Program(context, source).build("-I. -DN=1"))))
        """)
    assert polycl.capture(app, SOURCE.parent).status == 2
    return app


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_bytes(b"\xef\xbb\xbf" + text.replace(old, new).replace("\n", "\r\n").encode())


def test_edited_sources_headers_and_options_are_built_instead(app, command):
    edit(SOURCE, "*= FACTOR", "*= 2 * FACTOR")
    done = command("run", "--replace", SOURCE.parent, "--", *app)
    assert done.returncode == 4 and f"replaced: by {SOURCE}" in done.stderr
    edit(next(SOURCE.parent.glob(".include/**/factor.h")), "N + 1", "N + 2")
    edit(SOURCE.with_suffix(".cl.options"), "-DN=1", "-DN=3")
    assert polycl.run(app, replace=SOURCE.parent).status == 10


def test_llvm_ir_beside_the_source_takes_its_place(app):
    source = "kernel void scale(global float *a) { a[get_global_id(0)] *= 9; }"
    SOURCE.with_suffix(".ll").write_text(polycl.emit(source, "llvm", level=0).source)
    done = polycl.run(app, replace=SOURCE.parent)
    assert (done.status, done.warnings, done.kernels[0].outcome) == (9, (), "replaced")


@pytest.mark.runtime
def test_so_does_spirv_where_the_device_takes_it(app, device):
    source = "kernel void scale(global float *a) { a[get_global_id(0)] *= 9; }"
    SOURCE.with_suffix(".spv").write_bytes(polycl.emit(source, "spirv", level=0).object)
    done = polycl.run(app, replace=SOURCE.parent)
    if "cl_khr_il_program" in device.extensions:
        assert (done.status, done.warnings) == (9, ())
    else:
        assert done.status == 2 and "the original ran instead" in done.warnings[0].message


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("*= FACTOR", "*= MISSPELT", "MISSPELT"),
        ("float *a", "float *a, int more", "the original ran instead for scale"),
        ("void", "__attribute__((reqd_work_group_size(7, 1, 1))) void", "ran instead for scale"),
    ],
)
def test_a_launch_that_fails_is_repeated_with_the_original(app, old, new, complaint):
    edit(SOURCE, old, new)
    edit(SOURCE.with_suffix(".cl.options"), "-DN=1", "-DN=3")
    done = polycl.run(app, replace=SOURCE.parent)
    assert (done.status, done.kernels[0].optimised_launches) == (2, 0)
    assert complaint in done.warnings[0].message


def test_what_cannot_be_meant_is_refused_before_the_program_runs(app):
    for folder, complaint in ((SOURCE.parent, "has been edited"), (".", "not a capture")):
        with pytest.raises(polycl.InputError, match=complaint):
            polycl.run(["touch", "ran"], replace=folder)
    Path(".origins.json").write_text("[]")
    with pytest.raises(polycl.InputError, match="damaged"):
        polycl.run(["touch", "ran"], replace=".")
    assert not Path("ran").exists()
    edit(SOURCE, "FACTOR", "3")
    assert "not used" in polycl.run(["true"], replace=SOURCE.parent).warnings[0].message
