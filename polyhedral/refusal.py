"""Every reason for leaving a kernel, or a part of it, as it is."""

from enum import Enum

from polycl.ir.diagnostics import Location, Remark


class Reason(Enum):
    """The value is the sentence for the user; `{}` stands for the culprit."""

    NOT_CHOSEN = "it was not chosen"
    GPU_TARGET = "there are no schedules for GPUs"
    BARRIER = "its work-items meet at a barrier"
    COMMUNICATION = "its work-items may talk to each other through {}"
    ATOMIC_RESULT = "it uses the result of {}, so its work-items may talk to each other"
    VOLATILE = "it uses volatile data"
    LOCAL_MEMORY = "it uses the __local memory '{}', of which each work-group has its own"
    UNKNOWN_FUNCTION = "it calls {}, whose effects are not known"
    RECURSION = "{} calls itself"
    UNSUPPORTED = "it uses {}, which the optimiser cannot follow"
    POINTER = "the optimiser cannot tell which buffer a pointer points into"
    MIXED_CONTRACTION = "it mixes code with FP_CONTRACT on and off"
    NO_WORK_ITEMS = "it never asks which work-item it is"
    NO_EFFECT = "it writes nothing"
    TOO_LARGE = "it is too large to analyse: {}"
    NO_GAIN = "no gain is expected: {}"
    BAD_STEP = "the step does not apply: {}"
    DEPENDENCE = "it would change the order of {}"
    PRIVATE_MEMORY = "it would need too much private memory for '{}'"

    @property
    def identifier(self) -> str:
        return self.name.lower().replace("_", "-")


class Refusal(Exception):
    """Raised where a transformation cannot go on. Nothing has been changed."""

    def __init__(self, reason: Reason, culprit: str = "", at: Location | None = None) -> None:
        super().__init__(reason.value.format(culprit))
        self.reason = reason
        self.location = at

    def remark(self, kernel: str, otherwise_at: Location | None) -> Remark:
        where = self.location or otherwise_at
        return Remark(self.reason.identifier, f"left unchanged because {self}", kernel, where)
