import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import polycl
from polycl.cache import fingerprints
from polycl.execution.sandbox import Sandbox
from polycl.runtime.errors import HangError

SOURCE = "__kernel void k(__global int *a) { a[get_global_id(0)] = 1; }\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text=SOURCE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def run(paths="src", output="out", **arguments):
    usual = {"target": polycl.Target(), "level": 0, "workers": 1}
    return polycl.optimize_tree(paths, output, **usual | arguments)


def outputs(folder="out"):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("[!.]*") if p.is_file())


def errors(batch):
    return {file.source: file.errors[0].message for file in batch.files if file.errors}


def redone(batch):
    assert batch.passed
    return [file.source for file in batch.files if not file.up_to_date]


def test_the_tree_is_mirrored_and_each_output_is_what_the_file_alone_gives():
    for name in ("a.cl", "deep/er/B.CL", "notes.txt", ".git/c.cl", "old/d.cl", "e.inc.cl"):
        write(f"src/{name}")
    heard = []
    batch = run(exclude=["old", "*.inc.cl"], workers=2, progress=lambda *x: heard.append(x[1:]))
    assert outputs() == ["a.cl", "deep/er/B.CL"]
    assert [file.output for file in batch.files] == ["out/a.cl", "out/deep/er/B.CL"]
    assert heard == [(0, 2), (1, 2), (2, 2)]
    alone = polycl.optimize(SOURCE, target=polycl.Target(), level=0)
    assert Path("out/a.cl").read_text() == alone.source


def test_several_paths_keep_what_tells_them_apart():
    for name in ("src/a/k.cl", "src/b/k.cl", "src/c/k.opencl"):
        write(name)
    batch = run(["src/a", Path("src/b").absolute(), "src/c/k.opencl", "src/a/k.cl"])
    assert (len(batch.files), outputs()) == (3, ["a/k.cl", "b/k.cl", "c/k.opencl"])


