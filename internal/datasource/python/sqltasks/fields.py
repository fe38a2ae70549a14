"""What the server says of tables and columns. Its types field and exposure explain each key."""

from typing import NotRequired, TypedDict


class Field(TypedDict):
    name: str
    kind: str
    scale: NotRequired[int]
    single: NotRequired[bool]
    unsigned: NotRequired[bool]
    element: NotRequired[str]
    labels: NotRequired[list[str]]
    ranked: NotRequired[bool]
    fold: NotRequired[str]
    letters: NotRequired[str]
    locale: NotRequired[str]
    pad: NotRequired[bool]


class Table(TypedDict):
    schema: str
    name: str
    qualified: bool
    fields: list[Field]
    input: NotRequired[str]
    parquet: NotRequired[bool]
    copied: NotRequired[list[str]]
    failure: NotRequired[str]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def enum_type(field: Field) -> str:
    return f"ENUM({', '.join(map(literal, field['labels']))})"
