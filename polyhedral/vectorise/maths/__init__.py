"""The builtins of vectorised code. `library` is the place to start.

`algebraic`, `exponential` and `trigonometric` hold polycl's own versions of the common maths
functions. They are written with `values`, and their polynomials come from `series`.
"""

from polycl.polyhedral.vectorise.maths.library import Library

__all__ = ["Library"]
