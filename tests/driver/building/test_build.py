"""`polycl.build` and its cache. OpenCL is loaded only in the programs that the tests start."""

import subprocess
from pathlib import Path

from host_programs import own_cache, program  # noqa: F401


def run(text):
    done = subprocess.run(program(text), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_hit_loads_no_compiler_and_a_changed_input_misses():
    Path("inner").mkdir()
    Path("inner/factor.h").write_text("#define FACTOR 3")
    building = """
        import polycl

        def build(factor, options="-Iinner"):
            built = polycl.build(context, '#include "factor.h"\\n' + SCALE, options, force=True)
            assert isinstance(built, cl.Program) and built.source.endswith(SCALE)
            assert built.polycl.optimised == ("scale",) and is_optimised(built)
            assert scales_by(built) == factor
            print(built.polycl.cached)
        """
    assert run(f"{building}\n        build(3)") == ["False"]
    again = """
        build(3)
        assert not {"islpy", "polycl.frontend", "polycl.execution.jobs"} & set(sys.modules)
        Path("inner/factor.h").write_text("#define FACTOR 4")
        build(4)
        Path("factor.h").write_text("#define FACTOR 5")
        build(5, "-I. -Iinner")
        """
    assert run(building + again) == ["True", "False", "False"]


def test_errors_are_pyopencl_s_own_and_a_failure_builds_the_original():
    run("""
        import polycl

        try:
            polycl.build(context, SCALE)
        except cl.RuntimeError as error:
            assert "FACTOR" in str(error) and error.__context__ is None
        else:
            raise AssertionError
        built = polycl.build(context, SCALE, ["-DFACTOR=2"], limits=polycl.Limits(seconds=0.001))
        assert "did not finish" in built.polycl.fallback and built.polycl.optimised == ()
        assert scales_by(built) == 2 and not is_optimised(built)
        """)


def test_a_program_is_optimised_anew_for_each_build():
    run("""
        import polycl

        built = polycl.build(context, b"// \\xff\\n" + SCALE.encode(), "-DFACTOR=2", force=True)
        assert is_optimised(built) and scales_by(built) == 2
        assert is_optimised(built.build("-DFACTOR=3")) and scales_by(built) == 3
        assert scales_by(cl.link_program(context, [built.compile("-DFACTOR=4")])) == 4
        """)


def test_a_timeout_is_not_cached():
    """The first build meets a limit that only the round trip keeps to."""
    assert run("""
        import polycl
        from polycl.runtime.errors import HangError
        from polycl.execution.sandbox import Sandbox

        def overloaded(sandbox, function, job, call=Sandbox.call):
            if job.settings.level:
                Sandbox.call = call
                raise HangError("did not finish")
            return call(sandbox, function, job)

        Sandbox.call = overloaded
        for _ in range(3):
            built = polycl.build(context, SCALE, "-DFACTOR=2", force=True).polycl
            print(built.remarks[0].identifier, built.cached)
        """) == ["optimiser-failed", "False", "optimised", "False", "optimised", "True"]
