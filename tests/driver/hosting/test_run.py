"""`polycl run`, on real host programs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from host_programs import own_cache, program  # noqa: F401

import polycl


def test_kernels_are_optimised_and_the_second_run_is_a_hit(command):
    app = program("""
        built = cl.Program(context, SCALE).build("-D FACTOR=" + input())
        print(scales_by(built), is_optimised(built), built.source == SCALE)
        sys.exit(7)
        """)
    for hits in (0, 1):
        done = command("run", "--force", "--", *app, input="3")
        assert (done.returncode, done.stdout) == (7, "3.0 True True\n")
        assert f"optimised 1 of 1 kernel in 1 build ({hits} from the cache)" in done.stderr
        assert "  scale: optimised" in done.stderr
    done = command("run", "--force", "--skip-kernel=scale", "--kernel=typo", *app, input="3")
    assert done.stdout == "3.0 False True\n"
    assert "--kernel typo: there is no such kernel" in done.stderr


def test_every_way_to_build_from_source_is_optimised():
    Path("elsewhere").mkdir()
    Path("elsewhere/factor.h").write_text("#define FACTOR 6")
    app = program("""
        import subprocess
        from concurrent.futures import ThreadPoolExecutor

        def check(built, factor):
            assert is_optimised(built) and scales_by(built) == factor

        class Doubling(cl.Program):
            def build(self):
                return super().build(options=["-DFACTOR=2"], devices=[device])

        if sys.argv[1:]:
            sys.exit(check(Doubling(context, SCALE).build(), 2))
        with ThreadPoolExecutor() as threads:
            for built in threads.map(lambda _: Doubling(context, SCALE).build(), range(3)):
                check(built, 2)
        subprocess.run([sys.executable, "app.py", "child"], check=True)

        built = cl.Program(context, b"// \\xff\\n" + SCALE.encode())
        assert built.num_devices == 1
        check(built.build("-DFACTOR=3"), 3)
        os.environ["PYOPENCL_BUILD_OPTIONS"] = "-DFACTOR=4"
        check(built.build(), 4)
        del os.environ["PYOPENCL_BUILD_OPTIONS"]

        os.chdir("elsewhere")
        headers = '#include <pyopencl-complex.h>\\n#include "factor.h"\\n'
        check(cl.Program(context, headers + SCALE).build("-I ."), 6)
        """)
    done = polycl.run(app, force=True)
    assert done.status == 0
    assert [build.optimised for build in done.builds] == [("scale",)] * 7
    assert sum(build.cached for build in done.builds) == 3


def test_whatever_cannot_be_optimised_is_built_as_it_is():
    app = program("""
        def check(built, factor):
            assert not is_optimised(built) and scales_by(built) == factor

        built = cl.Program(context, SCALE).build("-DFACTOR=2")
        assert is_optimised(built)
        assert scales_by(cl.Program(context, [device], built.binaries).build()) == 2
        assert scales_by(cl.link_program(context, [built.compile("-DFACTOR=3")])) == 3

        plain = cl._cl._Program.build
        def refusing(self, *arguments):
            if "polycl" in self.get_info(cl.program_info.SOURCE):
                raise RuntimeError("not today")
            return plain(self, *arguments)
        cl._cl._Program.build = refusing
        check(cl.Program(context, SCALE).build("-DFACTOR=2"), 2)
        cl._cl._Program.build = plain

        os.remove(os.environ["POLYCL_HOST"])
        built = cl.Program(context, SCALE).build("-DFACTOR=5")
        check(built, 5)
        """)
    done = polycl.run(app, force=True)
    assert done.status == 0
    assert [build.fallback for build in done.builds] == [
        None,
        "the program is not built from source",
        "the optimised source did not build: not today",
    ]


def test_a_context_with_unlike_devices_is_left_alone(monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    app = program("""
        if len({d.name for d in device.platform.get_devices()}) > 1:
            for other in (devices := device.platform.get_devices()):
                repair(other)
            assert not is_optimised(cl.Program(cl.Context(devices), SCALE).build("-DFACTOR=2"))
        """)
    done = polycl.run(app, force=True)
    if (done.status, done.builds) == (0, ()):
        pytest.skip("the runtime has one kind of device")
    assert (done.status, done.builds[0].fallback) == (0, "the context has unlike devices")


def test_a_user_s_errors_are_those_of_the_device_s_compiler():
    app = program("""
        import re

        unused = "#warning careful\\n"
        for source, options in ((SCALE, ""), (unused + SCALE, "-DFACTOR=2 -Werror")):
            try:
                cl.Program(context, source).build(options)
            except cl.RuntimeError as error:
                text = re.sub(r"0x\\w+|\\S*\\.cl\\b|\\d+:(?=\\d+:\\d)", "", str(error))
                with open(sys.argv[1], "a") as log:
                    print(error.code, error.__context__, text, file=log)
        """)
    subprocess.run([*app, "plain"], check=True)
    done = polycl.run([*app, "hosted"], force=True)
    assert Path("hosted").read_text() == Path("plain").read_text()
    assert done.status == 0 and all(build.fallback for build in done.builds)


def test_arrays_reductions_and_scans_give_the_same_results():
    pytest.importorskip("mako")
    app = program("""
        import pyopencl.array as cla

        numbers = np.arange(5000, dtype=np.int32) % 97
        array = cla.to_device(queue, numbers)
        assert cla.sum(2 * array).get() == 2 * numbers.sum()
        assert (cla.cumsum(array).get() == numbers.cumsum()).all()
        """)
    done = polycl.run(app, force=True)
    assert done.status == 0 and any(build.optimised for build in done.builds)
    assert not any(build.fallback for build in done.builds)


def test_other_programs_run_as_they_would(command, monkeypatch):
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("import sys; sys.customised = True")
    monkeypatch.setenv("PYTHONPATH", str(Path("own").absolute()))
    code = "import sys; print(sys.customised, sys.path, sorted(sys.modules), sys.argv)"
    python = [sys.executable, "-c", code, "--force", "-DX"]
    done = command("run", *python)
    assert done.stdout == subprocess.check_output(python, text=True)
    assert done.returncode == 0 and "built no program" in done.stderr


def test_a_missing_command_is_named(command):
    done = command("run", "--", "./no-such-program")
    assert done.returncode == 1 and "cannot run './no-such-program'" in done.stderr
    assert command("run").returncode == 2


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGTERM, os.kill), (signal.SIGINT, os.kill), (signal.SIGINT, os.killpg)],
)
def test_a_signal_reaches_the_program_and_the_summary_follows(number, send):
    code = (
        "import os, signal; signal.signal(signal.SIGINT, signal.SIG_DFL);"
        "print(os.environ['POLYCL_HOST'], flush=True); signal.pause()"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "polycl", "run", sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        socket = Path(process.stdout.readline().strip())
        send(process.pid, number)
        assert "built no program" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert not socket.parent.exists()
