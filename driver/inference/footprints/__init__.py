"""Finds launches under which a kernel is safe to run, and the memory that each one needs.

With numbers for the scalars and the NDRange, subscripts such as `i * n + k` are affine. So launches
are guessed, and each guess is then proved or rejected. In the order of their work:

* `survey` and `places` read the normal form: what is an input, and which values matter;
* `roles` and `groups` guess what the inputs mean, from `outlines` of the kernel's arithmetic;
* `search` tries `recipes`, each of which gives a `trial`, whose NDRange `extents` finds;
* `extremes` chooses the special floats of one more trial;
* `tracer` and `loops` run a trial on `symbols` and `conditions`, with `values`, `arithmetic` and
  `reals`;
* `safety` and `sharing` ask isl, through `solver`, about the `bundles` of that `trace`.
"""

from polycl.inference.footprints.faults import Fault
from polycl.inference.footprints.search import Found, find_launches
from polycl.inference.footprints.trial import Input, Trial

__all__ = ["Fault", "Found", "Input", "Trial", "find_launches"]
