"""Resolves each launch of a file as far as can be done without the kernel's signature.

That is a step of its own because the signature depends on the launch's build options.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polycl.ir.diagnostics import InputError
from polycl.runtime.launchfile.document import Document, Key, Mistake
from polycl.runtime.launchfile.expressions import Sizes
from polycl.runtime.launchfile.schema import Entry, Settings, Tolerance
from polycl.runtime.options import anchored, split_options


@dataclass(frozen=True, slots=True)
class Plan:
    """One launch. `key` is where it stands in `document`; entries come with their own keys."""

    document: Document
    key: Key
    name: str | None
    kernel: tuple[Key, str | None]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...] | None
    sizes: Sizes
    entries: Mapping[str, tuple[Key, Entry]]
    options: tuple[str, ...]
    tolerance: Tolerance
    seed: int
    timed: bool
    idle: bool

    @property
    def files(self) -> list[Path]:
        """The `.npy` files that it reads."""
        return [self.document.beside(e.file) for _, e in self.entries.values() if e.file]

    @property
    def needs_strict_arithmetic(self) -> bool:
        """Whether its data have extremes that options such as `-cl-finite-math-only` rule out."""
        entries = (e for _, outer in self.entries.values() for e in (outer, *outer.fields.values()))
        return any(e.extremes and not e.extremes.are_zeros for e in entries)


def read_plans(document: Document) -> list[Plan]:
    contents = document.contents()
    with document.reporting():
        if not contents.launch:
            return [_plan(document, _Layers(contents, Settings(), ()), None)]
        several = len(contents.launch) > 1
        return [
            _plan(document, _Layers(contents, own, ("launch", i)), str(i + 1) if several else None)
            for i, own in enumerate(contents.launch)
        ]


@dataclass(frozen=True, slots=True)
class _Layers:
    """A launch's `own` settings, which stand at `key`, over the `shared` ones."""

    shared: Settings
    own: Settings
    key: Key

    def merged(self) -> Settings:
        replaced = {field: getattr(self.own, field) for field in self.own.model_fields_set}
        return self.shared.model_copy(update=replaced)

    def key_of(self, field: str) -> Key:
        inherited = field in self.shared.model_fields_set - self.own.model_fields_set
        return (*(() if inherited else self.key), Settings.model_fields[field].alias or field)

    def table(self, field: str) -> dict[str, tuple[Key, Any]]:
        return {
            name: ((*key, field, name), value)
            for key, settings in (((), self.shared), (self.key, self.own))
            for name, value in getattr(settings, field).items()
        }


def _plan(document: Document, layers: _Layers, number: str | None) -> Plan:
    settings = layers.merged()
    sizes = Sizes(layers.table("sizes"))
    for definition in sizes.definitions.values():
        sizes.number(*definition)
    global_size, local_size, offset = _geometry(layers, sizes)
    return Plan(
        document=document,
        key=layers.key,
        name=settings.name or number,
        kernel=(layers.key_of("kernel"), settings.kernel),
        global_size=global_size,
        local_size=local_size or None,
        offset=offset or None,
        sizes=sizes,
        entries=layers.table("args"),
        options=anchored(_options(layers, sizes), document.beside(".")),
        tolerance=settings.tolerance,
        seed=settings.seed,
        timed=settings.time,
        idle=settings.idle,
    )


def _geometry(layers: _Layers, sizes: Sizes) -> list[tuple[int, ...]]:
    """The global size, the local size and the offset."""
    settings, geometry = layers.merged(), []
    if not (dimensions := len(settings.global_size)):
        raise Mistake(layers.key_of("global_size"), "missing; give the global size, as in [1024]")
    for field, least in (("global_size", 1), ("local_size", 1), ("offset", 0)):
        key, expressions = layers.key_of(field), getattr(settings, field)
        if len(expressions) not in (0, dimensions):
            raise Mistake(key, f"has {len(expressions)} values, but 'global' has {dimensions}")
        geometry.append(tuple(sizes.extent(key, e, least) for e in expressions))
    return geometry


def _options(layers: _Layers, sizes: Sizes) -> list[str]:
    try:
        options = split_options(" ".join(layers.merged().options))
    except InputError as error:
        raise Mistake(layers.key_of("options"), error.diagnostics[0].message) from None
    defines = layers.table("defines")
    return [*options, *(f"-D{name}={sizes.integer(*at)}" for name, at in defines.items())]
