"""The part of libclang's C interface that polycl calls.

The bindings in the wheel lack several of these functions and are five times slower.
"""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, Structure, c_char_p, c_int, c_longlong, c_uint, c_ulong, c_void_p
from enum import IntEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any


class Kind(IntEnum):
    """`CXCursorKind`."""

    STRUCT = 2
    UNION = 3
    ENUM = 5
    FIELD = 6
    ENUMERATOR = 7
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    TYPEDEF = 20
    MEMBER_NAME = 47
    UNEXPOSED_EXPR = 100
    REFERENCE = 101
    MEMBER = 102
    CALL = 103
    INTEGER = 106
    FLOAT = 107
    STRING = 109
    CHARACTER = 110
    PARENTHESES = 111
    UNARY = 112
    SUBSCRIPT = 113
    BINARY = 114
    COMPOUND_ASSIGN = 115
    CONDITIONAL = 116
    CAST = 117
    COMPOUND_LITERAL = 118
    INIT_LIST = 119
    STATEMENT_EXPR = 121
    BOOLEAN = 130
    SIZEOF = 136
    UNEXPOSED_STMT = 200
    LABEL = 201
    BLOCK = 202
    CASE = 203
    DEFAULT = 204
    IF = 205
    SWITCH = 206
    WHILE = 207
    DO = 208
    FOR = 209
    GOTO = 210
    CONTINUE = 212
    BREAK = 213
    RETURN = 214
    ASM = 215
    EMPTY = 230
    DECLARATIONS = 231
    MACRO_DEFINITION = 501
    STATIC_ASSERT = 602


EXPRESSIONS = range(100, 200)
ATTRIBUTES = range(400, 500)
TAGS = frozenset({Kind.STRUCT, Kind.UNION, Kind.ENUM})


class Cursor(Structure):
    """`decl` is the address of a declaration's node, and `stmt` that of a statement's."""

    _fields_ = (
        ("kind", c_int),
        ("xdata", c_int),
        ("decl", c_void_p),
        ("stmt", c_void_p),
        ("unit", c_void_p),
    )
    kind: int
    decl: int
    stmt: int
    unit: int
    children: list[Cursor]


class CType(Structure):
    _fields_ = (("kind", c_int), ("identity", c_void_p), ("unit", c_void_p))
    kind: int
    identity: int


class Place(Structure):
    """`CXSourceLocation`. `raw` numbers every byte of every file and macro expansion."""

    _fields_ = (("sources", c_void_p), ("language", c_void_p), ("raw", c_uint))
    raw: int


class Range(Structure):
    _fields_ = (("sources", c_void_p), ("language", c_void_p), ("begin", c_uint), ("end", c_uint))


class RangeList(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(Range)))


class String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class Token(Structure):
    _fields_ = (
        ("kind", c_uint),
        ("raw", c_uint),
        ("length", c_uint),
        ("reserved", c_uint),
        ("data", c_void_p),
    )


class UnsavedFile(Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


CursorVisitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
InclusionVisitor = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Place), c_uint, c_void_p)

# Arguments are not declared, because checking them doubles the cost of a call: pass structures,
# small integers and `Handle`s only.
_RESULTS: dict[Any, str] = {
    Cursor: """getTranslationUnitCursor getCursorReferenced getCanonicalCursor getTypeDeclaration
        Cursor_getVarDeclInitializer""",
    CType: """getCursorType getCursorResultType getCanonicalType getPointeeType getElementType
        getUnqualifiedType getTypedefDeclUnderlyingType getEnumDeclIntegerType Type_getNamedType
        Type_getValueType""",
    Place: """getCursorLocation getDiagnosticLocation getRangeStart getRangeEnd
        getLocationForOffset""",
    Range: "getCursorExtent",
    String: """getCursorSpelling getTypeSpelling getFileName getDiagnosticSpelling getTokenSpelling
        getDiagnosticOption getCursorPrettyPrinted getBinaryOperatorKindSpelling""",
    c_longlong: """getNumElements getEnumConstantDeclValue EvalResult_getAsLongLong Type_getSizeOf
        Type_getAlignOf Cursor_getOffsetOfField""",
    c_char_p: "getCString",
    POINTER(RangeList): "getAllSkippedRanges",
}
_HANDLE_RESULTS = """createIndex getDiagnosticSetFromTU getChildDiagnostics getDiagnosticInSet
    getFile getFileContents Cursor_Evaluate getCursorPrintingPolicy"""


class Handle(c_void_p):
    """An opaque pointer. As a subclass, it is not narrowed to a Python integer on return."""


@cache
def library() -> ctypes.CDLL:
    spec = find_spec("clang")
    folders = (spec and spec.submodule_search_locations) or ()
    paths = [path for folder in folders for path in sorted(Path(folder).glob("native/libclang.*"))]
    if not paths:
        raise ImportError("polycl needs the library in the PyPI package libclang==18.1.1")
    # Parse on the caller's large stack, and leave the process's signal handlers alone.
    os.environ["LIBCLANG_NOTHREADS"] = os.environ["LIBCLANG_DISABLE_CRASH_RECOVERY"] = "1"
    loaded = ctypes.CDLL(str(paths[0]))
    for result, names in (*_RESULTS.items(), (Handle, _HANDLE_RESULTS)):
        for name in names.split():
            getattr(loaded, f"clang_{name}").restype = result
    return loaded


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def take(string: String) -> str:
    """The text of `string`, which is freed."""
    api = library()
    data = api.clang_getCString(string)
    api.clang_disposeString(string)
    return decode(data or b"")
