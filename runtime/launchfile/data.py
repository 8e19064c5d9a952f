"""The bytes that an entry stands for: a value that is passed, or what memory starts with."""

import numpy as np

from polycl.runtime.launch import Array
from polycl.runtime.launchfile import fills, stored
from polycl.runtime.launchfile.document import Key, Mistake, suggestion
from polycl.runtime.launchfile.elements import Element, Struct
from polycl.runtime.launchfile.plan import Plan
from polycl.runtime.launchfile.schema import Entry

_FILLING = ("fill", "range", "seed", "extremes")
CONTENTS = (*_FILLING, "file")
"""The keys that say what is in memory."""


class Data:
    """Arrays have one scalar, one vector or the bytes of one struct to a row."""

    def __init__(self, plan: Plan, max_buffer_bytes: int) -> None:
        self._plan, self._sizes, self._max_bytes = plan, plan.sizes, max_buffer_bytes

    def size(self, name: str) -> tuple[Key, Entry] | None:
        """The size called `name`, as the entry of a value."""
        if name not in self._sizes.definitions:
            return None
        key, expression = self._sizes.definitions[name]
        return key, Entry.model_validate({"value": expression})

    def value(self, key: Key, entry: Entry, element: Element | Struct) -> bytes:
        if entry.bytes is not None:
            allow(key, entry, "a value that is given as bytes", "bytes")
            if len(data := bytes.fromhex(entry.bytes)) != element.size:
                raise Mistake((*key, "bytes"), f"has {len(data)}, but its type has {element.size}")
            return data
        if isinstance(element, Element):
            return self._components(key, entry, element).tobytes()
        allow(key, entry, "a struct, which needs { fields = { ... } }", "fields")
        _check_members(key, entry, element)
        record = np.zeros((1, element.size), np.uint8)
        for member in element.members:
            at, own = (*key, "fields", member.name), entry.fields.get(member.name)
            if not (found := (at, own) if own else self.size(member.name)):
                raise Mistake(at, "missing; a struct needs a value for each member")
            member.write(record, self._components(*found, member.element))
        return record.tobytes()

    def contents(self, key: Key, entry: Entry, element: Element | Struct) -> Array:
        _check_members(key, entry, element)
        if entry.file is not None:
            return self._stored(key, entry, entry.file, element)
        if isinstance(element, Struct):
            return self._records(key, entry, element)
        if entry.count is None and isinstance(entry.fill, list) and len(entry.fill) > 1:
            count = -(-len(entry.fill) // (element.rows * element.lanes))
        else:
            count = self.count(key, entry, element)
        return self._filled(key, str(key[-1]), entry, element, count)

    def count(self, key: Key, entry: Entry, element: Element | Struct) -> int:
        key = (*key, "count")
        if entry.count is None:
            raise Mistake(key, "missing; give the number of elements")
        count = self._sizes.extent(key, entry.count, 1)
        self.require_room(key, count * element.size)
        return count

    def require_room(self, key: Key, size: int) -> None:
        if size > self._max_bytes:
            raise Mistake(key, f"needs {size:,} bytes, and the device allows {self._max_bytes:,}")

    def _components(self, key: Key, entry: Entry, element: Element) -> Array:
        allow(key, entry, "an argument that is not a pointer", "value")
        values = fills.listed(key, entry.value or [], element, self._sizes)
        if values.size not in (1, holds := element.rows * element.lanes):
            raise Mistake(key, f"has {values.size} values, but its type holds {holds}")
        return fills.padded(np.resize(values, holds), element)

    def _stored(self, key: Key, entry: Entry, file: str, element: Element | Struct) -> Array:
        _forbid(key, entry, "contents from a file", "fields", *_FILLING)
        at = (*key, "file")
        contents = stored.loaded(at, self._plan.document.beside(file), element, self._max_bytes)
        found = contents.nbytes // element.size
        if entry.count is not None and (wanted := self.count(key, entry, element)) != found:
            raise Mistake(at, f"holds {found:,} elements, but {wanted:,} are wanted")
        return contents

    def _records(self, key: Key, entry: Entry, struct: Struct) -> Array:
        """A member that `fields` leaves out is filled as the entry itself says."""
        records = np.zeros((self.count(key, entry, struct), struct.size), np.uint8)
        for member in struct.members:
            at, own = key, entry
            if member.name in entry.fields:
                at, own = (*key, "fields", member.name), entry.fields[member.name]
                own = own if own.value is None else Entry(fill=own.value)
                allow(at, own, "a member in a buffer", *_FILLING)
            name = f"{key[-1]}.{member.name}"
            member.write(records, self._filled(at, name, own, member.element, len(records)))
        return records

    def _filled(self, key: Key, name: str, entry: Entry, element: Element, count: int) -> Array:
        if entry.fill != "random":
            _forbid(key, entry, "a fill that is not random", "range", "seed", "extremes")
        if element.scalar.is_integer:
            _forbid(key, entry, "integers", "extremes")
        return fills.filled(key, name, entry, element, count, self._sizes, self._plan.seed)


def allow(key: Key, entry: Entry, subject: str, *allowed: str) -> None:
    _forbid(key, entry, subject, *(set(Entry.model_fields) - set(allowed)))


def _forbid(key: Key, entry: Entry, subject: str, *forbidden: str) -> None:
    for field in sorted(entry.model_fields_set.intersection(forbidden)):
        raise Mistake((*key, field), f"does not apply to {subject}")


def _check_members(key: Key, entry: Entry, element: Element | Struct) -> None:
    names = [member.name for member in element.members] if isinstance(element, Struct) else []
    for name in entry.fields:
        if name not in names:
            raise Mistake((*key, "fields", name), f"no such member{suggestion(name, names)}")
