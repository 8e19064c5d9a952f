"""The normalising passes: what each one does to a small case, and that each leaves valid IR."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from fuzz.kernels import generate
from fuzz.plan import plan_for
from golden import FOLDER
from polycl.cbackend import print_module
from polycl.frontend import parse
from polycl.ir.build import assign
from polycl.ir.nodes import (
    Assign,
    Block,
    Cast,
    Comment,
    Declare,
    Evaluate,
    Function,
    Index,
    Module,
    Ref,
    Swizzle,
    VectorLit,
)
from polycl.ir.rewrite import rewrite, variables, walk
from polycl.ir.types import Array, Pointer, Vector, bare
from polycl.ir.verify import VerificationError, verify
from polycl.polyhedral.normalise import PASSES, form, normalise, stages
from polycl.polyhedral.refusal import Refusal

ROOT = Path(__file__).parents[3]
SOURCES = [*sorted(ROOT.glob("samples/*.cl")), *sorted(ROOT.glob("benchmarks/*/*.cl"))]
NAMES = list(dict.fromkeys(each.name for each in PASSES))
# The kind of variable that is never declared again once the pass has run.
REMOVES = {"resolve-pointers": Pointer, "split-vectors": Vector}


def kernels_of(module):
    return [i for i in module.items if isinstance(i, Function) and i.is_kernel and i.body]


def stores_a_vector(node):
    return isinstance(node, Assign) and isinstance(node.target, VectorLit)


def as_c(node):
    if isinstance(node, Evaluate) and stores_a_vector(node.expr):
        parts, value = enumerate(node.expr.target.parts), node.expr.value
        return Block(tuple(assign(part, Swizzle(part.type, value, (at,))) for at, part in parts))
    if isinstance(node, Index) and isinstance(t := bare(node.base.type), Array):
        return replace(node, base=Cast(Pointer(t.element), node.base, implicit=True))
    return node


def as_function(kernel):
    """Passes tell variables apart by identity, index arrays directly, and store to vector literals.

    C and the verifier need different names, arrays that decay, and one store for each element.
    """
    seen, names = Counter(), {}
    every = [*kernel.source.params, *form.declared(kernel.body), *variables(kernel.body)]
    for var in dict.fromkeys(every):
        seen[var.name] += 1
        if seen[var.name] > 1:
            names[var] = replace(var, name=f"{var.name}__{seen[var.name]}")
    (body,) = form.rename([rewrite(kernel.body, as_c)], names)
    return replace(kernel.source, body=body)


def shown(kernel):
    ids = [Comment(f"{var.name} is called {name}") for var, name in kernel.id_names.items()]
    return print_module(Module((*ids, as_function(kernel))))


@pytest.mark.parametrize("name", NAMES)
def test_each_pass_changes_its_golden_case(name, golden):
    """`NAME.cl` runs up to the pass. `NAME.txt` has the kernel before and after it."""
    module = parse((FOLDER / "passes" / f"{name}.cl").read_text()).module
    (source,) = kernels_of(module)
    texts = [("", print_module(module)), *((n, shown(k)) for n, k in stages(source, module))]
    before, after = next((old, new) for (_, old), (last, new) in pairwise(texts) if last == name)
    assert before != after
    golden.check(f"passes/{name}.txt", f"{before}\n// ---- after {name} ----\n\n{after}")


def test_every_golden_case_has_a_pass():
    assert {path.stem for path in (FOLDER / "passes").iterdir()} == set(NAMES)


def test_stages_end_with_the_normal_form():
    module = parse((ROOT / "samples/matmul.cl").read_text()).module
    (source,) = kernels_of(module)
    names, kernels = zip(*stages(source, module), strict=True)
    assert list(names) == [each.name for each in PASSES]
    normal = normalise(source, module)
    assert shown(replace(normal, body=kernels[-1].body)) == shown(normal)


def test_stages_stop_at_the_pass_that_refuses():
    text = "kernel void k(global int *a, global int *b, int n) { *a = a < b; }"
    module = parse(text).module
    passes = stages(*kernels_of(module), module)
    assert next(passes)[0] == "flatten"
    with pytest.raises(Refusal, match="which buffer"):
        next(passes)


def require_scopes(block, visible):
    """Every variable is declared around its uses. `verify` asks that only of a whole module."""
    visible = set(visible)
    for s in block.stmts:
        bodies = []
        header = form.map_blocks(s, lambda stmts: bodies.append(Block(stmts)) or ())  # noqa: B023
        own = visible | {*form.declared(header)}
        assert not [n.var.name for n in walk(header) if isinstance(n, Ref) and n.var not in own]
        for body in bodies:
            require_scopes(body, own)
        if isinstance(s, Declare):
            visible.add(s.var)


def check_each_pass(module):
    """Returns how many kernels got through all the passes."""
    at_file_scope, done = [item.var for item in module.items if isinstance(item, Declare)], 0
    for source in kernels_of(module):
        removed = []
        with suppress(Refusal):
            for name, kernel in stages(source, module):
                removed += [REMOVES[name]] if name in REMOVES else []
                given = [
                    *(*at_file_scope, *source.params, *kernel.launch.queries),
                    *(*kernel.shared, *kernel.views),
                    *(declaration.var for declaration in kernel.constants.values()),
                ]
                try:
                    verify(as_function(kernel))
                    require_scopes(kernel.body, given)
                    form.check(kernel.body, has_pointers=Pointer not in removed)
                    types = (bare(var.type) for var in form.declared(kernel.body))
                    assert not [t for t in types if isinstance(t, tuple(removed))]
                    assert Vector not in removed or not any(map(stores_a_vector, walk(kernel.body)))
                except (AssertionError, VerificationError) as error:
                    error.add_note(f"in '{source.name}', after the pass {name}")
                    raise
            done += 1
    return done


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_passes_leave_valid_ir(path):
    assert check_each_pass(parse(path.read_text()).module)


@pytest.mark.parametrize("seed", range(12))
def test_passes_leave_valid_ir_of_random_kernels(seed):
    case = generate(seed, plan_for(seed))
    assert check_each_pass(parse(case.source, options=case.plan.options).module)
