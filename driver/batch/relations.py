"""How the files of a batch bear on each other: which they read, and whose kernels they may call.

Both must be known before the first output is written, of files that will not be compiled too.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from polycl.compiler.files import options_file, real
from polycl.compiler.headers import named_files
from polycl.compiler.results import Linkage
from polycl.compiler.settings import Settings
from polycl.execution import jobs
from polycl.execution.sandbox import Sandbox
from polycl.ir.diagnostics import InputError

_Found = TypeVar("_Found")


@dataclass
class Relations:
    """Reads the `sources` when first it needs to, through `executor` and in `sandbox`.

    `linkages` are those that are known so far.
    """

    sources: Sequence[Path]
    settings: Settings
    executor: Executor
    sandbox: Sandbox
    linkages: dict[Path, Linkage]

    def exported(self, source: Path) -> tuple[tuple[str, str], ...]:
        """For `Settings.exported`. Without the optimiser, it makes no difference."""
        if self.settings.level == 0:
            return ()
        defined = self._all_linkages.get(source, Linkage()).defined
        return tuple((name, self._declarers[name]) for name in defined if name in self._declarers)

    def refuse_to_overwrite(self, output: Path) -> None:
        """Raises `InputError` if `output` exists, and any source reads it."""
        if os.path.isfile(output) and (reader := self._readers.get(real(output))):
            raise InputError.at(None, f"the output, {output}, would overwrite an input of {reader}")

    @cached_property
    def _all_linkages(self) -> dict[Path, Linkage]:
        unknown = [source for source in self.sources if source not in self.linkages]
        self.linkages |= self._ask(jobs.linkage, unknown)
        return self.linkages

    @cached_property
    def _declarers(self) -> dict[str, str]:
        """The first source that declares each function without defining it."""
        last_first = sorted(self._all_linkages.items(), reverse=True)
        return {name: str(source) for source, own in last_first for name in own.declared}

    @cached_property
    def _readers(self) -> dict[Path, Path]:
        """The first source that needs each real path. Both clang and the text are consulted: only
        clang follows an `#include` that a macro names, and only the text shows a skipped one.
        """
        named, found = self._ask(_named_files, self.sources), dict[Path, Path]()
        for source in sorted(self.sources):
            included = map(Path, self._all_linkages.get(source, Linkage()).includes)
            for path in (source, options_file(source), *included, *named.get(source, ())):
                found.setdefault(real(path), source)
        return found

    def _ask(
        self, question: Callable[[jobs.Job], _Found], sources: Sequence[Path]
    ) -> dict[Path, _Found]:
        asked = [source for source in sources if os.path.isfile(source)]
        own = [jobs.Job(str(s), self.settings.for_file(s, leniently=True)) for s in asked]
        answers = self.executor.map(partial(jobs.attempt, question, sandbox=self.sandbox), own)
        return {s: found for s, found in zip(asked, answers, strict=True) if found is not None}


def _named_files(job: jobs.Job) -> set[Path]:
    os.chdir(job.folder)
    return named_files(Path(job.filename), job.settings)
