"""Every reason for leaving a kernel, or a part of it, as it is."""

from enum import Enum

from polycl.ir.diagnostics import Location, Remark


class Reason(Enum):
    """A sentence for the user, in which `{}` stands for the culprit, and what they could change."""

    NOT_CHOSEN = "it was not chosen", "Choose it, and give it no schedule 'unchanged'."
    UNKNOWN_DEVICE = (
        "polycl has no code that is known to run right on {}",
        "Use a GPU, PoCL or Intel's CPU runtime.",
    )
    EXPORTED = (
        "{} declares it, so another file may call it as a function",
        "Move its body into a plain function, and let other files call that.",
    )
    HAND_TILED = (
        "it is written for a GPU already, with barriers or __local memory",
        "Try --coarsen, or give polycl the plain loops instead.",
    )
    REGISTERS = (
        "its points would need too many registers for the largest groups: {}",
        "Use fewer points, or give the kernel a reqd_work_group_size.",
    )
    LOCAL_MEMORY = "its tiles would need too much __local memory: {}", "Use smaller tiles."
    MISFIT = (
        "this GPU could not run it in every launch that it runs the original in: {}",
        "Give the kernel a reqd_work_group_size, or a schedule of your own.",
    )
    BARRIER = (
        "its work-items may not all reach a barrier",
        "Put the barrier under conditions that do not depend on the work-item.",
    )
    COMMUNICATION = (
        "its work-items may talk to each other through {}",
        "Use barriers alone, or move that part to a kernel of its own.",
    )
    ATOMIC_RESULT = (
        "it uses the result of {}, so its work-items may talk to each other",
        "Move that part to a kernel of its own.",
    )
    VOLATILE = "it uses volatile data", "Drop `volatile` from what only one work-item uses."
    UNKNOWN_FUNCTION = "it calls {}, whose effects are not known", "Define it in this file, once."
    RECURSION = "{} calls itself", "Use a loop; OpenCL C does not allow recursion."
    UNSUPPORTED = "it uses {}, which the optimiser cannot follow", "Spell that another way."
    POINTER = (
        "the optimiser cannot tell which buffer a pointer points into",
        "Keep each pointer variable to one buffer and one element type.",
    )
    MIXED_CONTRACTION = (
        "it mixes code with FP_CONTRACT on and off",
        "Use one setting for the kernel and its helpers.",
    )
    NO_WORK_ITEMS = "it never asks which work-item it is", "Spread the work over an NDRange."
    NO_EFFECT = "it writes nothing", "Check that its results are stored."
    TOO_LARGE = "it is too large to analyse: {}", "Split it into smaller kernels."
    NO_GAIN = "no gain is expected: {}", "Try `polycl compare --force` to measure it anyway."
    NOT_AFFINE = (
        "this loop stays as it is, since its trip count is not affine in arguments and counters",
        "Give it an affine bound and step, with no `break` and no test of data around it.",
    )
    NOT_COARSENED = "it cannot be coarsened so: {}", "Choose another dimension, factor or stride."
    BAD_STEP = "the step does not apply: {}", "`polycl explain` lists the loops and statements."
    DEPENDENCE = (
        "it would change the order of {}",
        "If these never overlap, use affine subscripts or `restrict` pointers.",
    )
    REASSOCIATION = "it would reorder the reduction '{}'", "Allow that with --reassociate."
    PRIVATE_MEMORY = (
        "it would need too much private memory for '{}'",
        "Use smaller private arrays, or smaller tiles.",
    )

    def __init__(self, sentence: str, advice: str) -> None:
        self.sentence, self.advice = sentence, advice

    @property
    def identifier(self) -> str:
        return self.name.lower().replace("_", "-")


class Refusal(Exception):
    """Raised where a transformation cannot go on. Nothing has been changed."""

    def __init__(self, reason: Reason, culprit: str = "", at: Location | None = None) -> None:
        super().__init__(reason.sentence.format(culprit))
        self.reason = reason
        self.location = at

    def remark(self, kernel: str, otherwise_at: Location | None) -> Remark:
        where = self.location or otherwise_at
        return Remark(self.reason.identifier, f"left unchanged because {self}", kernel, where)
