"""The conversation with the host: one connection for each request, and only built-in data.

A request is the name of one of the host's methods, and its arguments. Before it answers, the host
may have sources built in the program's own context, which it could not open itself.
"""

from __future__ import annotations

import marshal
import socket
from collections.abc import Callable, Sequence
from typing import Any

# Builds a source with some options. Gives its kernels' names, or None if it does not build.
Probe = Callable[[str, Sequence[str]], "list[str] | None"]
# Takes a method's name, its arguments, and perhaps `probe=`, which the method then gets too.
Ask = Callable[..., Any]

_FORMAT = 4  # Every Python since 3.4 reads it.
_LENGTH_BYTES = 8
# A program may have restored SIGPIPE, which would end it if the host has gone.
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)


def ask(path: str, method: str, *arguments: object, probe: Probe | None = None) -> Any:
    """The guest's side."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(None)
        connection.connect(path)
        _send(connection, (method, arguments, probe is not None))
        while True:
            is_answer, message = _receive(connection)
            if is_answer or probe is None:
                return message
            _send(connection, probe(*message))


def answer(connection: socket.socket, host: object) -> None:
    """The host's side."""

    def probe(source: str, options: Sequence[str]) -> Any:
        _send(connection, (False, (source, list(options))))
        return _receive(connection)

    method, arguments, can_probe = _receive(connection)
    named = {"probe": probe} if can_probe else {}
    _send(connection, (True, getattr(host, method)(*arguments, **named)))


def _send(connection: socket.socket, message: Any) -> None:
    data = marshal.dumps(message, _FORMAT)
    connection.sendall(len(data).to_bytes(_LENGTH_BYTES, "little") + data, _NO_SIGNAL)


def _receive(connection: socket.socket) -> Any:
    """The sides alternate, so reading ahead loses nothing. A cut message raises `EOFError`."""
    with connection.makefile("rb") as stream:
        return marshal.loads(stream.read(int.from_bytes(stream.read(_LENGTH_BYTES), "little")))
