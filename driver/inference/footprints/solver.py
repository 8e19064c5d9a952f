"""Puts questions about symbols to isl."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import islpy as isl

from polycl.inference.footprints.conditions import NEVER, Condition, pieces, split, tested
from polycl.inference.footprints.faults import Meter
from polycl.inference.footprints.symbols import Symbols, factors
from polycl.polyhedral.model.poly import Poly

MAX_PIECES = 128
"""Conditions and definitions are left out of a region rather than split it into more."""

_NAME = re.compile(r"\b[st]\d+\b")


@dataclass(frozen=True)
class Region:
    """Values of symbols, in isl's notation. Unless it is `exact`, it has some too many."""

    formula: str
    pieces: int = 1
    exact: bool = True

    def __and__(self, other: "Region") -> "Region":
        formula = f"{self.formula} and {other.formula}"
        return Region(formula, self.pieces * other.pieces, self.exact and other.exact)


def any_of(formulas: Sequence[str]) -> Region:
    return Region(f"({' or '.join(formulas) or NEVER})", len(formulas))


def primed(text: object, shared: Iterable[str] = ()) -> str:
    """`text` about a second work-item, which has its own symbols apart from the `shared` ones."""
    same = set(shared)
    return _NAME.sub(lambda name: name[0] if name[0] in same else "t" + name[0][1:], str(text))


@dataclass(frozen=True)
class Solver:
    symbols: Symbols
    meter: Meter

    def region(self, when: Condition, *values: Poly, most: int = MAX_PIECES) -> Region:
        """Where `when` holds, with all that is known of it and of `values`."""
        parts: list[str] = []
        size, exact, seen = 1, True, set()
        pending: list[Poly | Condition] = [*values, *sorted(split("and", when), key=pieces)]
        for item in pending:
            if isinstance(item, Poly):
                for name in (name for name in factors(item) if name not in seen):
                    seen.add(name)
                    symbol = self.symbols.table[name]
                    parts.append(f"{symbol.span[0]} <= {name} <= {symbol.span[1]}")
                    pending += [symbol.definition] if symbol.definition else []
                    exact &= symbol.exact
            elif size * pieces(item) <= most:
                size *= pieces(item)
                parts.append(str(item))
                pending += tested(item)
            else:
                exact = False
        return Region(" and ".join(parts) or "0 = 0", size, exact)

    def points(self, region: Region, values: Sequence[object] = ()) -> isl.Set:
        """The tuples that `values` make within `region`."""
        formula = region.formula + "".join(f" and v{at} = {v}" for at, v in enumerate(values))
        names = list(dict.fromkeys(_NAME.findall(formula)))
        self.meter.spend(10 + (region.pieces + 2) * len(names) // 2)
        outputs = [f"v{at}" for at in range(len(values))]
        whole = isl.Set(f"{{ [{', '.join(outputs + names)}] : {formula} }}")
        return whole.project_out(isl.dim_type.set, len(outputs), len(names)) if values else whole

    def is_possible(self, when: Condition) -> bool:
        return when != NEVER and not self.points(self.region(when)).is_empty()

    def greatest(self, value: Poly, when: Condition) -> int | None:
        """None if `when` never holds."""
        top = self.points(self.region(when, value), [value]).dim_max_val(0)
        return top.to_python() if top.is_int() else None

    def least(self, value: Poly, when: Condition) -> int | None:
        top = self.greatest(-value, when)
        return None if top is None else -top
