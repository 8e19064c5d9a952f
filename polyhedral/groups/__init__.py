"""The tier that takes any kernel: a leader runs a box of work-items as loops, without isl.

`phases` makes those loops, cut at the kernel's barriers. Before that, `integers` makes the ids'
arithmetic exact, `ranges` finds the tests that can be loops' bounds, `divergence` removes other
tests from around barriers, and `promotion` keeps sums in variables.
"""
