"""Adjusts a query where no type of DuckDB's would give a column the meaning that it has in its source.

| In the source | DuckDB | So |
| A PostgreSQL enum is compared with 'low' by rank | as text | the constant is cast |
| A MySQL enum is compared as text, but sorted by rank | one way for both | ORDER BY gains a key |
| A 4-byte float is compared with 0.1 as a double | as a float | the constant is cast |
| A server's decimal is compared with all of '9.995' | rounds it | the quotes are dropped |
| Spaces at the end of a text may not count | they count | the constant is trimmed |

Columns are found by name, without binding. No change here can reach other data.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from sqltasks import duck
from sqltasks.fields import Field, Table, enum_type, literal

Node = dict[str, Any]

_QUOTED_FRACTION = re.compile(r"'-?\d*\.(\d+)'")
_KEEP_TYPE = {"min", "max", "any_value", "first", "last", "greatest", "least", "ifnull", "nullif"}
# To these, trailing spaces count in every source.
_SEE_SPACES = {
    *(
        "length",
        "len",
        "char_length",
        "strlen",
        "concat",
        "concat_ws",
        "||",
        "replace",
        "right",
        "hex",
        "md5",
    ),
    *("~~", "!~~", "~~*", "!~~*", "like_escape", "ends_with", "suffix", "contains", "regexp_matches"),
}


def nodes(tree: object) -> Iterator[Node]:
    """Yield every object in a tree of JSON, parents first."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)


class Query:
    """A model's SQL, as it is to be run."""

    def __init__(self, database: duck.Database, params: dict[str, Any]) -> None:
        self.sql: str = params["sql"]
        self._database, self._source = database, params["source"]
        self._tables: list[Table] = params["tables"]
        self._compared: set[str] | None = None
        traits = {"labels", "single", "pad", "letters"}
        fields = [field for table in self._tables for field in table["fields"]]
        if not any(traits.intersection(field) or self._would_round(field, self.sql) for field in fields):
            return
        tree = self._parse(self.sql)
        if tree["error"]:  # a PIVOT, or a mistake that running it will explain
            return
        self._compared = _compared(tree["statements"][0]["node"])
        before = json.dumps(tree)
        self._adjust(tree)
        if (after := json.dumps(tree)) != before:
            self.sql = database.execute("SELECT json_deserialize_sql(?)", [after]).fetchall()[0][0]

    def compares(self, column: str) -> bool:
        """Whether the query may compare, group or sort by a column, and not only show it."""
        return self._compared is None or column.lower() in self._compared

    def _would_round(self, field: Field, sql: str) -> bool:
        """Whether sql has a number in quotes with more places than a server's decimal column may have."""
        if field["kind"] != "decimal" or self._source not in ("postgres", "mysql"):
            return False
        return any(len(places) > field.get("scale", 0) for places in _QUOTED_FRACTION.findall(sql))

    def _parse(self, sql: str) -> Any:
        return json.loads(self._database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])

    def _wrap(self, template: str, operand: Node) -> Node:
        """Return the expression template, with operand in the place of each column."""
        expression: Node = self._parse(f"SELECT {template}")["statements"][0]["node"]["select_list"][0]
        for node in list(nodes(expression)):
            if node.get("class") == "COLUMN_REF":
                _replace(node, {**operand, "alias": ""})
        return expression

    def _adjust(self, tree: Node) -> None:
        selects = [node for node in nodes(tree) if node.get("type") == "SELECT_NODE"]
        self._aliases: dict[str, Field] = {}
        done: set[int] = set()
        for select in reversed(selects):  # inner ones first, whose aliases the outer ones use
            self._scope = [node for part in (select["from_table"], tree) for node in _base_tables(part)]
            for item in select["select_list"]:
                if item.get("alias") and (field := self._field(item)):
                    self._aliases[item["alias"].lower()] = field
            for node in [node for node in nodes(select) if id(node) not in done]:
                done.add(id(node))
                self._adjust_constants(node)
                if node.get("orders"):
                    items = select["select_list"] if node in select["modifiers"] else []
                    node["orders"] = [
                        key for order in node["orders"] for key in self._sort_keys(order, items)
                    ]

    def _field(self, node: Node) -> Field | None:
        """Return the column whose type an expression has."""
        if node["class"] != "COLUMN_REF":
            return next(filter(None, map(self._field, _same_typed(node))), None)
        *qualifiers, name = (part.lower() for part in node["column_names"])
        named = [
            ref for ref in self._scope if qualifiers[-1:] == [(ref["alias"] or ref["table_name"]).lower()]
        ]
        for ref in named or self._scope:
            for table in self._tables:
                if table["name"].lower() == ref["table_name"].lower():
                    for field in table["fields"]:
                        if field["name"].lower() == name:
                            return field
        return self._aliases.get(name)

    def _adjust_constants(self, node: Node) -> None:
        compared = _operands(node)
        operands = compared or _same_typed(node)
        field = next(filter(None, map(self._field, operands)), None)
        # PostgreSQL gives the items of a list the column's own type.
        as_double = compared and not (self._source == "postgres" and len(node.get("children", [])) > 2)
        for constant in operands:
            if not field or constant["class"] != "CONSTANT":
                continue
            kind, text = constant["literal"]["kind"], constant["literal"].get("text", "")
            if kind == "STRING" and field.get("ranked") and text in field["labels"]:
                _replace(constant, self._wrap(f"CAST(x AS {enum_type(field)})", constant))
            elif kind == "STRING" and field.get("pad") and compared:
                constant["literal"]["text"] = text.rstrip(" ")
            elif kind == "STRING" and compared and "'" not in text and self._would_round(field, f"'{text}'"):
                _replace(constant, self._wrap(text, constant))
            elif kind in ("NUMERIC", "INTEGER") and field.get("single") and as_double:
                _replace(constant, self._wrap("CAST(x AS DOUBLE)", constant))

    def _sort_keys(self, order: Node, items: list[Node]) -> list[Node]:
        key = order["expression"]
        if key["class"] == "CONSTANT" and key["literal"]["kind"] == "INTEGER":
            position = int(key["literal"]["text"])
            if 0 < position <= len(items) and all(item["class"] != "STAR" for item in items[:position]):
                key = items[position - 1]
        field = self._field(key) if key["class"] == "COLUMN_REF" else None
        if not field or "labels" not in field or field.get("ranked"):
            return [order]
        labels = ", ".join(map(literal, field["labels"]))
        rank = f"CASE WHEN x IS NOT NULL THEN coalesce(list_position([{labels}], CAST(x AS VARCHAR)), 0) END"
        return [{**order, "expression": self._wrap(rank, key)}, order]


