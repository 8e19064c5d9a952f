"""The options that several commands share."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, is_dataclass
from functools import wraps
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from polycl.compiler.coarsening import Coarsening
from polycl.compiler.settings import Settings
from polycl.execution.sandbox import Limits
from polycl.ir.diagnostics import InputError
from polycl.ir.target import Kind
from polycl.runtime.options import TAKING_A_VALUE, spelled, split_options

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Repeating one of these looks as if it added a value, but the parser would keep only the last.
_ONCE_ONLY = ("--launches", "--baseline", "--llvm-passes")


# Paths are not checked here, since the code that reads them reports any fault better.
def path_argument(metavar: str, meaning: str) -> Any:
    return typer.Argument(metavar=metavar, help=meaning, readable=False)


def path_option(name: str, meaning: str, metavar: str = "FILE") -> Any:
    return typer.Option(name, metavar=metavar, help=meaning, readable=False)


def output_option(meaning: str, metavar: str | None = None) -> Any:
    return typer.Option("-o", "--output", metavar=metavar, help=meaning, readable=False)


Format = Literal["ir", "llvm", "bitcode", "spir", "spirv", "ptx", "amdgcn"]
Level = Annotated[int, typer.Option("-O", min=0, max=3, help="-O0 only round-trips the source.")]
Force = Annotated[
    bool, typer.Option("--force", help="Transform wherever it is legal, profitable or not.")
]
DeviceName = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="DEVICE",
        help="An id from 'polycl devices', part of a name, or 'none'. Default: pyopencl's choice.",
    ),
]
TargetKind = Annotated[
    Kind | None, typer.Option("--target", help="The kind of schedule. Default: the device's kind.")
]
Source = Annotated[
    Path, path_argument("FILE", "OpenCL C, LLVM IR or a vendor's binary; - is standard input.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Leave out such files and folders. Repeatable."),
]
LlvmPasses = Annotated[
    str,
    typer.Option(metavar="PASSES", help="Run LLVM's optimiser first: O2, or sroa,instcombine,gvn."),
]
Libraries = Annotated[
    list[Path] | None, path_option("--library", "The vendor's bitcode. Repeatable.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


@dataclass(frozen=True)
class Choices:
    """Which kernels to optimise, and how freely."""

    force: Force = False
    reassociate: Annotated[
        bool, typer.Option("--reassociate", help="Allow floating-point sums to be reordered.")
    ] = False
    kernels: Annotated[
        list[str] | None,
        typer.Option("--kernel", metavar="NAME", help="Optimise only this kernel. Repeatable."),
    ] = None
    skip_kernels: Annotated[
        list[str] | None,
        typer.Option("--skip-kernel", metavar="NAME", help="Leave this kernel alone. Repeatable."),
    ] = None
    schedules: Annotated[
        list[Path] | None,
        path_option("--schedule", "Your own steps, for some kernels. Repeatable."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """Those that were given, as the functions of `polycl` take them."""
        return {name: value for name, value in vars(self).items() if value}


@dataclass(frozen=True)
class Coarsen:
    coarsen: Annotated[
        int | None,
        typer.Option(metavar="FACTOR", help="Merge so many work-items. This changes the launch."),
    ] = None
    coarsen_dimension: Annotated[
        int | None,
        typer.Option(metavar="D", help="Merge along this one. Default: 0; tune tries all."),
    ] = None
    coarsen_stride: Annotated[
        int | None, typer.Option(metavar="S", help="Merge those so far apart. Default: 1.")
    ] = None

    @property
    def variants(self) -> tuple[Coarsening, ...]:
        """The coarsenings that the options leave open. The first has the defaults."""
        if self.coarsen is None:
            if self != Coarsen():
                raise typer.BadParameter("a dimension or a stride needs --coarsen FACTOR")
            return ()
        with as_wrong_usage():
            return Coarsening.variants(self.coarsen, self.coarsen_dimension, self.coarsen_stride)

    @property
    def chosen(self) -> Coarsening | None:
        return next(iter(self.variants), None)


@dataclass(frozen=True, kw_only=True)
class Building:
    """What a source is compiled with, by every command that compiles one."""

    target: TargetKind = None
    options: Annotated[
        list[str] | None,
        typer.Option(
            "--options",
            metavar="STRING",
            help="OpenCL build options. -D, -U, -I, -cl-*, -w and -Werror also work on their own.",
        ),
    ] = None
    preludes: Annotated[
        list[Path] | None, path_option("--prelude", "Text that comes first. Repeatable.")
    ] = None
    params: Annotated[
        list[str] | None,
        typer.Option("--param", metavar="NAME", help="Keep an integer macro symbolic. Repeatable."),
    ] = None
    choices: Choices

    def keywords(self) -> dict[str, Any]:
        """As the functions of `polycl` that read files take them."""
        return {
            "target": self.target,
            "options": words_of(self.options),
            "preludes": self.preludes or (),
            "params": self.params or (),
            **self.choices.keywords(),
        }

    def check(self, passes: str = "") -> None:
        check_usage(words_of(self.options), self.params, passes)


@dataclass(frozen=True, kw_only=True)
class Compiling:
    """The options of opt, explain and emit."""

    device: DeviceName = None
    building: Building
    coarsen: Coarsen
    llvm_passes: LlvmPasses = ""

    def settings(self, level: int = 2) -> Settings:
        """Also announces the target."""
        if self.building.choices.schedules and level == 0:
            raise typer.BadParameter("-O0 only round-trips, so it takes no --schedule")
        if self.coarsen.chosen and level == 0:
            raise typer.BadParameter("-O0 only round-trips, so it takes no --coarsen")
        settings = Settings.of_files(
            level=level,
            device=self.device,
            llvm_passes=self.llvm_passes,
            coarsen=self.coarsen.chosen,
            **self.building.keywords(),
        )
        check_usage((), (), self.llvm_passes)
        tell([f"target: {settings.target}"])
        return settings


@dataclass(frozen=True)
class Limiting:
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", help="The time limit for one file.")
    ] = Limits().seconds
    memory: Annotated[
        int, typer.Option("--memory", metavar="MIB", help="The memory limit for one file.")
    ] = Limits().megabytes

    @property
    def limits(self) -> Limits:
        with as_wrong_usage():
            return Limits(self.timeout, self.memory)


@dataclass(frozen=True)
class Spreading:
    """Which files of a folder to take, and where to work on them."""

    exclude: Exclude = None
    jobs: Annotated[int | None, typer.Option("-j", "--jobs", min=1, help="Tasks at once.")] = None
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
    ] = None

    def workers(self) -> AbstractContextManager["Executor | int | None"]:
        if self.scheduler is None:
            return nullcontext(self.jobs)
        if self.jobs:
            raise typer.BadParameter("the cluster decides how much runs at once: drop --jobs")
        from polycl.execution.executors import cluster

        return cluster(self.scheduler)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the fields of each dataclass among its parameters as options of its own."""

    @wraps(command)
    def spread(**given: Any) -> None:
        _call_with_groups(command, given)

    flat = list(_options(command))
    spread.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    spread.__annotations__ = {p.name: p.annotation for p in flat}
    return spread


