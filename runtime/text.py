"""Sources and options as a runtime takes them. Bytes that are not UTF-8 pass through."""

import re


def text_of(source: str | bytes) -> str:
    return source if isinstance(source, str) else source.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def source_of(text: str) -> str | bytes:
    """Bytes only where they are not UTF-8, since not every pyopencl takes them."""
    return bytes_of(text) if re.search("[\udc80-\udcff]", text) else text
