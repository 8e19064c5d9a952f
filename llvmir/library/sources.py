"""Writes one overload of a builtin in OpenCL C, from a rule in `rules` or lane by lane."""

import re
from string import Template

from polycl.ir import builtins
from polycl.ir import types as ty
from polycl.ir.builtins import Signature
from polycl.ir.types import Family, Type, lanes_of
from polycl.llvmir.library import rules
from polycl.llvmir.writing.unit import Callee

HEADER = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL FP_CONTRACT OFF"

_NAMES = "xyzuv"
_LANEWISE = re.compile(r"select|fract|modf|sincos|sub_group_(shuffle|broadcast)\w*")


def source(callee: Callee) -> str | None:
    """A function that is named as `callee`'s symbol, if there is a way to make it."""
    types = (callee.result, *callee.params)
    if not all(map(_is_plain, types)):
        return None
    body = _by_lane(callee) or _transfer(callee) or _by_rule(callee) or _through_float(callee)
    if body is None:
        return None
    params = ", ".join(f"{_spelled(t)} {x}" for t, x in zip(callee.params, _NAMES, strict=False))
    *steps, last = body.split(";")
    last = last if ty.bare(callee.result) == ty.VOID else f"return {last}"
    return f"{_spelled(callee.result)} {callee.symbol}({params}) {{ {';'.join([*steps, last])}; }}"


def _by_lane(callee: Callee) -> str | None:
    name, builtin = callee.builtin, builtins.lookup(callee.builtin)
    signature = builtin.signature if builtin else Signature.OTHER
    lanes = lanes_of(callee.result)
    if lanes == 1 or (signature is Signature.OTHER and not _LANEWISE.fullmatch(name)):
        return None
    if signature is Signature.CONVERSION:
        name = re.sub(r"\d+", "", name)
    parts, outputs = [], [(t, x) for t, x in _named(callee) if isinstance(ty.bare(t), ty.Pointer)]
    for lane in range(lanes):
        args = [f"{x}.s{lane:x}" if lanes_of(t) > 1 else x for t, x in _named(callee)]
        for t, x in outputs:
            args[_NAMES.index(x)] = (
                f"({ty.qualifiers(ty.pointee_of(t)).space} {_element(t).name} *){x} + {lane}"
            )
        if name == "select":
            parts.append(
                f"{args[2]} >> {_element(callee.params[2]).bits - 1} ? {args[1]} : {args[0]}"
            )
        else:
            parts.append(f"{'-' * (signature is Signature.PREDICATE)}{name}({', '.join(args)})")
    return _literal(callee.result, parts)


def _transfer(callee: Callee) -> str | None:
    """`vload` and `vstore`, in all their forms."""
    found = re.fullmatch(r"v(load|store)(a?)(_half)?(\d*)(_rt.)?", callee.builtin)
    if not found:
        return None
    lanes = int(found[4] or 1)
    step = 4 if found[2] and lanes == 3 else lanes
    if found[1] == "load":
        return _literal(callee.result, [f"y[x * {step} + {i}]" for i in range(lanes)])
    convert = f"convert_half{found[5] or ''}" if found[3] else ""
    values = [f"x.s{i:x}" for i in range(lanes)] if lanes > 1 else ["x"]
    return ";".join(f"z[y * {step} + {i}] = {convert}({v})" for i, v in enumerate(values))


def _by_rule(callee: Callee) -> str | None:
    first = next(iter(callee.params), ty.UINT)
    element = _element(first)
    own = rules.INTEGER if element.is_integer else rules.REAL
    if element == ty.HALF and callee.builtin in rules.WIDENED:
        return None
    for pattern, text in (*own.items(), *rules.ANY.items()):
        if found := re.fullmatch(pattern, callee.builtin):
            return Template(found.expand(text)).substitute(_words(callee, first))
    return None


def _through_float(callee: Callee) -> str | None:
    if not callee.params or ty.element_of(callee.params[0]) != ty.HALF:
        return None
    if any(isinstance(ty.bare(t), ty.Pointer) for t in callee.params):
        return None
    wide = f"convert_float{_suffix(callee.params[0])}"
    args = (f"{wide}({x})" if _element(t) == ty.HALF else x for t, x in _named(callee))
    call = f"{callee.builtin}({', '.join(args)})"
    return None if callee.builtin == "nextafter" else f"convert_{_spelled(callee.result)}({call})"


def _words(callee: Callee, first: Type) -> dict[str, object]:
    """What `rules` says that its placeholders stand for."""
    t, result = _element(first), ty.element_of(callee.result) or ty.INT
    lanes = [f".s{i:x}" for i in range(lanes_of(first))] if lanes_of(first) > 1 else [""]
    is_signed, least, most = t.family is Family.SIGNED, *result.limits
    tiny, up, down = rules.SCALES.get(t.bits, ("", "", ""))
    return {
        "T": _spelled(first),
        "E": t.name,
        "R": _spelled(callee.result),
        "U": ty.integer(t.bits, signed=False).name,
        "WIDE": ty.integer(64, signed=is_signed).name,
        "RBITS": ty.integer(result.bits, signed=False).name,
        "BITS": t.bits,
        "SIGNED": int(is_signed),
        "MIN": f"({least + 1}L - 1)",
        "MAX": f"{most}UL",
        "LIMIT": f"0x1p{t.bits - is_signed}f",
        "NORMAL": {16: "0x1p-14f", 32: "FLT_MIN"}.get(t.bits, "DBL_MIN"),
        "TINY": tiny,
        "UP": up,
        "DOWN": down,
        "DOT": " + ".join(f"x{lane} * y{lane}" for lane in lanes),
        "ANY": " | ".join(f"x{lane}" for lane in lanes),
        "ALL": " & ".join(f"x{lane}" for lane in lanes),
        "OTHERS": "".join(f", {x}" for _, x in _named(callee)[1:]),
        "LAST": _NAMES[len(callee.params) - 1],
        "LANES": lanes_of(first),
        "COUNT": lanes_of(callee.result),
    }


def _named(callee: Callee) -> list[tuple[Type, str]]:
    return list(zip(callee.params, _NAMES, strict=False))


def _literal(t: Type, parts: list[str]) -> str:
    return f"({_spelled(t)})({', '.join(f'({_element(t).name})({part})' for part in parts)})"


def _is_plain(t: Type) -> bool:
    core = ty.bare(t)
    if isinstance(core, ty.Pointer):
        return _is_plain(core.pointee)
    return core == ty.VOID or ty.element_of(core) is not None


def _element(t: Type) -> ty.Scalar:
    core = ty.bare(t)
    return _element(core.pointee) if isinstance(core, ty.Pointer) else ty.element_of(t) or ty.INT


def _suffix(t: Type) -> str:
    return str(lanes_of(t)) if lanes_of(t) > 1 else ""


def _spelled(t: Type) -> str:
    core = ty.bare(t)
    if isinstance(core, ty.Pointer):
        return f"{ty.qualifiers(core.pointee).space or '__private'} {_spelled(core.pointee)} *"
    return "void" if core == ty.VOID else _element(t).name + _suffix(t)
