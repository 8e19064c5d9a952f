"""What the summaries of `run` and `capture` share."""

NOTHING_BUILT = (
    "polycl: the command built no program with PyOpenCL. polycl reaches Python through PYTHONPATH,"
    " so it sees nothing under -E, -I or -S, or where that variable is replaced."
)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
