"""Operations on integer sets that isl's budgets would not stop."""

from polycl.polyhedral.model import sets
from polycl.polyhedral.model.poly import Poly


def test_a_hull_does_not_resolve_quantifiers():
    """This is what is left of an id's lowest digit, once its three others are eliminated."""
    rest = "r - x - 256a - 65536b"
    top = f"16777216 * floor(({rest} - 1) / 16777216)"
    digits = (
        f"0 <= a, b <= 255 and {rest} >= -16777215"
        f" and {rest} < 16777216v - 16777215 and {top} <= {rest} - 16777215"
        f" and {top} <= {rest} - r + w - 16777217"
    )
    ids = sets.parse(f"0 <= x <= 255 and (x < r or exists (a, b: {digits}))", "xwvr")
    lows, highs = sets.limits(sets.hull(ids), "x")
    assert lows == [Poly()] and Poly.of(255) in highs