def _replace(node: Node, other: Node) -> None:
    node.clear()
    node.update(other)


def _base_tables(tree: Node) -> list[Node]:
    return [node for node in nodes(tree) if node.get("type") == "BASE_TABLE"]


def _operands(node: Node) -> list[Node]:
    """Return what a comparison compares."""
    if node.get("class") == "COMPARISON":
        return [node["left"], node["right"]]
    if node.get("class") == "BETWEEN":
        return [node["input"], node["lower"], node["upper"]]
    return node["children"] if node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN") else []


def _same_typed(node: Node) -> list[Node]:
    """Return the arguments of a function whose result is one of them."""
    if node.get("type") == "OPERATOR_COALESCE":
        return list(node["children"])
    return _arguments(node) if node.get("function_name") in _KEEP_TYPE else []


def _arguments(function: Node) -> list[Node]:
    return [argument["expression"] for argument in function.get("arguments", [])]


def _compared(select: Node) -> set[str] | None:
    """Return the names that a plain SELECT does more with than show, or None for any other query."""
    if select["type"] != "SELECT_NODE" or select["aggregate_handling"] != "STANDARD_HANDLING":
        return None
    items = select["select_list"]
    shown = [item for item in items if item["class"] == "STAR" and not item["columns"]]
    shown += [item for item in items if item["class"] == "COLUMN_REF" and not item["alias"]]
    for node in nodes(select):
        if node.get("function_name") in _SEE_SPACES:
            shown += _arguments(node)
    keys = select["group_expressions"] + [
        o["expression"] for m in select["modifiers"] for o in m.get("orders", [])
    ]
    if any(key["class"] == "CONSTANT" for key in keys) and any(item["class"] == "STAR" for item in items):
        return None
    compared: set[str] = set()
    positions = {key["literal"].get("text") for key in keys if key["class"] == "CONSTANT"}
    keyed = {id(node) for i, item in enumerate(items, 1) if str(i) in positions for node in nodes(item)}
    harmless = set(map(id, shown)) - keyed
    for node in nodes(select):
        kind = node.get("type")
        nested = kind in ("SELECT_NODE", "SET_OPERATION_NODE") and node is not select
        if nested or kind == "DISTINCT_MODIFIER" or node.get("ref_type") == "NATURAL":
            return None
        if kind == "STAR" and id(node) not in harmless:
            return None
        if kind == "COLUMN_REF" and id(node) not in harmless:
            compared.add(node["column_names"][-1].lower())
        compared.update(name.lower() for name in node.get("using_columns", []))
    return compared
