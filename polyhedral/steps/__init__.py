"""The steps that schedules are made of.

Each checks its shape, then its legality, and returns a new model. A step has the handle of a loop,
and that of a statement inside it to say which copy of the loop is meant.
"""

from dataclasses import fields

from polycl.polyhedral.steps.distribute import Distribute
from polycl.polyhedral.steps.groups import Spread, Stage
from polycl.polyhedral.steps.images import Fetch
from polycl.polyhedral.steps.loops import Fission, Interchange, Jam, Tile, Vectorise
from polycl.polyhedral.steps.memory import Pack, Promote, Transpose
from polycl.polyhedral.steps.recurrences import Carry
from polycl.polyhedral.steps.reductions import Reassociate
from polycl.polyhedral.steps.reshape import Fuse, Skew
from polycl.polyhedral.steps.split import Split
from polycl.polyhedral.steps.step import Step

__all__ = [
    "Carry",
    "Distribute",
    "Fetch",
    "Fission",
    "Fuse",
    "Interchange",
    "Jam",
    "Pack",
    "Promote",
    "Reassociate",
    "Skew",
    "Split",
    "Spread",
    "Stage",
    "Step",
    "Tile",
    "Transpose",
    "Vectorise",
    "parse_step",
]


def parse_step(text: str) -> Step:
    """The step that `str` prints as `text`. Raises `ValueError`, with a message for the user."""
    kinds = {kind.__name__.lower(): kind for kind in Step.__subclasses__()}
    verb, *words = text.split() or [""]
    if verb not in kinds:
        raise ValueError(f"there is no step '{verb}'; there are {', '.join(sorted(kinds))}")
    options = fields(kinds[verb])
    usage = " ".join([verb, *(option.name.upper() for option in options)])
    try:
        values = [int(w) if o.type is int else w for o, w in zip(options, words, strict=True)]
    except ValueError:
        raise ValueError(f"'{text}' is not of the form '{usage}'") from None
    return kinds[verb](*values)
