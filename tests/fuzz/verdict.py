"""Tells polycl's faults from those of the runtime, which miscompiles some originals."""

from functools import cached_property, reduce

import numpy as np

from fuzz.outputs import differences
from polycl.runtime.errors import BuildError, RunError

EXCUSES = ("reference was wrong", "original cannot run", "original is wrong too")
_SETTLED, _CANNOT_RUN, _BOTH_WRONG = EXCUSES


class Fault(AssertionError):
    """polycl's output is wrong."""


def _in_both(places, others):
    return [a & b for a, b in zip(places, others, strict=True)]


class Trial:
    """One launch of an original. Its unoptimised build is the quickest, and the most often right.

    The other builds run only if that one fails or disagrees with polycl's output.
    """

    def __init__(self, bench, case, launch):
        self._bench, self._case, self._launch = bench, case, launch
        self._plain = tuple(dict.fromkeys([*case.plan.options, "-cl-opt-disable"]))

    def judge(self, run_output):
        """How the launch is to be counted. `run_output` gives the buffers of polycl's output."""
        try:
            found = run_output()
        except RunError as error:
            if isinstance(error, BuildError) and not self._as_users_build:
                return _CANNOT_RUN
            note = "" if self._as_users_build else " (and the original fails too)"
            opening = "\n    ".join(str(error).splitlines()[:3])
            raise Fault(f"the output{note} {opening}") from None
        wrong, witnesses = None, {}
        for name, expected in self._witnesses():
            witnesses[name], here = expected, self._differences(expected, found)
            wrong = _in_both(wrong or here, here)
            if not any(map(np.any, wrong)):
                return "agreed" if name == "unoptimised" else _SETTLED
        if "unoptimised" not in witnesses and "optimised" not in witnesses:
            # Runtimes' own builtins differ in corner cases, so another's word is not enough.
            return _CANNOT_RUN
        if self._is_spoiled(wrong, witnesses):
            return _BOTH_WRONG
        raise Fault(self._describe(wrong, found, witnesses))

    def _witnesses(self):
        if results := self._original(self._plain):
            yield "unoptimised", results
        if self._as_users_build:
            yield "optimised", self._as_users_build
        if (second := self._bench.second) and (results := self._original(self._plain, second)):
            yield second.platform, results

    @cached_property
    def _as_users_build(self):
        plan = self._case.plan
        return self._original(plan.options, specialised=plan.specialised)

    def _original(self, options, device=None, specialised=False):
        try:
            return self._bench.run(
                self._case.source, self._launch, options, device=device, specialised=specialised
            )
        except RunError:
            return None

    def _differences(self, expected, found):
        tolerances = [()] * (len(found) - 1) + [self._case.tolerances]
        return [differences(*each) for each in zip(expected, found, tolerances, strict=True)]

    def _is_spoiled(self, wrong, witnesses):
        """Whether the runtime gets the original wrong wherever it gets the output wrong.

        A barrier that it miscompiles may spoil any result.
        """
        has_barriers, built = "barrier(" in self._case.source, self._as_users_build
        others = [results for name, results in witnesses.items() if name != "optimised"]
        if not (built and others):
            return has_barriers
        spoiled = reduce(_in_both, (self._differences(results, built) for results in others))
        if has_barriers:
            return any(map(np.any, spoiled))
        return not any(map(np.any, _in_both(wrong, [~places for places in spoiled])))

    def _describe(self, wrong, found, witnesses):
        number = next(number for number, where in enumerate(wrong) if where.any())
        at = tuple(map(int, np.argwhere(wrong[number])[0]))
        is_near = self._case.tolerances and number == len(found) - 1
        what = self._case.tolerances[at[0]].what if is_near else f"buffer {number}"
        theirs = ", ".join(f"{results[number][at]!s} ({by})" for by, results in witnesses.items())
        return (
            f"{what} is wrong in {wrong[number].sum()} places: at {list(at)} the output gives "
            f"{found[number][at]!s}, and the original {theirs}"
        )
