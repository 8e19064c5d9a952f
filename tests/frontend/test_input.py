"""Options, includes, diagnostics and limits."""

import pytest

from polycl.cbackend import print_module
from polycl.frontend import limits, parse, parse_options
from polycl.frontend.unit import ClangUnit, Invocation
from polycl.ir.diagnostics import InputError
from polycl.ir.environment import Macro
from polycl.ir.target import Dialect


def in_function(code):
    return f"int f(int a) {{ {code} }}"


def test_options_as_users_type_them():
    words = ["-DA", "-D", "B=2", "-D C=x y", "-DF(a, b)=a", "-DGONE", "-UGONE", "-I", "x", "-Iy"]
    options = parse_options([*words, "-cl-std=cl2.0", "-cl-fast-relaxed-math", "-cl-nv-verbose"])
    assert options.macros == (
        *(Macro("A", "1"), Macro("B", "2"), Macro("C", "x y")),
        Macro("F", "a", ("a", "b")),
    )
    assert (options.include_dirs, options.language_version) == (("x", "y"), 200)
    assert options.allows_reassociation


@pytest.mark.parametrize("word", ["-D", "-D1X", "-DX=a\nb", "-cl-std=CL9", "-cl-typo", "-fplugin"])
def test_bad_option(word):
    with pytest.raises(InputError):
        parse("", options=[word])


def test_single_precision_constants():
    module = parse(in_function("1.5;"), options=["-cl-single-precision-constant"]).module
    assert module.items[0].body.stmts[0].expr.type.name == "float"


def test_includes_and_preludes(regenerate, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "near.h").write_text("#include <far.h>\n")
    (tmp_path / "lib" / "far.h").write_text("#pragma once\nreal far(void);\n")
    settings = {
        "filename": str(tmp_path / "main.cl"),
        "options": [f"-I{tmp_path / 'lib'}"],
        "preludes": [("one.cl", "#define T float"), ("two.cl", "typedef T real;")],
    }
    source = '#include "near.h"\n#include "far.h"'
    assert regenerate(source, **settings) == "typedef float real;\n\nreal far(void);\n"
    expected = (str(tmp_path / "near.h"), str(tmp_path / "lib" / "far.h"))
    assert parse(source, **settings).includes == expected


def test_error_quotes_its_line():
    with pytest.raises(InputError) as error:
        parse("void f(void) {\r\n  /* é */ oops;\r\n}", filename="k.cl")
    assert str(error.value) == (
        "k.cl:2:11: error: use of undeclared identifier 'oops'\n  /* é */ oops;\n          ^"
    )


def test_warnings():
    source = in_function("return a / 0;")
    assert [w.message for w in parse(source).warnings] == ["division by zero is undefined"]
    assert not parse(source, options=["-w"]).warnings
    with pytest.raises(InputError, match="error: division by zero"):
        parse(source, options=["-Werror"])


def test_extension_that_the_device_lacks():
    source, dialect = "half f(half x) { return x * 2.0h; }", Dialect(extensions=())
    with pytest.raises(InputError, match="half"):
        parse(source, dialect=dialect)
    parsed = parse(f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}", dialect=dialect)
    assert parsed.module.items[1].result.name == "half"
    assert ["lacks cl_khr_fp16" in warning.message for warning in parsed.warnings] == [True]


def test_empty_file():
    assert parse("").module.items == ()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        pytest.param("\x7fELF\0\0\1", "binary file", id="binary"),
        pytest.param(" " * (limits.SOURCE_BYTES + 1), "larger than", id="size"),
        pytest.param('#include "absent.h"', "'absent.h' file not found", id="missing"),
        pytest.param(in_function("+".join("a" * 300_000) + ";"), "nested more than", id="terms"),
        pytest.param(in_function("(" * 600 + "a" + ")" * 600 + ";"), "nesting", id="brackets"),
        pytest.param(in_function("if (a)" * 600 + ";"), "nested more than", id="statements"),
        pytest.param(in_function("~" * 2_000_000 + "a;"), "enormous expression", id="crash"),
    ],
)
def test_refused(source, message):
    with pytest.raises(InputError, match=message):
        parse(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int f();\n\x1b[32mint g();", "2:1: .*a terminal's colour code"),
        ("int f() { return 2 \u2212 1; }", "1:20: .*U\\+2212 minus sign"),
        ("int f\udce9();", "1:6: .*the byte 0xE9, which is not UTF-8"),
        ("int f();\r\n// a\0\nint g();", "2:5: .*NUL byte"),
        ("int f();".encode("utf-16").decode(errors="surrogateescape"), "save it as UTF-8"),
    ],
)
def test_stray_characters_are_named(source, message):
    with pytest.raises(InputError, match=message) as error:
        parse(source)
    assert "\x1b" not in str(error.value)


def test_a_fault_in_a_visitor_is_not_swallowed(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    with ClangUnit(Invocation("k.cl", {"k.cl": b"int f();"}, ("-x", "c"))) as unit:
        monkeypatch.setattr(unit, "_name", exhausted)
        with pytest.raises(MemoryError):
            unit.inclusions()


def test_include_cycle(tmp_path):
    (tmp_path / "loop.h").write_text('#include "loop.h"\n')
    with pytest.raises(InputError, match="nested too deeply"):
        parse('#include "loop.h"', options=[f"-I{tmp_path}"])


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("CLANG_MEMORY_BYTES", 128 << 20, "128 MiB"), ("CLANG_SECONDS", 1, "without bound")],
)
def test_exploding_macro(monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(50))
    with pytest.raises(InputError, match=message):
        parse(f"#define M0\n{doubling}M50")


def test_long_programs_within_the_limits():
    terms = print_module(parse(in_function("return " + "+".join("a" * 20_000) + ";")).module)
    assert terms.count("+") == 19_999
    chain = in_function("".join(f"if (a == {n}) return 1; else " for n in range(1000)) + ";")
    assert print_module(parse(chain).module).count("} else if") == 999
