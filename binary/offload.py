"""LLVM's offload binary: images one after another, each with a header and a table of strings.

All numbers are little-endian, and offsets count from the image's own header.
"""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from polycl.binary.errors import Malformed

MAGIC = b"\x10\xff\x10\xad"

_VERSION = 1
_ALIGNMENT = 8
_HEADER = struct.Struct("<4sIQQQ")  # magic, version, size, and the entry's offset and size
# The kind, producer and flags; the strings' offset and count; the data's offset and size.
_ENTRY = struct.Struct("<HHIQQQQ")
_PAIR = struct.Struct("<QQ")  # the offsets of a key and its value
_MOST_STRINGS = 64


class Kind(IntEnum):
    """LLVM has no kind for source."""

    NONE = 0
    OBJECT = 1
    BITCODE = 2
    PTX = 5


@dataclass(frozen=True, slots=True)
class Image:
    """LLVM's tools show the `strings` "triple" and "arch"."""

    kind: int
    strings: Mapping[str, str]
    data: bytes


def write(images: Iterable[Image]) -> bytes:
    return b"".join(map(_packed, images))


def _packed(image: Image) -> bytes:
    table = _HEADER.size + _ENTRY.size
    start = table + len(image.strings) * _PAIR.size
    pairs, texts = bytearray(), bytearray()
    for pair in image.strings.items():
        key, value = (text.encode(errors="surrogateescape") + b"\0" for text in pair)
        pairs += _PAIR.pack(start + len(texts), start + len(texts) + len(key))
        texts += key + value
    strings, data = _padded(bytes(pairs + texts)), _padded(image.data)
    at = table + len(strings)
    header = _HEADER.pack(MAGIC, _VERSION, at + len(data), _HEADER.size, _ENTRY.size)
    entry = _ENTRY.pack(image.kind, 0, 0, table, len(image.strings), at, len(image.data))
    return header + entry + strings + data


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % _ALIGNMENT)


def read(data: bytes) -> tuple[Image, ...]:
    """Raises `Malformed`."""
    images, at = [], 0
    while at < len(data):
        magic, version, size, entry, _ = _HEADER.unpack(_part(data, at, _HEADER.size))
        if magic != MAGIC:
            raise Malformed(f"the bundle is damaged: no image starts at byte {at:,}")
        if version != _VERSION:
            raise Malformed(f"the bundle is damaged, or in version {version} of LLVM's container")
        images.append(_unpacked(_part(data, at, size), entry))
        at += size
    return tuple(images)


def _unpacked(data: bytes, entry: int) -> Image:
    kind, _, _, table, count, at, size = _ENTRY.unpack(_part(data, entry, _ENTRY.size))
    if count > _MOST_STRINGS:
        raise Malformed(f"the bundle is damaged: an image claims to have {count:,} strings")
    pairs = _PAIR.iter_unpack(_part(data, table, count * _PAIR.size))
    strings = {_string(data, key): _string(data, value) for key, value in pairs}
    return Image(kind, strings, _part(data, at, size))


def _part(data: bytes, offset: int, size: int) -> bytes:
    if offset + size > len(data):
        where = f"a part of it ends at byte {offset + size:,} of {len(data):,}"
        raise Malformed(f"the bundle is truncated or damaged: {where}")
    return data[offset : offset + size]


def _string(data: bytes, offset: int) -> str:
    if (end := data.find(0, offset)) < 0:
        raise Malformed("the bundle is damaged: a string lies outside its image")
    return data[offset:end].decode(errors="surrogateescape")
