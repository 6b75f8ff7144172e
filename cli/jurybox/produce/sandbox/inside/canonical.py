"""Values as JSON text that is the same for equal values and differs for different ones."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LONGEST = 2000
"""Characters of a value that are kept; a longer one becomes a digest."""
_DEEPEST = 40
_ADDRESS_DIGITS = 6
_EXACT_INTEGERS = 2**53


def quoted(text: str) -> str:
    """A JSON string."""
    if text.isascii() and text.isprintable():
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    from _json import encode_basestring_ascii

    return encode_basestring_ascii(text.encode("utf-8", "backslashreplace").decode())


def array(parts: list[str]) -> str:
    """A JSON array of parts that are JSON already."""
    return "[" + ",".join(parts) + "]"


def tagged(tag: str, text: str) -> str:
    """A JSON object whose one key, `$tag`, says what the text stands for."""
    return '{"$' + tag + '":' + text + "}"


def digest(text: str) -> str:
    """What stands for a text too long to keep: its hash and its start."""
    from hashlib import sha256

    return '{"$sha256":"' + sha256(text.encode()).hexdigest()[:32] + '","start":' + quoted(text[:60]) + "}"


def shortened(text: str, longest: int = LONGEST) -> str:
    """The text or, if it is too long, its digest."""
    return text if len(text) <= longest else digest(text)


def without_addresses(text: str) -> str:
    """The text without the memory addresses that `repr` puts in."""
    if " at 0x" not in text:
        return text
    parts = text.split(" at 0x")
    for place, part in enumerate(parts[1:], 1):
        rest = part.lstrip("0123456789abcdefABCDEF")
        if len(part) - len(rest) >= _ADDRESS_DIGITS:
            parts[place] = rest
    return " at 0x".join(parts)


def canonical(value: object, longest: int = LONGEST) -> str:
    """Any value as JSON text, or as a digest if that is longer than `longest`."""
    try:
        writer = _Writer(rounded=False)
        text = writer.write(value)
        if len(text) <= longest and not writer.too_deep:
            return text
        # No tolerance can be applied to a digest later, so its floats are rounded now.
        return digest(_Writer(rounded=True).write(value) if writer.has_floats else text)
    except MemoryError:
        raise
    except Exception as error:
        return tagged("unreadable", quoted(f"{type(value).__name__}: {type(error).__name__}"))


class _Writer:
    def __init__(self, rounded: bool) -> None:
        self.rounded = rounded
        self.has_floats = False
        self.too_deep = False
        self.open: set[int] = set()

    def write(self, value: "Any") -> str:
        if value is None:
            return "null"
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, int):
            return _integer(int.__index__(value))
        if isinstance(value, float):
            return self.real(float.__float__(value))
        if isinstance(value, str):
            return quoted(without_addresses(str.__str__(value)))
        if id(value) in self.open:
            return tagged("cycle", "true")
        self.open.add(id(value))
        self.too_deep |= len(self.open) > _DEEPEST
        text = self.compound(value)
        self.open.remove(id(value))
        return text

    def real(self, value: float) -> str:
        if value - value != 0:
            return tagged("float", quoted(repr(value)))
        if value.is_integer() and abs(value) <= _EXACT_INTEGERS:
            return str(int(value))
        self.has_floats = True
        return f"{value:.9g}" if self.rounded else repr(value)

    def each(self, values: "Any") -> list[str]:
        if set(map(type, values)) == {int} and max(map(abs, values)) <= _EXACT_INTEGERS:
            return list(map(str, values))
        return [self.write(value) for value in values]

    def compound(self, value: "Any") -> str:
        if isinstance(value, list):
            return array(self.each(value))
        if isinstance(value, tuple):
            return tagged("tuple", array(self.each(value)))
        if isinstance(value, (set, frozenset)):
            return tagged("set", array(sorted(self.each(value))))
        if isinstance(value, dict):
            return self.mapping(value)
        if isinstance(value, (bytes, bytearray)):
            return tagged("bytes", quoted(value.hex()))
        if isinstance(value, complex):
            return tagged("complex", array([self.real(value.real), self.real(value.imag)]))
        return self.instance(value)

    def mapping(self, value: "dict[Any, Any]") -> str:
        pairs = sorted((self.write(key), self.write(entry)) for key, entry in value.items())
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return "{" + ",".join(f"{key}:{entry}" for key, entry in pairs) + "}"
        return tagged("dict", array([f"[{key},{entry}]" for key, entry in pairs]))

    def instance(self, value: "Any") -> str:
        kind: Any = type(value)
        package = kind.__module__.partition(".")[0]
        # The printed form of an array or a table leaves out its middle.
        if package == "pandas" and hasattr(value, "to_dict"):
            return tagged("table", self.write(value.to_dict("split") if value.ndim == 2 else list(value.items())))
        if hasattr(kind, "tolist") and type(plain := value.tolist()) is not kind:
            return self.write(plain)
        if hasattr(kind, "__next__"):
            return tagged("iterator", "null")
        if kind is range or kind.__name__ in ("deque", "dict_keys", "dict_values", "dict_items"):
            return tagged(kind.__name__, quoted(repr(value)) if kind is range else array(self.each(value)))
        if object.__repr__ is kind.__repr__ or hasattr(kind, "__dataclass_fields__"):
            slots = [name for base in kind.__mro__ for name in getattr(base, "__slots__", ()) if name[:2] != "__"]
            fields = {**getattr(value, "__dict__", {}), **{name: getattr(value, name, None) for name in slots}}
            return tagged("object", array([quoted(kind.__name__), self.mapping(fields)]))
        return tagged("repr", quoted(without_addresses(repr(value))))


def _integer(value: int) -> str:
    """Readers of JSON round large numbers. Hexadecimal has no limit on its digits, which decimal has."""
    if abs(value) <= _EXACT_INTEGERS:
        return str(value)
    return tagged("int", quoted(str(value) if value.bit_length() <= 2000 else hex(value)))
