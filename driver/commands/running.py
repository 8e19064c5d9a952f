"""`polycl run`. It has a parser of its own, since loading typer would double what it costs."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial

import polycl
from polycl.execution.sandbox import Limits

SUMMARY = "Run any OpenCL program with its hot kernels optimised."


def _parser() -> argparse.ArgumentParser:
    usage, limits = "%(prog)s [OPTIONS] -- COMMAND", Limits()
    parser = argparse.ArgumentParser("polycl run", usage, SUMMARY, allow_abbrev=False)
    add = parser.add_argument
    flag, repeatable = partial(add, action="store_true"), partial(add, action="append", default=[])
    add("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="A program: ./app input")
    flag("--eager", help="Wait for each kernel's trial at its first launch.")
    flag("--force", help="Adopt a version that agrees, even if it is not faster.")
    flag("--reassociate", help="Allow floating-point sums to be reordered.")
    repeatable("--kernel", dest="kernels", metavar="NAME", help="Optimise only such kernels.")
    repeatable("--skip-kernel", dest="skip_kernels", metavar="NAME", help="Leave such ones alone.")
    repeatable("--schedule", dest="schedules", metavar="FILE", help="Your own steps.")
    add("--replace", metavar="DIR", help="Use the edited programs of this capture.")
    add("--json", metavar="FILE", help="Save the whole profile as JSON.")
    for name, metavar, kind, default, what in (
        ("--size", "MIB", int, 512, "the copies that trials need"),
        ("--timeout", "SECONDS", float, limits.seconds, "one file's time"),
        ("--memory", "MIB", int, limits.megabytes, "one file's memory"),
    ):
        meaning = f"The limit for {what}. Default: {default}."
        add(name, metavar=metavar, type=kind, default=default, help=meaning)
    return parser


def run(words: Sequence[str]) -> int:
    """Everything from a program's first word on is its own, with or without `--`."""
    parser = _parser()
    given = vars(parser.parse_args(words))
    command, megabytes = given.pop("command"), given.pop("size")
    if not (command := command[command[:1] == ["--"] :]):
        parser.error("give a COMMAND to run")
    if megabytes < 1:
        parser.error("--size must be at least 1")
    try:
        limits = Limits(given.pop("timeout"), given.pop("memory"))
    except ValueError as error:
        parser.error(str(error))
    tell = partial(print, file=sys.stderr)
    done = polycl.run(command, megabytes=megabytes, limits=limits, progress=tell, **given)
    tell(done)
    return done.status
