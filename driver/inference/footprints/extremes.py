"""Chooses the zeros, denormals, huge values, infinities and NaNs that each buffer may hold.

A buffer gets only those for which the kernel's results are still defined, since two right versions
may differ on any other.
"""

import re
from collections.abc import Iterable, Iterator

from polycl.inference.footprints.places import READ, Place, uses
from polycl.inference.footprints.survey import Survey, is_image_access
from polycl.inference.footprints.trial import Shares
from polycl.ir.nodes import Binary, Call, Cast, Declare, Evaluate, Node, Reinterpret, Var
from polycl.ir.types import BOOL, VOID, element_of, is_integral, pointee_of
from polycl.polyhedral.normalise.form import is_array
from polycl.polyhedral.normalise.plain import leaf_of

_MOST = 1 / 16
# Builtins that are undefined for some values, or that show the sign or the payload of a NaN.
_PARTIAL = re.compile(
    r"min|max|mix|smoothstep|bitselect|signbit|frexp|remquo|lgamma_r|(native|half|fast)_\w+"
    r"|convert_u?(char|short|int|long)\d*(_rt\w)?"
)
# Builtins that may turn a zero into an infinity or a NaN.
_SINGULAR = re.compile(
    "log|pow|rootn|rsqrt|recip|divide|fmod|rem|atan2|acosh|gamma|normalize|smoothstep"
)
_INEXACT = re.compile("exp|log|pow|sin|cos|tan|erf|gamma|sqrt|cbrt|hypot")
_UNSIGNED = re.compile(r"convert_u[a-z]+\d*(_rt\w)?")
_NOT_FOR_NEGATIVES = re.compile("sqrt|log|pow|rootn|acosh")


def may_be_negative(survey: Survey, *, relaxed: bool) -> bool:
    """Whether results stay defined if floats have either sign. `relaxed` arithmetic has no NaN."""
    operands: list[Node] = []
    for node in survey.nodes:
        match node:
            case Cast() if _truncates(node) and (t := element_of(node.type)) and not t.limits[0]:
                operands.append(node.operand)
            case Call(callee=name) if _UNSIGNED.fullmatch(name) or (
                relaxed and _NOT_FOR_NEGATIVES.search(name)
            ):
                operands.append(node.args[0])
    return not any(_is_data(survey, var) for var in _Flow(survey).sources(operands))


def shares(survey: Survey, inputs: float, *, relaxed: bool) -> dict[Var, Shares]:
    """For each buffer or image that gets any. A result depends on about so many `inputs`.

    Values that swamp a sum are rare enough to leave three results in four ordinary. Under
    `relaxed` arithmetic, only zeros have defined results.
    """
    flow, rare = _Flow(survey), float(f"{min(_MOST, 1 / (8 * max(inputs, 1))):.2g}")
    partial = flow.sources(_partial_operands(survey), *_reinterpreted(survey))
    divisors = flow.sources(_divisors(survey))
    singular = divisors | flow.sources(_arguments(survey, _SINGULAR))
    # Near zero, a quotient such as (1 - cos(x)) / x magnifies a builtin's error without bound.
    cancelling = divisors & flow.sources(_arguments(survey, _INEXACT))
    found: dict[Var, Shares] = {}
    for var in (p for p in survey.kernel.source.params if p in flow.read and _is_data(survey, p)):
        if not (relaxed or var in partial):
            kinds = ("zero", "denormal", *["tiny"] * (var not in cancelling))
            small = dict.fromkeys(kinds, rare if var in singular else _MOST)
            found[var] = {**small, "huge": rare, "infinite": rare / 2, "nan": rare / 2}
        elif var not in singular:
            found[var] = {"zero": 2 * _MOST}
    return found


class _Flow:
    """Where floating-point values may go, through variables and memory, in any order."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.read = self._floats(p for _, p, mode in uses(survey.kernel.body) if mode == READ)
        self._origins: dict[Var, set[Var]] = {}
        for statement in (n for n in survey.nodes if isinstance(n, Evaluate | Declare)):
            used = [(place, mode) for _, place, mode in uses(statement)]
            origins = self._floats(place for place, mode in used if mode == READ)
            targets = self._floats(place for place, mode in used if mode != READ)
            for var in [statement.var] if isinstance(statement, Declare) else targets:
                self._origins.setdefault(var, set()).update(origins)

    def sources(self, values: Iterable[Node], *variables: Var) -> set[Var]:
        """The variables and buffers whose floats may reach `values` or `variables`."""
        found = {*variables, *self._floats(p for value in values for _, p, _ in uses(value))}
        pending = list(found)
        for var in pending:
            pending += (new := self._origins.get(var, set()) - found)
            found |= new
        return found

    def _floats(self, places: Iterable[Place]) -> set[Var]:
        return {self._survey.whole(p.var) for p in places if not is_integral(p.type)}


def _partial_operands(survey: Survey) -> Iterator[Node]:
    """Those of operations that are not defined for every float."""
    for node in survey.nodes:
        match node:
            case Cast() if _truncates(node):
                yield node.operand
            case Reinterpret():
                yield node.operand
            case Call(callee="clamp" | "copysign"):
                yield from node.args[1:]
            case Call() if is_image_access(node) and node.callee.startswith("read"):
                yield node.args[-1]
            case Call() if _PARTIAL.fullmatch(node.callee):
                yield from node.args


def _divisors(survey: Survey) -> Iterator[Node]:
    quotients = (n for n in survey.nodes if isinstance(n, Binary) and n.op == "/")
    return (quotient.right for quotient in quotients if not is_integral(quotient.type))


def _arguments(survey: Survey, callees: re.Pattern[str]) -> Iterator[Node]:
    calls = (n for n in survey.nodes if isinstance(n, Call) and callees.search(n.callee))
    return (argument for call in calls for argument in call.args)


def _reinterpreted(survey: Survey) -> Iterator[Var]:
    """The variables whose bits are used as more than one type."""
    for view, whole in survey.kernel.views.items():
        declared = leaf_of(pointee_of(whole.type) if is_array(whole) else whole.type)
        if declared not in (VOID, leaf_of(pointee_of(view.type))) and not survey.is_field(view):
            yield survey.whole(view)
    yield from (survey.whole(p.var) for _, p, _ in uses(survey.kernel.body) if p.punned)


def _is_data(survey: Survey, var: Var) -> bool:
    return survey.is_buffer(var) or var in survey.images


def _truncates(cast: Cast) -> bool:
    """Whether it makes an integer of a float."""
    to_integer = is_integral(cast.type) and element_of(cast.type) != BOOL
    return to_integer and not is_integral(cast.operand.type)
