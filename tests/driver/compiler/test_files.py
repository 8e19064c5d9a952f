import os
import resource
import stat

import pytest

import polycl
from polycl.compiler.files import MOST_BYTES, read_text, write_text
from polycl.compiler.schedules import gather
from polycl.compiler.settings import Settings
from polycl.frontend import limits
from polycl.ir.diagnostics import InputError


def test_any_bytes_survive(tmp_path):
    (tmp_path / "in").write_bytes(b"\xe9 \xc3\xa9\n")
    write_text(tmp_path / "out", read_text(tmp_path / "in"))
    assert (tmp_path / "out").read_bytes() == b"\xe9 \xc3\xa9\n"


def test_reading_stops_at_the_front_ends_limit():
    assert MOST_BYTES == limits.SOURCE_BYTES


def test_links_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to("real")
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text()) == (True, "new")
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    write_text(tmp_path / "new", "")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text(tmp_path / "pipe", "text")
    assert os.read(reader, 9) == b"text"
    os.close(reader)


def test_a_write_that_fails_halfway_damages_nothing(tmp_path):
    (tmp_path / "out").write_text("precious")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match="File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
            write_text(tmp_path / "out", "x" * 200)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "precious"}


def test_a_file_of_options_may_have_comments_and_spliced_lines(tmp_path):
    text = b"\xef\xbb\xbf# the host's, caf\xe9\r\n-DN=4 \\\r\n  '-DS(x)=#x'\r\n"
    (tmp_path / "k.cl.options").write_bytes(text)
    assert Settings().for_file(tmp_path / "k.cl").options == ("-DN=4", "-DS(x)=#x")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("version = 1".encode("utf-16"), "binary or UTF-16; save it as UTF-8"),
        ("version =\N{NO-BREAK SPACE}1".encode(), "this is a no-break space"),
    ],
)
def test_a_badly_saved_file_names_the_cause(tmp_path, data, cause):
    (tmp_path / "s.toml").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        gather(tmp_path / "s.toml")


def test_an_empty_file_is_no_llvm_ir():
    pytest.importorskip("llvmlite")
    with pytest.raises(InputError, match="the file is empty"):
        polycl.optimize("", filename="k.bc", device="none", target="cpu")
