"""One source on one device, as polycl's own process works with it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from polycl.building.source import FILENAME, Source, reason_of
from polycl.building.winners import winners_of
from polycl.cache.fingerprints import PROBE, Inputs, digest_of_settings
from polycl.compiler.files import SIGNATURE
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Sandbox
from polycl.hosting.devices import HostDevice, opened
from polycl.ir.diagnostics import InputError
from polycl.runtime.errors import DeviceError
from polycl.runtime.layer import LeftAlone
from polycl.runtime.options import split_options

if TYPE_CHECKING:
    from polycl.execution.jobs import Job
    from polycl.hosting.reading import Signatures
    from polycl.ir.nodes import Var


class HostProgram:
    """The runtime first read it after `started`. `key` covers all that decides its versions, but
    for its headers. `includes` and `headers` are known once it has been read, or from the ledger.
    """

    def __init__(self, source: Source, device: HostDevice, started: int, choices: Settings) -> None:
        self.source, self.device, self.started, self._choices = source, device, started, choices
        self.key = digest_of_settings((choices, source.text, source.options, device))
        self.includes: Sequence[str] = ()
        self.headers: str | None = None
        self._reading: Signatures | str | None = None
        self._lock = threading.Lock()

    @cached_property
    def winners(self) -> dict[str, Sequence[str]]:
        return winners_of(self.source, self.device.description)

    @cached_property
    def job(self) -> Job:
        """Raises `InputError` or `DeviceError`."""
        return self.source.job(self._choices, opened(self.device))

    def job_for(self, kernel: str) -> Job:
        """The output has only this kernel."""
        settings = self.job.settings
        own = replace(settings, kernels=(kernel,), schedules=settings.schedules_of([kernel]))
        return replace(self.job, settings=replace(own, alone=True))

    def fingerprint(self, includes: Sequence[str]) -> str | None:
        """Of the headers' contents, wherever they lie. None if the runtime may have read others."""
        try:
            settings = Settings(options=split_options(self.source.options))
        except InputError:
            return None
        found = Inputs(self.started).of(FILENAME, includes, settings, folder=self.source.folder)
        if found is None or PROBE in self.source.text:
            return None
        return digest_of_settings([*filter(None, found.values())])

    @property
    def is_current(self) -> bool:
        """Whether its headers are still those that the runtime read, as far as they are known."""
        return not self.includes or self.fingerprint(self.includes) == self.headers

    @property
    def is_read(self) -> bool:
        return self._reading is not None

    def read(self, sandbox: Sandbox) -> Signatures | str:
        """The signatures, or why there are none. The first call takes about a second."""
        with self._lock:
            if self._reading is None:
                try:
                    self._reading = self._signatures(sandbox)
                except (InputError, DeviceError, LeftAlone, OSError) as error:
                    self._reading = f"polycl cannot use its source: {reason_of(error)}"
            return self._reading

    def parameters(self, kernel: str, sandbox: Sandbox) -> tuple[Var, ...]:
        """Raises `LeftAlone`."""
        if isinstance(found := self.read(sandbox), str):
            raise LeftAlone(found)
        if kernel not in found.kernels:
            raise LeftAlone("polycl cannot read the kernel's parameters")
        return found.kernels[kernel]

    def _signatures(self, sandbox: Sandbox) -> Signatures:
        from polycl.hosting.reading import read_signatures

        if SIGNATURE in self.source.text:
            raise LeftAlone("it is polycl's own output")
        sandbox.warm_up()  # The compiler loads while the device is being opened.
        found = read_signatures(self.job, sandbox)
        if (headers := self.fingerprint(found.includes)) is None:
            raise LeftAlone(f"a header has changed since it was built, or it uses {PROBE}")
        self.includes, self.headers = found.includes, headers
        return found
