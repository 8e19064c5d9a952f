"""`polycl run`: a program, with its hot kernels optimised."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from polycl.building.source import choices_of
from polycl.compiler.files import AnyPath, require_folder_of, write_text
from polycl.compiler.options import Choices, check_keywords
from polycl.execution.sandbox import Limits, Sandbox
from polycl.hosting import host_caches
from polycl.hosting.director import TRIAL_SECONDS, Director, is_hot
from polycl.hosting.process import INTERRUPTED, run_hosted, warnings_of
from polycl.hosting.profile import HostKernel, SizeClass
from polycl.hosting.summary import KernelProfile, Outcome, Run, SizeProfile

if TYPE_CHECKING:
    from polycl.hosting.replacing import Replacements

_NOT_HOT = f"a kernel is tried after {TRIAL_SECONDS:g} s over all runs, or with --eager"


def run(
    command: Sequence[str],
    *,
    eager: bool = False,
    replace: AnyPath | None = None,
    megabytes: int = 512,
    json: AnyPath | None = None,
    limits: Limits | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **keywords: Unpack[Choices],
) -> Run:
    """Run `command`, and use optimised kernels wherever a trial has shown them right and faster.

    Trials run in the background once a kernel is hot or, if `eager`, at its first launch. Their
    copies may take `megabytes` (MiB). `replace` is a capture whose edited programs stand in for the
    originals. `json` gets the report, and `progress` hears of a wait after the program's end.

    `force` adopts any version that agrees. The other arguments are those of `optimize_tree`. Raises
    `InputError` if the command cannot be started, or a file cannot be read or written.
    """
    check_keywords("run", keywords, Choices)
    if megabytes < 1:
        raise ValueError("a trial needs room for at least 1 MiB")
    choices, sandbox, replacements = choices_of(keywords), Sandbox(limits), None
    if json is not None:
        require_folder_of(Path(json))
    if replace is not None:
        from polycl.hosting.replacing import Replacements

        replacements = Replacements(Path(replace), sandbox)
    caches = host_caches.TURNED_OFF if eager or replacements else host_caches.environment()
    director = Director(choices, sandbox, replacements, eager=eager, most_bytes=megabytes << 20)
    with closing(director):
        ended = run_hosted(command, director, caches)
        if ended.status not in INTERRUPTED and (owed := director.owed()):
            names = ", ".join(dict.fromkeys(kernel.name for kernel in owed.values()))
            progress(f"polycl: finishing the trials of {names}, for later runs; Ctrl-C skips them")
            with suppress(KeyboardInterrupt):
                wait(owed)
    director.save()
    if any(kernel.obstacle == host_caches.UNKNOWN_BINARY for kernel in director.kernels):
        host_caches.start_afresh()
    warnings = [*warnings_of([*ended.faults, *director.faults])]
    warnings += choices.unmatched({kernel.name for kernel in director.kernels}, ())
    warnings += replacements.warnings() if replacements else ()
    kernels = _profiles(director, replacements)
    done = Run(ended.status, kernels, None if kernels else ended.note, tuple(warnings))
    if json is not None:
        write_text(Path(json), done.as_json())
    return done


def _profiles(director: Director, replacements: "Replacements | None") -> tuple[KernelProfile, ...]:
    found: dict[HostKernel, list[SizeProfile]] = {}
    for size in director.sizes:
        if (profile := _profile(size, director, replacements)).launches:
            found.setdefault(size.kernel, []).append(profile)
    total = sum(size.seconds_before for sizes in found.values() for size in sizes)
    kernels = []
    for kernel, sizes in found.items():
        sizes.sort(key=lambda size: -size.seconds_before)
        chief = min(sizes, key=lambda size: list(Outcome).index(size.outcome))
        before = sum(size.seconds_before for size in sizes)
        kernels.append(
            KernelProfile(
                name=kernel.name,
                program=kernel.program.source.identity[:16] if kernel.program else None,
                device=kernel.device.description,
                outcome=chief.outcome,
                reason=chief.reason,
                launches=sum(size.launches for size in sizes),
                optimised_launches=sum(size.optimised_launches for size in sizes),
                seconds=sum(size.seconds for size in sizes),
                seconds_before=before,
                share=before / total if total else 0,
                sizes=tuple(sizes),
            )
        )
    return tuple(sorted(kernels, key=lambda kernel: -kernel.seconds_before))


def _profile(
    size: SizeClass, director: Director, replacements: "Replacements | None"
) -> SizeProfile:
    original, version = size.original, size.version
    used = director.version_used(size) if version.launches else None
    verdict = used or size.record.verdict
    speedup = verdict.speedup if verdict else None
    if replacements and (note := replacements.note_on(size)):
        outcome = Outcome.REPLACED if version.launches else Outcome.LEFT_ALONE
        reason, speedup = note, None
    elif used:
        outcome, reason = Outcome.OPTIMISED, used.reason
    else:
        outcome, reason = _why_original(size)
    both = original + version
    before = original.seconds + version.seconds * (speedup or 1)
    return SizeProfile(
        size.name, outcome, reason, both.launches, version.launches, both.seconds, before, speedup
    )


def _why_original(size: SizeClass) -> tuple[Outcome, str]:
    kernel, verdict = size.kernel, size.record.verdict
    if obstacle := kernel.obstacle or kernel.record.refusal:
        return Outcome.LEFT_ALONE, obstacle
    if verdict and verdict.binary:
        why = "came too late" if verdict.exact else "may differ in its last bits"
        return Outcome.NEXT_RUN, f"a version is {verdict.speedup:.2f}x as fast, but {why}"
    if verdict:
        return Outcome.LEFT_ALONE, verdict.reason
    if is_hot(size):
        return Outcome.PENDING, "it is hot, but the program ended before a trial did"
    return Outcome.COLD, _NOT_HOT