def _options(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    for p in inspect.signature(function).parameters.values():
        yield from _options(p.annotation) if _is_group(p) else [p.replace(kind=p.KEYWORD_ONLY)]


def _call_with_groups(function: Callable[..., object], given: dict[str, Any]) -> object:
    arguments = {
        name: _call_with_groups(p.annotation, given) if _is_group(p) else given[name]
        for name, p in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)


class TakesBuildOptions(TyperCommand):
    """Left alone, the parser would read `-cl-opt-disable` as a run of one-letter options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = list(_gather_build_options(args))
        given = Counter(word.partition("=")[0] for word in takewhile("--".__ne__, words))
        for name in (name for name in _ONCE_ONLY if given[name] > 1):
            raise typer.BadParameter(f"{name} can be given only once", ctx)
        return super().parse_args(ctx, words)


def _gather_build_options(args: list[str]) -> Iterator[str]:
    rest = iter(args)
    for word in rest:
        if word == "--":
            yield from (word, *rest)
        elif word == "--options":
            yield f"--options={next(rest, '')}"
        elif word in TAKING_A_VALUE:
            yield f"--options={spelled(word + next(rest, ''))}"
        elif word.startswith((*TAKING_A_VALUE, "-cl-")) or word in ("-w", "-Werror"):
            yield f"--options={spelled(word)}"
        else:
            yield word


@contextmanager
def as_wrong_usage() -> Iterator[None]:
    """A bad option is wrong usage here, where the API calls it bad input or a bad value."""
    try:
        yield
    except InputError as error:
        raise typer.BadParameter(error.diagnostics[0].message) from None
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def words_of(options: list[str] | None) -> tuple[str, ...]:
    with as_wrong_usage():
        return tuple(word for string in options or () for word in split_options(string))


def check_usage(options: tuple[str, ...], params: Collection[str] | None, passes: str = "") -> None:
    with as_wrong_usage():
        Settings(options=options, params=tuple(params or ()), llvm_passes=passes).check()


def tell(messages: Iterable[object]) -> None:
    for message in messages:
        print(message, file=sys.stderr)
