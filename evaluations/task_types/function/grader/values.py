"""Carrying a function's answer out of its process as plain data, comparing it and showing it."""

from __future__ import annotations

import io
import pickle
import reprlib
import sys

ABSOLUTE_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 1e-5
SHOWN_CHARACTERS = 1000


class Foreign:
    """An object of no built-in data type. Only its class name and its repr leave its process."""

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Foreign) and (self.kind, self.text) == (other.kind, other.text)

    def __hash__(self) -> int:
        return hash((self.kind, self.text))

    def __repr__(self) -> str:
        return self.text


class NotPlain(Exception):
    pass


class PlainPickler(pickle.Pickler):
    """Runs at C speed, and gives up at the first object that is not exactly a built-in type."""

    def reducer_override(self, obj: object) -> object:
        raise NotPlain


class TaggingPickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> tuple | None:
        if isinstance(obj, Foreign):
            return ("foreign", obj.kind, obj.text)
        if isinstance(obj, complex):
            return ("complex", obj.real, obj.imag)
        if type(obj).__name__ == "Fraction":
            return ("fraction", *obj.as_integer_ratio())  # type: ignore[attr-defined]
        return None


class DataUnpickler(pickle.Unpickler):
    """Builds data and nothing else: no name in the bytes is ever looked up, so no code runs."""

    def find_class(self, module: str, name: str) -> object:
        raise pickle.UnpicklingError(f"{module}.{name} is not data")

    def persistent_load(self, pid: tuple) -> object:
        tag, first, second = pid
        if tag == "complex":
            return complex(first, second)
        if tag == "fraction":
            from fractions import Fraction

            return Fraction(first, second)
        return Foreign(str(first), str(second))


def plain(value: object) -> object:
    """The value with every subclass cut down to its built-in base, which drops any `__eq__` of its own."""
    kind = type(value)
    if value is None or kind is bool:
        return value
    for base, strip in ((int, int.__int__), (float, float.__float__), (str, str.__str__)):
        if issubclass(kind, base):
            return strip(value)  # type: ignore[arg-type]
    for container in (list, tuple, set, frozenset):
        if issubclass(kind, container):
            return container(map(plain, container.__iter__(value)))  # type: ignore[arg-type]
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (bytes, bytearray)):
        return bytes(value)
    if isinstance(value, complex):
        return complex(value)
    return _plain_library_value(value)


def _plain_library_value(value: object) -> object:
    from decimal import Decimal
    from fractions import Fraction

    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray) and value.dtype.kind == "f" and value.ndim <= 1:
        return value.tolist()
    # These equal a built-in number without being of its type, and so does a Fraction.
    if numpy and isinstance(value, (numpy.integer, numpy.bool_)):
        return Fraction(int(value))
    if isinstance(value, Fraction) or (isinstance(value, Decimal) and value.is_finite()):
        return Fraction(value)
    return Foreign(type(value).__qualname__, repr(value))


def _pickled(pickler_class: type[pickle.Pickler], value: object) -> bytes:
    stream = io.BytesIO()
    pickler = pickler_class(stream, protocol=4)
    pickler.fast = True  # With no memo, the bytes do not depend on which equal objects are shared.
    pickler.dump(value)
    return stream.getvalue()


def encode(value: object) -> bytes:
    """Equal bytes mean equal values. Equal values, such as dicts in another order, may differ in bytes."""
    try:
        return _pickled(PlainPickler, value)
    except NotPlain:
        return _pickled(TaggingPickler, plain(value))


def decode(data: bytes) -> object:
    return DataUnpickler(io.BytesIO(data)).load()


def _close(expected: float, actual: float) -> bool:
    if expected == actual or (expected != expected and actual != actual):
        return True
    return abs(expected - actual) <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(actual) < float("inf")


def difference(expected: object, actual: object) -> tuple[str, object, object] | None:
    """Where two decoded values first differ, as a path such as "[2]['a']" and both parts; else None."""
    here = ("", expected, actual)
    if type(expected) is not type(actual):
        return here
    if isinstance(expected, float) and isinstance(actual, float):
        return None if _close(expected, actual) else here
    if isinstance(expected, (list, tuple)) and isinstance(actual, (list, tuple)):
        if len(expected) != len(actual):
            return here
        parts = ((index, item, actual[index]) for index, item in enumerate(expected))
    elif isinstance(expected, dict) and isinstance(actual, dict):
        if expected.keys() != actual.keys():
            return here
        parts = ((key, item, actual[key]) for key, item in expected.items())
    else:
        return None if expected == actual else here
    for key, expected_part, actual_part in parts:
        found = difference(expected_part, actual_part)
        if found:
            return (f"[{show(key)}]{found[0]}", found[1], found[2])
    return None


class ShortRepr(reprlib.Repr):
    """Bounded in time as well as in length, whatever a sample returned."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdict = 60
        self.maxstring = self.maxlong = self.maxother = SHOWN_CHARACTERS // 2
        self.items_left = 400

    def repr1(self, x: object, level: int) -> str:
        self.items_left -= 1
        if isinstance(x, int) and x.bit_length() > 20_000:
            return f"<an integer of {x.bit_length()} bits>"
        return super().repr1(x, level) if self.items_left > 0 else "..."


def shorten(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "..."


def show(value: object) -> str:
    return shorten(ShortRepr().repr(value))
