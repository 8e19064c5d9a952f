"""Build options mean to polycl what they mean to a runtime."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from host_programs import own_cache, program  # noqa: F401
from hypothesis import given, strategies

import polycl
from polycl.compiler.settings import Settings
from polycl.runtime.options import join_options, split_options

WORDS = strategies.lists(
    strategies.text("a'\"\\ \t\n=#", max_size=8).map("-DX={}z".format), max_size=3
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-D N=4\t-w\n-I  inc", ["-DN=4", "-w", "-Iinc"]),
        ("-DA='1' -DB='2'", ["-DA='1'", "-DB='2'"]),
        (r"-DA='\'' -DB='\\'", [r"-DA='\''", r"-DB='\\'"]),
        ('-DT="unsigned int" -DE=""', ["-DT=unsigned int", "-DE="]),
        (r'-DS=\"s\" -DT="\"a b\""', ['-DS="s"', '-DT="a b"']),
        (r"-I a\ b -I 'c d' -IC:\e", ["-Ia b", "-Ic d", r"-IC:\e"]),
    ],
)
def test_splitting(text, words):
    assert split_options(text) == tuple(words)


@pytest.mark.parametrize("text", ['-DX="a', "-I 'a", "-DX='a b'", "-D"])
def test_what_no_runtime_takes(text):
    with pytest.raises(polycl.InputError, match="bad build options"):
        split_options(text)


@given(WORDS)
def test_words_survive_being_joined_here_or_for_a_shell(words):
    assert split_options(join_options(words)) == split_options(shlex.join(words)) == tuple(words)


@pytest.mark.runtime
def test_the_runtime_agrees(target, run_kernel):
    """pyopencl hands the items of a list to the runtime as they are."""
    options = r"""-DA='1' -DB='\n' -DC="1" -D "D=2 + 3" -DE="' '" -w"""
    source = "__kernel void scale(__global float *a) { a[get_global_id(0)] *= A + B + C + D + E; }"
    output = polycl.optimize(source, options=options, target=target).source
    host = "print(*(scales_by(cl.Program(context, s).build(sys.argv[1:2])) for s in sys.argv[2:]))"
    factors = subprocess.check_output([*program(host), options, source, output]).split()
    args, words = [np.ones(1, np.float32)], split_options(options)
    found = run_kernel(source, "scale", (1,), None, args, options=words)[0]
    assert [*map(float, factors), *found] == [49 + 10 + 1 + 5 + 32] * 3


def test_a_file_of_options_is_split_alike(tmp_path):
    Path(tmp_path, "k.cl.options").write_text("# It's a comment.\n-DA='1' \\\n-DS(x)=#x\n")
    assert Settings().for_file(tmp_path / "k.cl").options == ("-DA='1'", "-DS(x)=#x")
