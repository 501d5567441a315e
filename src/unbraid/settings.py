"""Build frozen dataclasses from JSON or TOML, and refuse what they do not declare."""

import dataclasses
import types
import typing
from typing import Any, TypeVar

T = TypeVar("T")


def parse(kind: type[T], value: object, where: str = "") -> T:
    """Return `value` as a `kind`. Raises ValueError, naming the key, where it is not one."""
    return _parse(kind, value, where)


def require(condition: bool, problem: str) -> None:
    """Raise ValueError unless the condition holds. For the checks in a `__post_init__`."""
    if not condition:
        raise ValueError(problem)


def _parse(kind: Any, value: object, where: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _parse(arguments[0], value, where)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _parse_fields(kind, value, f"{where}." if where else "")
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


def _parse_fields(kind: Any, values: dict[str, object], prefix: str) -> Any:
    hints = typing.get_type_hints(kind)
    for name in values:
        require(name in hints, f"unknown key {prefix}{name}; the keys are {', '.join(hints)}")
    for field in dataclasses.fields(kind):
        optional = not (field.default is field.default_factory is dataclasses.MISSING)
        require(optional or field.name in values, f"{prefix}{field.name} is missing")
    parsed = {name: _parse(hints[name], value, prefix + name) for name, value in values.items()}
    try:
        return kind(**parsed)
    except ValueError as error:
        raise ValueError(f"{prefix}{error}") from None
