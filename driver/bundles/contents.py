"""A bundle's versions, and the images of LLVM's container that hold them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from polycl import __version__
from polycl.binary import offload
from polycl.binary.errors import Malformed, blaming
from polycl.bundles.recipes import Format, Recipe
from polycl.bundles.sources import Sources, plain_name
from polycl.compiler import files
from polycl.compiler.schedules import as_toml
from polycl.runtime.options import join_options

FORMAT_VERSION = 1
NEUTRAL = "neutral"

_KINDS = {
    "bitcode": offload.Kind.BITCODE,
    "ptx": offload.Kind.PTX,
    "amdgcn": offload.Kind.OBJECT,
    "spirv": offload.Kind.OBJECT,
}
_SUFFIXES: dict[Format, str] = {
    "opencl": ".cl",
    "bitcode": ".bc",
    "ptx": ".ptx",
    "amdgcn": ".o",
    "spirv": ".spv",
}
_RECIPE, _SOURCES = TypeAdapter(Recipe), TypeAdapter(Sources)


@dataclass(frozen=True, slots=True)
class Version:
    """One module: the `data` that `recipe` made of `sources`. The neutral form's is the source.

    `release` is the polycl that made it.
    """

    name: str
    recipe: Recipe
    sources: Sources
    data: bytes = b""
    triple: str = ""
    arch: str = ""
    data_layout: str = ""
    pipeline: str = ""
    release: str = __version__


def write(versions: Sequence[Version]) -> bytes:
    """The neutral form comes first."""
    return offload.write(_image(versions, number) for number in range(len(versions)))


def _image(versions: Sequence[Version], number: int) -> offload.Image:
    version = versions[number]
    strings = {
        "triple": version.triple,
        "arch": version.arch,
        "polycl.format": str(FORMAT_VERSION),
        "polycl.release": version.release,
        "polycl.image": f"{number + 1}/{len(versions)}",
        "polycl.name": version.name,
        "polycl.data-layout": version.data_layout,
        "polycl.pipeline": version.pipeline,
        "polycl.recipe": json.dumps(asdict(version.recipe)),
    }
    if number == 0:
        strings["polycl.sources"] = json.dumps(asdict(replace(version.sources, text="")))
    elif version.sources != versions[0].sources:
        strings["polycl.sources"] = json.dumps(asdict(version.sources))
    kind = _KINDS.get(version.recipe.format, offload.Kind.NONE)
    image = offload.Image(kind, strings, version.data)
    return replace(image, strings=strings | {"polycl.sha256": _checksum(image)})


def _checksum(image: offload.Image) -> str:
    pairs = sorted(pair for pair in image.strings.items() if pair[0] != "polycl.sha256")
    text = "".join(f"{key}\0{value}\0" for key, value in pairs)
    return hashlib.sha256(text.encode(errors="surrogateescape") + image.data).hexdigest()


def read(data: bytes, filename: str) -> tuple[Version, ...]:
    """The neutral form, and then the others. Raises `InputError`."""
    with blaming(filename):
        if not data.startswith(offload.MAGIC):
            raise Malformed("this is not a bundle")
        images = offload.read(data)
        if not any(key.startswith("polycl.") for image in images for key in image.strings):
            raise Malformed("this is an offload binary of LLVM's, but no bundle of polycl's")
        for number, image in enumerate(images, 1):
            _check(image, number, len(images))
        try:
            neutral = _version(images[0], None)
            return (neutral, *(_version(image, neutral) for image in images[1:]))
        except (KeyError, ValueError, RecursionError):
            raise Malformed("the bundle is damaged: its records cannot be read") from None


def _check(image: offload.Image, number: int, count: int) -> None:
    format = image.strings.get("polycl.format", "")
    if format.isdecimal() and len(format) < 10 and int(format) > FORMAT_VERSION:
        known = f"polycl {__version__} reads up to {FORMAT_VERSION}: upgrade polycl"
        raise Malformed(f"the bundle's format is version {format}, and {known}")
    if image.strings.get("polycl.sha256") != _checksum(image):
        raise Malformed(f"the bundle is damaged: image {number} does not match its checksum")
    if (place := image.strings.get("polycl.image")) != f"{number}/{count}":
        found = f"image {number} of {count} is marked {place!r}"
        raise Malformed(f"the bundle is truncated or damaged: {found}")


def _version(image: offload.Image, neutral: Version | None) -> Version:
    strings = image.strings
    recipe: Recipe = _record(_RECIPE, strings["polycl.recipe"])
    is_first, name = neutral is None, strings["polycl.name"]
    if {recipe.format == "neutral", recipe.target is None} != {is_first}:
        raise ValueError("only the first image is neutral")
    if neutral is None:
        text = image.data.decode(errors="surrogateescape")
        sources = replace(_record(_SOURCES, strings["polycl.sources"]), text=text)
    elif "polycl.sources" in strings:
        sources = _record(_SOURCES, strings["polycl.sources"])
    else:
        sources = neutral.sources
    keys = ("triple", "arch", "polycl.data-layout", "polycl.pipeline", "polycl.release")
    return Version(name, recipe, sources, image.data, *(strings[key] for key in keys))


def _record(adapter: TypeAdapter[Any], text: str) -> Any:
    """pydantic's own parser refuses the escapes of bytes that are not UTF-8."""
    return adapter.validate_python(json.loads(text))


def as_files(versions: Sequence[Version]) -> dict[Path, bytes]:
    """A file for each version, and a folder for the neutral form."""
    neutral, *others = versions
    texts = {Path(NEUTRAL, name): text for name, text in neutral.sources.files}
    if options := join_options(neutral.recipe.options):
        texts[files.options_file(Path(NEUTRAL, neutral.sources.name))] = f"{options}\n"
    for version in (version for version in versions if version.recipe.schedules):
        texts[Path(f"{plain_name(version.name)}.schedule.toml")] = as_toml(version.recipe.schedules)
    modules = {Path(plain_name(v.name) + _SUFFIXES[v.recipe.format]): v.data for v in others}
    return modules | {path: text.encode(errors="surrogateescape") for path, text in texts.items()}
