"""The steps that schedules are made of. Each checks its shape, then its legality, and returns a new
model. A step names a loop as the source does, and a statement inside it to say which copy is meant.
"""

from polycl.polyhedral.steps.distribute import Distribute
from polycl.polyhedral.steps.loops import Fission, Interchange, Jam, Tile, Vectorise
from polycl.polyhedral.steps.memory import Pack, Promote, Transpose
from polycl.polyhedral.steps.split import Split
from polycl.polyhedral.steps.step import Step

__all__ = [
    "Distribute",
    "Fission",
    "Interchange",
    "Jam",
    "Pack",
    "Promote",
    "Split",
    "Step",
    "Tile",
    "Transpose",
    "Vectorise",
]
