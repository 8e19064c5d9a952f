"""The command for bundles. Each `--for` starts a command line of its own."""

import shlex
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

import polycl
from polycl.commands import arguments as arg

_OF_THE_COMMAND = ("-o", "--output", "--timeout", "--memory")

Level = Annotated[
    int | None, typer.Option("-O", min=0, max=3, help="-O0 only round-trips the source.")
]


class TakesTargets(arg.TakesBuildOptions):
    """Makes all the words that belong to a `--for` its value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        common: list[str] = []
        sections, rest = [common], iter(args)
        for word in rest:
            if word == "--":
                common += (word, *rest)
            elif word == "--for" or word.startswith("--for="):
                sections.append(word.split("=", 1)[1:])
            elif word in _OF_THE_COMMAND:
                common += (word, *islice(rest, 1))
            else:
                is_common = word.startswith((*_OF_THE_COMMAND, "-h", "--help"))
                (common if is_common else sections[-1]).append(word)
        targets = (f"--for={shlex.join(section)}" for section in sections[1:])
        return super().parse_args(ctx, [*targets, *common])


def bundle(
    file: Annotated[Path, arg.path_argument("FILE", "OpenCL C, LLVM IR, or a bundle to rebuild.")],
    *,
    output: Annotated[Path, arg.output_option("The bundle.")],
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "--for",
            metavar="TARGET",
            help="cpu, gpu, a device, spir64, spirv, ptx[:ARCH] or amdgcn[:ARCH]. "
            "The options after it "
            "apply to it alone; ptx and amdgcn also take --library. Default: cpu and gpu.",
        ),
    ] = None,
    level: Level = None,
    llvm_passes: arg.LlvmPasses = "",
    building: arg.Building,
    limiting: arg.Limiting,
) -> None:
    """Put a version for each target, and the source, into one file."""
    common = _keywords(level, llvm_passes, building)
    wanted = [_target(shlex.split(section)) for section in targets or ()]
    made = polycl.bundle(file, output, wanted, limits=limiting.limits, **common)
    for name, result in made.results.items():
        arg.tell([f"{name}: target: {result.target}", *result.warnings, *result.remarks])


def _keywords(level: int | None, llvm_passes: str, building: arg.Building) -> dict[str, Any]:
    building.check(llvm_passes)
    return {"level": level, "llvm_passes": llvm_passes} | building.keywords()


def _target(words: list[str]) -> "polycl.For":
    found, parser = [], typer.Typer(add_completion=False, rich_markup_mode=None)

    def section(
        name: Annotated[str, typer.Argument(metavar="TARGET")],
        *,
        level: Level = None,
        llvm_passes: arg.LlvmPasses = "",
        building: arg.Building,
        libraries: arg.Libraries = None,
    ) -> None:
        own = _keywords(level, llvm_passes, building)
        found.append(polycl.For(name, libraries=libraries or (), **own))

    parser.command(cls=arg.TakesBuildOptions, add_help_option=False)(arg.with_groups(section))
    typer.main.get_command(parser).main(words, "polycl bundle FILE --for", standalone_mode=False)
    return found[0]
