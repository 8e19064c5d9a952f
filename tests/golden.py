"""Compares text with a stored file. `pytest --refresh-goldens` writes the files instead."""

import difflib
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).with_name("goldens")


@dataclass
class Golden:
    refreshes: bool

    def check(self, name, text):
        """`name` is a path below `FOLDER`."""
        path = FOLDER / name
        if self.refreshes:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        lines = (whole.splitlines(keepends=True) for whole in (path.read_text(), text))
        difference = "".join(difflib.unified_diff(*lines, f"goldens/{name}", "found"))
        assert not difference, f"if this is meant, run pytest --refresh-goldens\n{difference}"
