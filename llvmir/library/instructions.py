"""The scalar builtins that are one instruction of LLVM's, or one call of the vendor's library."""

import re

from polycl.ir import types as ty
from polycl.ir.types import Family
from polycl.llvmir.targets import Backend
from polycl.llvmir.writing.types import Types
from polycl.llvmir.writing.unit import Callee

_SAME = ("fabs", "floor", "ceil", "round", "trunc", "rint", "copysign", "fma", "sqrt")
_REAL = {name: name for name in _SAME} | {"mad": "fmuladd", "fmin": "minnum", "fmax": "maxnum"}
_REAL |= {"min": "minnum", "max": "maxnum"}
# `?` is `s` or `u`.
_INTEGER = {"min": "?min", "max": "?max", "add_sat": "?add.sat", "sub_sat": "?sub.sat"}
_INTEGER |= {"popcount": "ctpop", "clz": "ctlz", "ctz": "cttz", "rotate": "fshl"}
_NATIVE = ("native_sin", "native_cos", "native_exp2", "native_log2", "native_sqrt")
_VENDORS = re.compile(
    "a?(cos|sin|tan)h?|(cos|sin)pi|atan2|cbrt|erfc?|exp(2|10|m1)?|fmod|hypot|ilogb|ldexp|[lt]gamma"
    "|log(2|10|1p|b)?|nextafter|pow|remainder"
)


def instructions(callee: Callee, backend: Backend, types: Types) -> str | None:
    """The body, in the form of a cell of the lowering."""
    name, result = callee.builtin, types.value(callee.result)
    args = [f"{types.value(t)} %{i}" for i, t in enumerate(callee.params)]
    if found := re.fullmatch("atom(?:ic)?_(add|sub|xchg|cmpxchg|min|max|and|or|xor)", name):
        return _atomic(found[1], args, _sign(callee.result), backend.scope)
    if not (t := _scalar(callee)):
        return None
    if t.is_integer and name in _INTEGER:
        args = [args[0], *args] if name == "rotate" else args
        args += ["i1 false"] * (name in ("clz", "ctz"))
        intrinsic = _INTEGER[name].replace("?", _sign(t))
    elif t.is_integer:
        return None
    elif name in _NATIVE:
        intrinsic = backend.native.get(short := name.removeprefix("native_"), short)
        result = f"afn {result}"
    elif name == "native_divide":
        return f"%r = fdiv afn arcp {args[0]}, %1"
    elif re.fullmatch("convert_[a-z]+_sat", name):
        intrinsic = f"fpto{_sign(callee.result)}i.sat"
    elif name in _REAL:
        intrinsic = _REAL[name]
    elif symbol := vendor_function(callee, backend):
        call = f"call {result} @{symbol}({', '.join(args)})"
        if name == "ilogb":  # For a NaN, libdevice gives INT_MIN.
            is_nan, nans = f"fcmp uno {args[0]}, %0", ty.INT.limits[1]
            return f"%e = {call}; %n = {is_nan}; %r = select i1 %n, i32 {nans}, i32 %e"
        return f"%r = {call}"
    else:
        return None
    return f"%r = call {result} @llvm.{intrinsic}({', '.join(args)})"


def vendor_function(callee: Callee, backend: Backend) -> str | None:
    t = _scalar(callee)
    if t and t.bits in backend.functions and _VENDORS.fullmatch(callee.builtin):
        return backend.functions[t.bits].format(callee.builtin)
    return None


def _scalar(callee: Callee) -> ty.Scalar | None:
    scalars = [ty.scalar_of(t) for t in callee.params]
    return scalars[0] if scalars and all(scalars) else None


def _sign(t: ty.Type) -> str:
    scalar = ty.scalar_of(t)
    return "s" if scalar and scalar.family is Family.SIGNED else "u"


def _atomic(op: str, args: list[str], sign: str, scope: str) -> str:
    operands = f'{", ".join(args)} syncscope("{scope}") monotonic'
    if op == "cmpxchg":
        pair = f"{{ {args[1].split()[0]}, i1 }}"
        return f"%both = cmpxchg {operands} monotonic; %r = extractvalue {pair} %both, 0"
    return f"%r = atomicrmw {'u' * (sign == 'u' and op in ('min', 'max'))}{op} {operands}"
