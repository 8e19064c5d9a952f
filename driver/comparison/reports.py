"""A comparison as JUnit XML and as a web page. Users' text stays text in both."""

import math
import statistics
from dataclasses import dataclass
from xml.etree import ElementTree

from polycl import __version__
from polycl.comparison.results import Comparison, LaunchResult, Verdict, Version
from polycl.comparison.timing import Timing
from polycl.compiler.report import printable
from polycl.runtime.device import Device


def figures(result: LaunchResult) -> list[str]:
    """A's and B's times, the speed-up, its interval, and both builds' times; "" where unknown."""
    if (timing := result.timing) is None:
        return [""] * 5
    low, high = timing.interval
    times = (f"{statistics.median(seconds) * 1e3:,.3f} ms" for seconds in (timing.a, timing.b))
    builds = " / ".join(f"{build.seconds:.2f}" for build in result.builds)
    return [*times, f"{timing.speedup:.2f}x", f"{low:.2f} to {high:.2f}", f"{builds} s"]


def verdict(result: LaunchResult) -> str:
    if result.slowdown:
        return "SLOWER"
    return (
        result.verdict.upper() if result.complaints else result.verdict + " (known)" * result.known
    )


def details(result: LaunchResult) -> list[str]:
    replay = [f"saved for replay in {result.replay}"] if result.replay else []
    return [*findings(result), *filter(None, [result.slowdown]), *result.notes, *replay]


def findings(result: LaunchResult) -> list[str]:
    """The failures, and what a second runtime makes of them."""
    if opinion := result.second_opinion:
        return [*result.failures, opinion.between(*(version.label for version in result.versions))]
    return [*result.failures]


def slowdowns(comparison: Comparison) -> list[str]:
    """Where B takes longer than A, the worst first."""
    has_files = len({result.file for result in comparison.results}) > 1
    has_devices = len({result.device for result in comparison.results}) > 1
    slower = [(r.timing.speedup, r) for r in comparison.results if r.timing and r.is_slower]
    return [
        f"{comparison.b} takes {1 / speedup:.2f} times as long as {comparison.a} in {result.label}"
        + f" of {result.file}" * has_files
        + f" on {result.device.id}" * has_devices
        for speedup, result in sorted(slower, key=lambda pair: pair[0])
    ]


def summary(comparison: Comparison) -> str:
    """The last line: the totals, and the worst slowdown."""
    match slowdowns(comparison):
        case [only]:
            return f"{totals(comparison)}; SLOWER: {only}"
        case [worst, *others]:
            return f"{totals(comparison)}; SLOWER in {len(others) + 1} launches: at worst, {worst}"
    return totals(comparison)


def totals(comparison: Comparison) -> str:
    counts = [f"{count} {verdict}" for verdict, count in comparison.counts.items()]
    slower = sum(bool(result.slowdown) for result in comparison.results)
    counts += [f"{slower} slower than the baseline"] * bool(slower)
    why = f"; {comparison.objection}" if comparison.objection else ""
    return f"{'passed' if comparison.passed else 'FAILED'}: {', '.join(counts)}{why}"


def as_junit(comparison: Comparison) -> str:
    """A suite for each device, and a case for each launch."""
    root = ElementTree.Element("testsuites", name="polycl compare")
    for device, results in _by_device(comparison).items():
        suite = _element(root, "testsuite", name=str(device))
        properties = _element(suite, "properties")
        _element(properties, "property", name="options", value=" ".join(comparison.options))
        _element(properties, "property", name="reference", value=str(results[0].reference_device))
        for result in results:
            _add_case(suite, result)
    if comparison.objection:
        whole = _element(_element(root, "testsuite", name="run"), "testcase", name="the whole run")
        _element(whole, "failure", message=comparison.objection)
    for group in (root, *root):
        tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        group.attrib |= {key: str(len(list(group.iter(tag)))) for key, tag in tags.items()}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_case(suite: ElementTree.Element, result: LaunchResult) -> None:
    seconds = statistics.median(result.timing.b) if result.timing else 0
    case = _element(
        suite, "testcase", classname=result.file, name=result.label, time=f"{seconds:f}"
    )
    text = "\n".join(details(result))
    if result.complaints:
        tag = "error" if result.verdict is Verdict.ERROR else "failure"
        _element(case, tag, text, type=verdict(result).lower(), message=result.complaints[0])
    elif result.verdict is not Verdict.SAME:
        _element(case, "skipped", text, message=verdict(result))
    elif output := "\n".join(filter(None, ["  ".join(figures(result)).strip(), text])):
        _element(case, "system-out", output)


def _element(
    parent: ElementTree.Element, tag: str, text: str = "", /, **values: str
) -> ElementTree.Element:
    """XML has no way to hold most control characters."""
    element = ElementTree.SubElement(parent, tag, {k: printable(v) for k, v in values.items()})
    element.text = printable(text, keep="\n\t") or None
    return element


def _by_device(comparison: Comparison) -> dict[Device, list[LaunchResult]]:
    found: dict[Device, list[LaunchResult]] = {}
    for result in comparison.results:
        found.setdefault(result.device, []).append(result)
    return found


@dataclass(frozen=True, slots=True)
class _Scale:
    """Places speed-ups from 2 to the power `low` to that of `high`, in per cent."""

    low: int
    high: int

    @classmethod
    def around(cls, timings: list[Timing]) -> "_Scale":
        logs = [0, *(math.log2(timing.speedup) for timing in timings)]
        return cls(math.floor(min(logs) - 0.05), math.ceil(max(logs) + 0.05))

    def __call__(self, speedup: float) -> float:
        fraction = (math.log2(speedup) - self.low) / (self.high - self.low)
        return round(100 * min(max(fraction, 0), 1), 2)

    @property
    def ticks(self) -> list[float]:
        every = 1 + (self.high - self.low) // 12
        return [2.0**power for power in range(self.low, self.high + 1) if power % every == 0]


def as_html(comparison: Comparison) -> str:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("polycl.comparison", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value, keep="\n\t") if type(value) is str else value,
    )
    sources: dict[tuple[str, ...], tuple[int, LaunchResult]] = {}

    def number_of_sources(result: LaunchResult) -> int:
        texts = (result.file, *(version.text for version in result.versions))
        return sources.setdefault(texts, (len(sources), result))[0]

    def lines(version: Version) -> list[str]:
        return version.text.rstrip().split("\n")

    return pages.get_template("page.html").render(
        comparison=comparison,
        by_device=_by_device(comparison),
        scale=_Scale.around([result.timing for result in comparison.results if result.timing]),
        slowdowns=slowdowns(comparison),
        sources=sources,
        version=__version__,
        **{f.__name__: f for f in (figures, verdict, details, totals, number_of_sources, lines)},
    )
