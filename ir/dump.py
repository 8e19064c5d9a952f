"""The IR as text for people: one statement a line, and every expression with its type.

`out[i] = 1.0f` reads `(= (index out:ptr<global float> i:int):float 1.0f:float):float`.
"""

from collections.abc import Iterable, Iterator

from polycl.ir import nodes as ir
from polycl.ir import types as ty
from polycl.ir.rewrite import children
from polycl.ir.types import Attribute, Type

_INDENT = "  "


def dump(node: ir.Node) -> str:
    if isinstance(node, ir.Expr):
        return _expression(node)
    if isinstance(node, ir.Module):
        version = f"{node.language_version // 100}.{node.language_version // 10 % 10}"
        head = f"module OpenCL C {version}, {node.address_bits}-bit addresses"
        return "\n".join([head, *_environment(node), *_lines(node.items, ""), ""])
    assert isinstance(node, ir.Stmt)
    return "\n".join([*_lines([node], ""), ""])


def type_name(t: Type) -> str:
    match t:
        case ty.Scalar(name) | ty.Named(name):
            return name
        case ty.Vector(element, lanes):
            return f"{element.name}{lanes}"
        case ty.Pointer(pointee):
            return f"ptr<{type_name(pointee)}>"
        case ty.Array(element, length):
            return f"array<{'?' if length is None else length} x {type_name(element)}>"
        case ty.Record(tag, is_union):
            return f"{'union' if is_union else 'struct'} {tag or '_'}"
        case ty.Enumeration(tag):
            return f"enum {tag or '_'}"
        case ty.Opaque(name, access):
            return f"{access.lstrip('_')} {name}" if access else name
        case ty.Atomic(value):
            return f"atomic<{type_name(value)}>"
        case ty.Pipe(element, access):
            return f"{(access or '').lstrip('_')} pipe<{type_name(element)}>".lstrip()
        case ty.Qualified(inner, space):
            words = [space.lstrip("_")] if space and space is not ty.Space.PRIVATE else []
            words += [word for word in ("const", "volatile", "restrict") if getattr(t, word)]
            return " ".join([*words, type_name(inner)])
    return "void"


def _environment(module: ir.Module) -> Iterator[str]:
    known = module.environment
    yield from (f"assume {c.text} is {str(c.holds).lower()}" for c in known.conditions)
    yield from (f"assume {macro.head} is {macro.body}" for macro in known.values)
    yield from (f"symbol {symbol.name}" for symbol in known.symbols)


def _expression(e: ir.Expr) -> str:
    t = e.type.type if isinstance(e.type, ty.Qualified) else e.type
    return f"{_untyped(e)}:{type_name(t)}"


def _untyped(e: ir.Expr) -> str:
    match e:
        case ir.IntLit(_, value):
            return str(value)
        case ir.FloatLit(_, text) | ir.StringLit(_, text) | ir.Constant(_, text):
            return text
        case ir.Ref(_, var):
            return var.name
        case ir.StmtExpr(_, body):
            return "{ " + "; ".join(line.strip() for line in _lines(body.stmts, "")) + " }"
    return f"({' '.join([_operator(e), *_operands(e)])})"


def _operator(e: ir.Expr) -> str:
    match e:
        case ir.Unary(op=op) | ir.Binary(op=op):
            return op
        case ir.Assign(op=op, computed_in=computed_in):
            return f"{op}=<{type_name(computed_in)}>" if op and computed_in else f"{op or ''}="
        case ir.Increment(op=op, prefix=prefix):
            return f"{'pre' if prefix else 'post'}{op}"
        case ir.Cast(implicit=implicit):
            return "implicit" if implicit else "cast"
        case ir.Call(callee=callee, builtin=builtin):
            return callee if builtin else f"call {callee}"
        case ir.Member(name=name):
            return f".{name}"
        case ir.Swizzle(components=lanes):
            return ".s" + "".join(f"{lane:x}" for lane in lanes)
        case ir.SizeOf(op=op, subject=subject):
            return op if isinstance(subject, ir.Expr) else f"{op} {type_name(subject)}"
        case ir.Designated(path=path):
            return "".join(f".{p}" if isinstance(p, str) else f"[{_expression(p)}]" for p in path)
    return type(e).__name__.lower()


