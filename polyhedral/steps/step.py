"""What all steps have in common."""

from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields

from polycl.polyhedral.model.handles import LoopId
from polycl.polyhedral.model.model import Model

MAX_SIZE = 1 << 20
"""The most iterations in a tile or a chunk."""


@dataclass(frozen=True)
class Step(ABC):
    """A step's fields are its options. A loop may be given as a plain string."""

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.type is LoopId and type(text := getattr(self, option.name)) is str:
                object.__setattr__(self, option.name, LoopId.parse(text))

    @abstractmethod
    def apply(self, model: Model) -> Model:
        """The transformed model. Raises `Refusal` if the step does not fit or is not legal."""

    def __str__(self) -> str:
        return " ".join([type(self).__name__.lower(), *map(str, astuple(self))])
