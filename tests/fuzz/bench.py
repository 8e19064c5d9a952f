"""A device, with the child processes that run kernels on it and on a second runtime."""

import os
from contextlib import ExitStack
from functools import cached_property
from unittest.mock import patch

from differential import run_on
from polycl.runtime.discovery import devices
from polycl.runtime.errors import BuildError
from polycl.runtime.runner import Runner
from polycl.runtime.target import target_of

_SECONDS = 60


class Bench(ExitStack):
    """Children start when they are first needed."""

    def __init__(self, device):
        super().__init__()
        self.device, self._runners, self._targets, self._accepted = device, {}, {}, {}

    def accepts(self, option):
        """A runtime may lack some versions of the language."""
        if option.startswith("-cl-std") and option not in self._accepted:
            try:
                self.run("__kernel void k(void) {}", {"global_size": [1]}, [option])
                self._accepted[option] = True
            except BuildError:
                self._accepted[option] = False
        return self._accepted.get(option, True)

    def target(self, options=()):
        standards = tuple(option for option in options if option.startswith("-cl-std"))
        if standards not in self._targets:
            self._targets[standards] = target_of(self.device, standards)
        return self._targets[standards]

    @cached_property
    def second(self):
        """A CPU device of another vendor's runtime, if there is one."""
        others = (d for d in devices() if d.platform != self.device.platform and d.kind == "cpu")
        return next(others, None)

    def run(self, source, launch, options, *, device=None, specialised=False):
        """Unless `specialised`, PoCL compiles a kernel once for launches of all shapes."""
        device = device or self.device
        specialised &= device.platform == "Portable Computing Language"
        if (key := (device.id, specialised)) not in self._runners:
            self._runners[key] = self.enter_context(Runner(device, timeout=_SECONDS))
        with patch.dict(os.environ, POCL_WORK_GROUP_SPECIALIZATION=str(int(specialised))):
            return run_on(self._runners[key], source, "k", options=options, **launch)