def _operands(node: ir.Node) -> Iterator[str]:
    inside = [node.value] if isinstance(node, ir.Designated) else children(node)
    return (_expression(child) for child in inside if isinstance(child, ir.Expr))


def _attributes(entries: Iterable[Attribute]) -> str:
    return "".join(f" @{a.name}" + (f"({a.arguments})" if a.arguments else "") for a in entries)


def _variable(var: ir.Var | ty.Field) -> str:
    return f"{var.name or '_'}: {type_name(var.type)}{_attributes(var.attributes)}"


def _lines(stmts: Iterable[ir.Stmt], margin: str) -> Iterator[str]:
    for stmt in stmts:
        for head, body in _sections(stmt):
            yield margin + head
            yield from _lines(body, margin + _INDENT)


def _sections(s: ir.Stmt) -> list[tuple[str, Iterable[ir.Stmt]]]:
    """The headings of a statement, each with the statements under it."""
    match s:
        case ir.Block(stmts):
            return [("block", stmts)]
        case ir.If(condition, then, otherwise):
            rest = [("else", otherwise.stmts)] if otherwise.stmts else []
            return [(f"if {_expression(condition)}", then.stmts), *rest]
        case ir.FeatureTest(condition, then, otherwise):
            return [(f"#if {condition}", then), *([("#else", otherwise)] if otherwise else [])]
        case ir.For(init, condition, step, body, hints):
            test, advance = (_expression(part) if part else "" for part in (condition, step))
            start = ", ".join(_lines(init, ""))
            return [(" ".join([f"for {start}; {test}; {advance}", *hints]), body.stmts)]
        case ir.While(body=body, hints=hints) | ir.DoWhile(body=body, hints=hints):
            return [(" ".join([type(s).__name__.lower(), *_operands(s), *hints]), body.stmts)]
        case ir.Switch(subject, body):
            return [(f"switch {_expression(subject)}", body.stmts)]
        case ir.Function():
            return [(_signature(s), s.body.stmts if s.body else ())]
    return [(_simple(s), ())]


def _signature(f: ir.Function) -> str:
    kind = "kernel" if f.is_kernel else "function"
    words = [*([] if f.body else ["declare"]), *f.specifiers, kind, f.name]
    params = ", ".join([*map(_variable, f.params), *["..."] * f.variadic])
    return f"{' '.join(words)}({params}) -> {type_name(f.result)}{_attributes(f.attributes)}"


def _simple(s: ir.Stmt) -> str:
    match s:
        case ir.Evaluate(expr):
            return _expression(expr)
        case ir.Declare(var, init):
            value = f" = {_expression(init)}" if init else ""
            return f"{var.storage or 'var'} {_variable(var)}{value}"
        case ir.DeclareType(declared, forward):
            return f"type {type_name(declared)}{'' if forward else _definition(declared)}"
        case ir.Case(None):
            return "default"
        case ir.Label(text) | ir.Goto(text) | ir.Pragma(text) | ir.HintMacro(text):
            return f"{type(s).__name__.lower()} {text}"
        case ir.Comment(text):
            return f"comment {text!r}"
        case ir.Verbatim(_, names):
            return f"verbatim {', '.join(names)}"
        case ir.Asm(pieces):
            return " ".join(["%".join(pieces), *_operands(s)])
    return " ".join([type(s).__name__.lower(), *_operands(s)])


def _definition(t: ty.Named | ty.Record | ty.Enumeration) -> str:
    if isinstance(t, ty.Named):
        return f" = {type_name(t.target)}{_attributes(t.attributes)}"
    if isinstance(t, ty.Enumeration):
        members, pack = [f"{member.name} = {member.value}" for member in t.enumerators], ""
    else:
        members, pack = list(map(_variable, t.fields or ())), f" @pack({t.pack})" if t.pack else ""
    return f" {{{', '.join(members)}}}{_attributes(t.attributes)}{pack}"
