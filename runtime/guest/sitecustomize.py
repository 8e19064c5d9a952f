"""Python runs this at start-up, through a link in a folder on PYTHONPATH.

It imports nothing until the program imports pyopencl.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_PACKAGE = "_polycl_guest"


class _Watcher:
    """Lets the other finders find pyopencl, and patches it once it has loaded."""

    def __init__(self, socket: str) -> None:
        self._socket = socket
        self._folder = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "pyopencl":
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    self.patch()

            spec.loader.exec_module = execute_and_patch
        return spec  # type: ignore[no-any-return]

    def patch(self) -> None:
        from importlib import import_module, machinery, util

        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        spec = machinery.ModuleSpec(_PACKAGE, None)
        spec.submodule_search_locations = [self._folder]
        sys.modules[_PACKAGE] = util.module_from_spec(spec)
        try:
            # The socket is named after the module that talks over it.
            guest = import_module(f"{_PACKAGE}.{os.path.basename(self._socket)}")  # noqa: PTH119
            guest.install(self._socket)
        except Exception as error:
            print(f"polycl: warning: this pyopencl is left as it is: {error}", file=sys.stderr)


def _run_hidden() -> None:
    """Leave the path as the program would have had it, and run the module that this one hides."""
    folder, this = os.path.dirname(__file__), sys.modules.pop(__name__)  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def _start() -> None:
    if socket := os.environ.get("POLYCL_HOST"):
        watcher = _Watcher(socket)
        sys.meta_path.insert(0, watcher)
        if "pyopencl" in sys.modules:
            watcher.patch()
    _run_hidden()


if __name__ == "sitecustomize":
    _start()