def test_bad_files_stop_no_other():
    write("src/good.cl")
    write("src/empty.cl", "")
    write("src/binary.cl", "GIF89a\0\1")
    write("src/wrong.cl", "int f(void) { return x; }")
    write("src/blocked/k.cl")
    write("src/taken.cl")
    write("out/blocked", "")
    Path("out/taken.cl").mkdir()
    Path("src/dangling.cl").symlink_to("nowhere")
    Path("src/loop.cl").symlink_to("loop.cl")
    os.mkfifo("src/pipe.cl")
    assert errors(run(["src", "src/missing.cl"])) == {
        "src/binary.cl": "there is a NUL byte here, so this is a binary file, not OpenCL C",
        "src/blocked/k.cl": "cannot make the folder out/blocked: File exists",
        "src/dangling.cl": "cannot read it: No such file or directory",
        "src/loop.cl": "cannot read it: Too many levels of symbolic links",
        "src/missing.cl": "cannot read it: No such file or directory",
        "src/pipe.cl": "it is not a regular file",
        "src/taken.cl": "its output, out/taken.cl, is not a regular file",
        "src/wrong.cl": "use of undeclared identifier 'x'",
    }
    assert outputs() == ["blocked", "empty.cl", "good.cl"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_unreadable_files_and_folders():
    for name in ("a.cl", "b/k.cl", "c.cl"):
        write(f"src/{name}")
    Path("src/a.cl").chmod(0)
    Path("src/b").chmod(0)
    failures = errors(run())
    Path("src/b").chmod(0o700)
    assert (list(failures), outputs()) == (["src/a.cl", "src/b"], ["c.cl"])
    assert all("Permission denied" in message for message in failures.values())


def test_a_file_that_hangs_stops_no_other():
    write("src/hangs.cl", '#include "pipe.h"\n' + SOURCE)
    write("src/later.cl")
    os.mkfifo("src/pipe.h")
    message = "compiling did not finish within 8 s; --timeout sets the limit"
    assert errors(run(limits=polycl.Limits(seconds=8))) == {"src/hangs.cl": message}
    assert outputs() == ["later.cl"]


def test_a_folder_without_sources_is_refused():
    write("src/notes.txt")
    with pytest.raises(polycl.InputError, match=r"there is no \.cl file in src"):
        run()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "make",
    [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_any_executor_will_do(make):
    write("src/a.cl")
    write("src/b.cl", "oops")
    with make(2) as executor:
        batch = run(workers=executor)
        assert executor.submit(abs, -1).result() == 1
    assert ([file.status for file in batch.files], outputs()) == (["unchanged", "failed"], ["a.cl"])


def test_names_need_match_in_only_one_file():
    write("src/a.cl")
    write("src/b.cl", SOURCE.replace("void k", "void other").replace("= 1", "= N"))
    for _ in range(2):
        batch = run(kernels=["k", "other", "third"], params=["N"])
        assert [w.message for w in batch.warnings] == ["--kernel third: there is no such kernel"]
        assert [file.warnings for file in batch.files] == [(), ()]


class TestInputsAreSafe:
    def test_an_output_folder_inside_the_input_is_not_searched(self):
        write("src/a.cl")
        Path("src/again").symlink_to(".")
        Path("src/shortcut").symlink_to("out")
        run(output="src/out")
        assert [(f.source, f.up_to_date) for f in run(output="src/out").files] == [
            ("src/a.cl", True)
        ]

    def test_nor_are_the_sources_in_it_replaced(self):
        write("src/a.cl")
        write("src/sub/a.cl", "// mine")
        assert "a source that polycl did not write" in errors(run(output="src/sub"))["src/a.cl"]
        assert Path("src/sub/a.cl").read_text() == "// mine"

    def test_a_link_from_the_output_folder_to_an_input(self):
        write("src/a.cl")
        write("src/b.cl")
        Path("out").mkdir()
        Path("out/a.cl").symlink_to("../src/b.cl")
        assert errors(run()) == {"src/a.cl": "its output, out/a.cl, would overwrite an input"}
        assert Path("src/b.cl").read_text() == SOURCE

    def test_the_output_folder_is_the_input_by_another_name(self):
        write("src/a.cl")
        Path("out").symlink_to("src")
        with pytest.raises(polycl.InputError, match="is an input"):
            run()

    def test_two_inputs_with_one_output(self):
        write("src/a/k.cl")
        write("src/b/k.cl")
        Path("out/a").mkdir(parents=True)
        Path("out/b").symlink_to("a")
        assert (list(errors(run())), outputs()) == (["src/a/k.cl", "src/b/k.cl"], [])

    def test_an_included_file(self):
        write("src/a.cl", '#include "../out/a.cl"')
        write("out/a.cl")
        assert "would overwrite an input of src/a.cl" in errors(run())["src/a.cl"]
        assert Path("out/a.cl").read_text() == SOURCE

    @pytest.mark.parametrize(
        ("text", "options", "arguments"),
        [
            ('#include "../out/a.cl"', "", {"workers": 2}),
            ('#include "../out/a.cl"\n' + "// Larger files start first.\n" * 9, "", {"level": 2}),
            ('#include "../out/a.cl"', "", {"exclude": ["b.cl"]}),
            ('#include "link.h"', "", {}),
            ('#ifdef OTHER\n#include "../out/a.cl"\n#endif', "", {}),
            ('#include "missing.h"\noops\n#define S(x) #x\n#include S(../out/a.cl)', "", {}),
            ("#include NAME", "-I ../out --mistake -DNAME=<a.cl>", {}),
            ('#include "../out/a.cl"\n\0', "", {}),
        ],
        ids=["plain", "first", "excluded", "link", "skipped", "invalid", "options", "binary"],
    )
    def test_a_file_that_another_includes(self, text, options, arguments):
        write("src/a.cl")
        write("src/b.cl", text)
        write("src/b.cl.options", options)
        write("out/a.cl", "// mine")
        Path("src/link.h").symlink_to("../out/a.cl")
        assert "would overwrite an input of src/b.cl" in errors(run(**arguments))["src/a.cl"]
        assert Path("out/a.cl").read_text() == "// mine"

    @pytest.mark.parametrize("level", [0, 2])
    def test_even_if_that_one_is_up_to_date(self, level):
        write("src/b.cl", '#define NAME "../out/a.cl"\n#include NAME')
        write("out/a.cl", "// mine")
        write("src/a.cl")
        run(level=level)
        a, b = run(level=level).files
        assert (a.status, b.up_to_date, Path("out/a.cl").read_text()) == ("failed", True, "// mine")


class TestSecondRun:
    @pytest.fixture(autouse=True)
    def first(self, folder):
        write("src/a.cl", '#include "n.h"\nint f(void) { return N / 0; }\n' + SOURCE)
        write("src/b.cl")
        write("headers/n.h", "#define N 4")
        write("src/prelude.cl", "// nothing")
        return self.again()

    def again(self, **arguments):
        return run(**{"options": "-Iheaders", "preludes": ["src/prelude.cl"]} | arguments)

    def test_nothing_is_redone_and_everything_is_reported(self):
        first = self.again(level=2)
        written = Path("out/a.cl").stat().st_ino
        Path("src/a.cl").touch()
        second = self.again(level=2)
        assert (redone(second), Path("out/a.cl").stat().st_ino) == ([], written)
        for a, b in zip(first.files, second.files, strict=True):
            assert (a.status, a.remarks, a.warnings) == (b.status, b.remarks, b.warnings)
        assert second.files[0].remarks[0].kernel == "k"
        assert "division by zero" in str(second.files[0].warnings[0])

    @pytest.mark.parametrize(
        ("name", "text", "expected"),
        [
            ("src/b.cl", SOURCE + "\n", ["src/b.cl"]),
            ("src/c.cl", SOURCE, ["src/c.cl"]),
            ("headers/n.h", "#define N 5", ["src/a.cl"]),
            ("src/n.h", "#define N 6", ["src/a.cl"]),
            ("src/prelude.cl", "// something", ["src/a.cl", "src/b.cl"]),
            ("out/b.cl", "edited", ["src/b.cl"]),
            ("out/.polycl-records.json", "{", ["src/a.cl", "src/b.cl"]),
            ("out/.polycl-records.json", '{"a.cl": [1]}', ["src/a.cl", "src/b.cl"]),
        ],
    )
    def test_a_changed_file(self, name, text, expected):
        write(name, text)
        assert redone(self.again()) == expected
        assert redone(self.again()) == []

    def test_a_deleted_output(self):
        Path("out/a.cl").unlink()
        assert (redone(self.again()), outputs()) == (["src/a.cl"], ["a.cl", "b.cl"])

    @pytest.mark.parametrize(
        "change",
        [{"options": "-Iheaders -DX"}, {"target": "gpu", "device": "none"}, {"params": ["M"]}],
    )
    def test_changed_settings(self, change):
        assert redone(self.again(**change)) == ["src/a.cl", "src/b.cl"]

    def test_another_version(self, monkeypatch):
        uncached = fingerprints._digest_of_code.__wrapped__
        monkeypatch.setattr(fingerprints, "_digest_of_code", uncached)
        monkeypatch.setattr("importlib.metadata.version", lambda _: "99")
        assert redone(self.again()) == ["src/a.cl", "src/b.cl"]

    def test_a_moved_output_folder(self):
        shutil.move("out", "moved")
        batch = self.again(output="moved")
        assert (redone(batch), batch.files[0].output) == ([], "moved/a.cl")

    def test_a_source_that_asks_after_files_is_always_redone(self):
        write("src/b.cl", '#if __has_include("extra.h")\n#endif')
        self.again()
        assert redone(self.again()) == ["src/b.cl"]

    def test_a_source_edited_while_it_is_compiled(self, monkeypatch):
        def call(sandbox, function, job):
            result = function(job)
            write("src/c.cl", "// edited")
            return result

        write("src/c.cl")
        with monkeypatch.context() as patch:
            patch.setattr(Sandbox, "call", call)
            self.again()
        assert redone(self.again()) == ["src/c.cl"]

    def test_a_fault_of_the_optimiser_is_not_remembered(self, monkeypatch):
        def call(sandbox, function, job):
            if job.settings.level:
                raise HangError("did not finish")
            return function(job)

        with monkeypatch.context() as patch:
            patch.setattr(Sandbox, "call", call)
            assert self.again(level=2).counts["unchanged"] == 2
        assert redone(self.again(level=2)) == ["src/a.cl", "src/b.cl"]
