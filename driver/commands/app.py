"""The command line, with every command added to it."""

from typing import Annotated

import typer

import polycl
from polycl.commands import binaries, bundling, capturing, compiling, measuring, offloading, running
from polycl.commands.arguments import TakesBuildOptions, with_groups

app = typer.Typer(
    help="Make existing OpenCL C kernels faster, with no change to the host program.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"polycl {polycl.__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for _command in (
    compiling.opt,
    compiling.explain,
    compiling.emit,
    measuring.compare,
    measuring.tune,
    binaries.inject,
    offloading.offload,
):
    app.command(cls=TakesBuildOptions)(with_groups(_command))
app.command()(with_groups(binaries.extract))
app.command(cls=bundling.TakesTargets)(with_groups(bundling.bundle))
# `cli` hands `run` to its own parser. It stands here to be listed.
app.command("run", help=running.SUMMARY)(lambda: running.run([]))
# Everything from a program's first word on is its own, with or without `--`.
app.command(context_settings={"allow_interspersed_args": False})(with_groups(capturing.capture))
app.command()(measuring.devices)
