"""A function's parameters as JSON Schema, and the check of a guest's arguments against that."""

from __future__ import annotations

import functools
import inspect
from collections import abc
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

Schema = dict[str, Any]

_TYPES: dict[Any, str] = {
    NoneType: "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    abc.Sequence: "array",
    dict: "object",
    abc.Mapping: "object",
}


def bound_names(function: object) -> set[str]:
    """Name what functools.partial has fixed, such as a user's id. A keyword would replace it."""
    return set(function.keywords) if isinstance(function, functools.partial) else set()


def unbound(function: Any) -> Any:
    """Return the function behind a functools.partial."""
    return function.func if isinstance(function, functools.partial) else function


def describe(function: abc.Callable[..., object]) -> Schema:
    """Describe the keywords that the code may pass to a function."""
    scope = getattr(inspect.unwrap(unbound(function)), "__globals__", {})
    schema: Schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    for name, parameter in inspect.signature(function).parameters.items():
        expected = _of(_evaluated(parameter.annotation, scope))
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = expected
        elif parameter.kind is parameter.POSITIONAL_ONLY and parameter.default is parameter.empty:
            raise TypeError(f"a tool is called with keywords, but its parameter {name} takes none")
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            if name not in bound_names(function):
                schema["properties"][name] = expected
            if parameter.default is parameter.empty:
                schema["required"].append(name)
    return schema


def _evaluated(annotation: object, scope: dict[str, Any]) -> object:
    """Evaluate one annotation. get_type_hints would lose them all to one that only a type checker sees."""
    try:
        return eval(annotation, scope) if isinstance(annotation, str) else annotation
    except (NameError, SyntaxError):
        return Any


def _of(annotation: Any) -> Schema:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return _of(arguments[0])
    if origin in (Union, UnionType):
        return {"anyOf": [_of(option) for option in arguments]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin not in _TYPES:
        return {}
    schema: Schema = {"type": _TYPES[origin]}
    if arguments:
        schema["items" if schema["type"] == "array" else "additionalProperties"] = _of(arguments[-1])
    return schema


def check(value: object, schema: Schema, name: str = "the argument") -> None:
    """Raise a TypeError unless a JSON value fits a schema that `describe` made."""
    if not _fits_one(value, schema):
        raise TypeError(f"{name} must be {_expected(schema)}, not {value!r:.60}")
    if isinstance(value, list) and "items" in schema:
        for item in value:
            check(item, schema["items"], f"each item of {name}")
    if isinstance(value, dict):
        for key, item in value.items():
            expected = schema.get("properties", {}).get(key, schema.get("additionalProperties", {}))
            if expected is False:
                raise TypeError(f"there is no parameter {key!r:.60}")
            check(item, expected, key)


def _fits_one(value: object, schema: Schema) -> bool:
    if "anyOf" in schema:
        for option in schema["anyOf"]:
            try:
                check(value, option)
            except TypeError:
                continue
            return True
        return False
    if "enum" in schema:
        return any(type(value) is type(option) and value == option for option in schema["enum"])
    found = _TYPES.get(type(value))
    return schema.get("type", found) in (found, "number" if found == "integer" else found)


def _expected(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_expected, schema["anyOf"]))
    if schema.get("items"):
        return f"array of {_expected(schema['items'])}"
    return " or ".join(map(repr, schema["enum"])) if "enum" in schema else str(schema["type"])
