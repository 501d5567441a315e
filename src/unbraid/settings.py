"""Build frozen dataclasses from JSON or TOML, and refuse what they do not declare."""

import dataclasses
import types
import typing
from typing import Any, TypeVar

T = TypeVar("T")


def parse(kind: type[T], value: object) -> T:
    """Return `value` as a `kind`. Raises ValueError, naming the key, where it is not one.

    A nested table overrides only the keys that it has: the rest come from the field's default.
    """
    return _parse(kind, value, "")


def require(condition: bool, problem: str) -> None:
    """Raise ValueError unless the condition holds. For the checks in a `__post_init__`."""
    if not condition:
        raise ValueError(problem)


def require_choice(name: str, value: str, *choices: str) -> None:
    require(value in choices, f"{name} must be {' or '.join(choices)}, not {value!r}")


def _parse(kind: Any, value: object, where: str, base: object = None) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _parse(arguments[0], value, where, base)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _parse_fields(kind, value, f"{where}." if where else "", base)
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(_parse(arguments[0], item, f"{where}[{n}]") for n, item in enumerate(value))
    if origin is dict and isinstance(value, dict):
        return {key: _parse(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is kind:
        return value
    wanted = "table" if dataclasses.is_dataclass(kind) else (origin or kind).__name__
    raise ValueError(f"{where or 'the file'} must be of type {wanted}, not {value!r:.40}")


def _parse_fields(kind: Any, values: dict[str, object], prefix: str, base: Any) -> Any:
    hints = typing.get_type_hints(kind)
    for name in values:
        require(name in hints, f"unknown key {prefix}{name}; the keys are {', '.join(hints)}")
    parsed = {}
    for field in dataclasses.fields(kind):
        name = field.name
        if name in values:
            default = getattr(base, name, field.default)
            parsed[name] = _parse(hints[name], values[name], prefix + name, default)
        elif field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"{prefix}{name} is missing")
    try:
        return dataclasses.replace(base, **parsed) if isinstance(base, kind) else kind(**parsed)
    except ValueError as error:
        raise ValueError(f"{prefix}{error}") from None
