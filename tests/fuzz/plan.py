"""What a seed decides before any code is written: the kernel's features, and how it is built."""

import random
from dataclasses import dataclass

RELAXED = {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"}
TAMING = {*RELAXED, "-cl-finite-math-only", "-cl-no-signed-zeros"}
REROUNDING = {*TAMING, "-cl-mad-enable", "-cl-denorms-are-zero"}
WITH_BARRIERS = {"carried", "teamwork"}

_FEATURES = {
    "maths": 0.4,
    "integers": 0.15,
    "structs": 0.17,
    "images": 0.15,
    "counters": 0.1,
    "products": 0.15,
    "carried": 0.15,
    "teamwork": 0.15,
    "searches": 0.1,
    "memory": 0.15,
    "jumps": 0.1,
    "quotients": 0.15,
    "pixels": 0.15,
    "flags": 0.12,
}
_OPTIONS = [
    *sorted(REROUNDING),
    *["-cl-fast-relaxed-math"] * 4,
    *["-cl-single-precision-constant"] * 2,
    "-cl-opt-disable",
    *(f"-cl-std=CL{version}" for version in ("1.1", "1.2", "2.0", "3.0")),
]


@dataclass(frozen=True)
class Plan:
    """The defaults give a kernel of plain arithmetic, whose results are all exact.

    `whole` keeps floating-point values to small whole numbers, whose sums are exact in any order;
    options that may change roundings do so too.
    `largest_group` is None for small groups. `specialised` lets PoCL compile the output again for
    each launch's shape, as it does for users, which takes longer. `watched` adds a flag that tells
    whether the fast path ran, so the other seeds run the output exactly as it is. `in_boxes`
    asks for the empty schedule, which bypasses the polyhedral model. With a `layout_seed`,
    its phases get random steps, which come from the tuner's knobs if it `tunes_phases`.
    """

    features: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    whole: bool = False
    largest_group: int | None = None
    force: bool = True
    through_llvm: bool = False
    specialised: bool = False
    watched: bool = True
    in_boxes: bool = False
    layout_seed: int | None = None
    tunes_phases: bool = False

    @property
    def needs_whole_numbers(self):
        return self.whole or self.has(REROUNDING)

    def has(self, options):
        return not set(options).isdisjoint(self.options)


def plan_for(seed):
    rng = random.Random(f"plan {seed}")

    def chance(probability):
        return rng.random() < probability

    features = tuple(name for name, probability in _FEATURES.items() if chance(probability))
    count = rng.choice([0, 0, 1, 1, 2] if "maths" in features else [0, 0, 0, 0, 0, 1, 1, 2])
    drawn = rng.choices(_OPTIONS, k=count)
    if "images" in features:  # PoCL 7 has them only in its own version of the language.
        drawn = [option for option in drawn if not option.startswith("-cl-std")]
    options = tuple({option.partition("=")[0]: option for option in drawn}.values())
    # Another runtime can settle a mismatch only on whole numbers, and barriers often need that.
    whole = chance(0.7 if WITH_BARRIERS & {*features} else 0.05)
    is_large = chance(0.55 if WITH_BARRIERS & {*features} else 0.12)
    return Plan(
        features,
        options,
        whole,
        largest_group=rng.choice([1024, 1024, 4096]) if is_large else None,
        force=chance(0.7),
        through_llvm=chance(0.3 if "products" in features else 0.03),
        specialised=chance(0.6 if is_large else 0.25),
        watched=chance(0.4),
        in_boxes=chance(0.8 if {"quotients", *WITH_BARRIERS} & {*features} else 0.3),
        layout_seed=seed if chance(0.7) else None,
        tunes_phases=chance(0.6),
    )
