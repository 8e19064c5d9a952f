"""The names that other languages allow for a variable, and OpenCL C does not."""

import re

_KEYWORDS = """auto break case const continue default do else enum extern for goto if inline
    register restrict return signed sizeof static struct switch typedef union unsigned void volatile
    while global local constant private generic kernel read_only write_only read_write uniform pipe
    true false asm typeof complex imaginary quad main vec_step"""
_RESERVED = re.compile(
    rf"{'|'.join(_KEYWORDS.split())}|(bool|u?(char|short|int|long)|half|float|double|quad)\d*"
    r"|\w+_t|(__|_?cl_|as_|atomic_|memory_|CL_|CLK_|FLT_|DBL_|HALF_|FP_|M_)\w*|\w+_(MAX|MIN|BIT)"
    r"|NAN|INFINITY|NULL|MAXFLOAT|HUGE_VALF?|INTTYPE|kernel_exec|\d\w*|"
)


def is_reserved(name: str) -> bool:
    """Whether `name` is a keyword, a type or a macro of some compiler, or no identifier at all."""
    return bool(_RESERVED.fullmatch(name))
