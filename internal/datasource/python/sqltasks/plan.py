"""Says what a model's SQL needs of each table: columns, comparisons with constants, and a limit.

DuckDB plans the query over empty tables, and so decides what may be tested before a join
or an aggregate. The server takes the answer as data, and trusts none of it.
"""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, TypedDict

import duckdb

from glovebox.task import Task
from sqltasks import duck, views
from sqltasks.fields import Field, Table, quote
from sqltasks.rewrite import Node, Query, nodes

# The others would conclude from the empty tables that there is nothing to read, or hide a scan's parts.
_OPTIMIZERS = "expression_rewriter filter_pullup filter_pushdown cte_filter_pusher cte_inlining deliminator"
_OPTIMIZERS += " unused_columns limit_pushdown top_n"
_ORDERINGS = {
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}
_OPERATORS = {**_ORDERINGS, "COMPARE_EQUAL": "IN", "COMPARE_NOTEQUAL": "<>"}
_NULL_TESTS = {"LEGACY_IS_NULL": "IS NULL", "LEGACY_IS_NOT_NULL": "IS NOT NULL"}
_FOLDS = {"nocase": ["lower"], "nocase.noaccent": ["lower", "strip_accents"]}
_EPOCH = datetime(1970, 1, 1)


class Condition(TypedDict):
    column: str
    op: str
    values: list[str]


class Scan(TypedDict):
    table: int  # its place among those given
    columns: list[str]
    conditions: list[Condition]
    order: list[dict[str, Any]]
    limit: int  # 0 for none


def run(params: dict[str, Any], task: Task) -> object:
    """Return the scans, or None if DuckDB can't plan the query. One that is at fault scans nothing."""
    try:
        return _scans(params, task)
    except duckdb.ParserException:
        return []
    except (duckdb.Error, RecursionError):
        return None


def _scans(params: dict[str, Any], task: Task) -> list[Scan] | None:
    for untyped in ("VARCHAR", "DOUBLE"):  # SQLite's columns need no type
        planner = Planner(params, task, untyped)
        plan = planner.plan()
        if not plan["error"]:
            return planner.scans(plan["plans"][0])
        if plan["error_type"] == "catalog" or "Referenced column" in plan["error_message"]:
            return []
        if not any(field["kind"] == "any" for table in params["tables"] for field in table["fields"]):
            break
    # Where values can differ from their declared types, the query may yet bind on the copies.
    return [] if plan["error_type"] == "binder" and params["source"] in ("postgres", "mysql") else None


class Planner:
    def __init__(self, params: dict[str, Any], task: Task, untyped: str) -> None:
        self._params, self._task, self._untyped = params, task, untyped
        self._tables: list[Table] = params["tables"]
        self._database = duck.connect(params)
        duck.check_statement(self._database, params["sql"])
        duck.add_tables(self._database, params, self._add)
        self._query = Query(self._database, params)
        self._sql = self._query.sql

    def _add(self, table: Table) -> None:
        if "input" in table:  # a frame
            empty = duck.read_arrow(self._task.input(table["input"])).slice(0, 0)
            self._database.from_arrow(empty).create_view("the frame")
            definition = 'AS FROM "the frame"; DROP VIEW "the frame"'
        else:
            definition = f"({', '.join(quote(f['name']) + ' ' + self._type(f) for f in table['fields'])})"
        self._database.execute(f"CREATE TABLE {quote(table['name'])} {definition}")

    def _type(self, field: Field) -> str:
        if field["kind"] == "any":
            return self._untyped
        if field["kind"] == "decimal" and not field.get("scale"):  # its values decide
            return "DECIMAL(38, 10)"
        return views.sql_type(field) + (f" COLLATE {field['fold']}" if "fold" in field else "")

    def plan(self, *, optimize: bool = True) -> Any:
        names = {name for (name,) in self._database.execute("FROM duckdb_optimizers()").fetchall()}
        self._database.execute("SET disabled_optimizers = ?", [",".join(names - set(_OPTIMIZERS.split()))])
        sql = f"SELECT json_serialize_plan(?, optimize := {optimize})"
        return json.loads(self._database.execute(sql, [self._sql]).fetchall()[0][0])

    def scans(self, plan: Node) -> list[Scan] | None:
        # A range of text that is empty here, such as 'a' to 'Z', may not be in the copy's collation or type.
        if any(node.get("type") == "LOGICAL_EMPTY_RESULT" for node in nodes(plan)) and self._orders_text():
            return None
        # To plan with a locale's collation would hide every constant, and to plan without misjudges ranges.
        has_locale = any("locale" in field for table in self._tables for field in table["fields"])
        only_columns = has_locale and self._orders_text()
        # One row more than a result may have is enough to refuse it.
        rows = {"type": "CONSTANT_VALUE", "constant_integer": self._params["max_rows"] + 1}
        root = {
            "type": "LOGICAL_LIMIT",
            "limit_val": rows,
            "offset_val": {"type": "UNSET"},
            "children": [plan],
        }
        found = []
        for get, above in _gets(root, []):
            if scan := self._scan(get, above):
                found.append({**scan, "conditions": [], "order": [], "limit": 0} if only_columns else scan)
        return found

    def _orders_text(self) -> bool:
        return any(map(_orders_text, nodes(self.plan(optimize=False))))

    def _scan(self, get: Node, above: list[Node]) -> Scan | None:
        source = get.get("function_data") or {}
        names = [(table["schema"].lower(), table["name"]) for table in self._tables]
        name = (source.get("schema", "").lower(), source.get("table"))
        if name not in names:
            return None
        all_fields = self._tables[names.index(name)]["fields"]
        # An index past the columns stands for the row itself.
        fields = [
            all_fields[c["index"]] if c["index"] < len(all_fields) else None for c in get["column_indexes"]
        ]
        conditions: list[Condition] = []
        complete = True
        for entry in get["table_filters"].get("filters", []):
            complete &= self._add_conditions(conditions, fields[entry["key"]], entry["value"])
        outputs = [fields[i] for i in get["projection_ids"]] or fields
        loose = {field["name"] for field in fields if field and self._source_admits_more(field, folded=False)}
        exact = [c for c in conditions if c["column"] not in loose]
        order, limit = _limit(above, outputs, exact) if complete else ([], 0)
        columns = [field["name"] for field in fields if field]
        return Scan(table=names.index(name), columns=columns, conditions=conditions, order=order, limit=limit)

    def _add_conditions(self, conditions: list[Condition], field: Field | None, test: Node) -> bool:
        """Add what a scan's filter implies, and return whether that is all that it tests."""
        kind = test["filter_type"]
        if kind == "LEGACY_CONJUNCTION_AND":
            return all([self._add_conditions(conditions, field, part) for part in test["child_filters"]])  # noqa: C419 (all must be added)
        if kind == "LEGACY_OPTIONAL_FILTER":  # a filter above the scan makes the real test
            self._add_conditions(conditions, field, test["child_filter"])
            return True
        try:
            if field is None:
                return False
            op, values = self._comparison(field, test)
        except (LookupError, OverflowError):
            return False
        conditions.append(Condition(column=field["name"], op=op, values=values))
        return op != "IN" or not self._source_admits_more(field, folded=_is_folded(test))

    def _source_admits_more(self, field: Field, *, folded: bool) -> bool:
        """Whether the source takes more texts for equal than the query will, as with COLLATE c or LIKE."""
        sees_spaces = bool(field.get("pad")) and not self._query.compares(field["name"])
        return sees_spaces or ("fold" in field and not folded)

    def _comparison(self, field: Field, test: Node) -> tuple[str, list[str]]:
        """Return an operator and its constants, or raise LookupError."""
        kind = test["filter_type"]
        if kind in _NULL_TESTS:
            return _NULL_TESTS[kind], []
        if kind == "LEGACY_CONSTANT_COMPARISON":
            return _OPERATORS[test["comparison_type"]], [_text(test["constant"])]
        if kind == "LEGACY_IN_FILTER":
            return "IN", list(map(_text, test["values"]))
        if kind == "LEGACY_CONJUNCTION_OR":
            parts = [self._comparison(field, part) for part in test["child_filters"]]
            if all(op == "IN" for op, _ in parts):
                return "IN", [value for _, values in parts for value in values]
        expression = test["expr"]
        if expression["type"] == "BOUND_REF":
            return "IN", ["true"]
        if expression["type"] in ("COMPARE_EQUAL", "COMPARE_IN"):
            column, *constants = expression["children"]
            if _functions(column) == _FOLDS[field["fold"]]:
                return "IN", [text for c in constants for text in self._unfold(field, _text(c["value"]))]
        raise LookupError

    def _unfold(self, field: Field, folded: str) -> list[str]:
        """Return a constant as the query wrote it, since the source may fold less than DuckDB has."""
        written = {text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", self._sql)}
        sql = f"SELECT x FROM unnest(?::VARCHAR[]) t(x) WHERE x COLLATE {field['fold']} = ?"
        if not (found := self._database.execute(sql, [list(written), folded]).fetchall()):
            raise LookupError
        return [text for (text,) in found]


def _gets(operator: Node, above: list[Node]) -> Iterator[tuple[Node, list[Node]]]:
    """Yield each scan, with the operators above it, the nearest first."""
    if operator["type"] == "LOGICAL_GET":
        yield operator, above
    for child in operator["children"]:
        yield from _gets(child, [operator, *above])


def _limit(
    above: list[Node], outputs: list[Field | None], conditions: list[Condition]
) -> tuple[list[dict[str, Any]], int]:
    """Return the order and the number of the rows that are enough, if every row that is scanned counts."""

    def field_of(expression: Node) -> Field | None:
        return outputs[expression["index"]] if expression["type"] == "BOUND_REF" else None

    def is_tested(test: Node) -> bool:
        if test["type"] != "COMPARE_IN" or not (field := field_of(test["children"][0])):
            return False
        constants = test["children"][1:]
        try:
            return {
                "column": field["name"],
                "op": "IN",
                "values": [_text(c["value"]) for c in constants],
            } in conditions
        except (LookupError, OverflowError):
            return False

    for operator in above:
        kind = operator["type"]
        if kind == "LOGICAL_PROJECTION":
            outputs = list(map(field_of, operator["expressions"]))
        elif kind == "LOGICAL_FILTER" and not operator.get("projection_map"):
            if not all(map(is_tested, operator["expressions"])):
                break
        elif kind == "LOGICAL_LIMIT":
            limit, offset = operator["limit_val"], operator["offset_val"]
            if limit["type"] == "CONSTANT_VALUE" and offset["type"] in ("CONSTANT_VALUE", "UNSET"):
                return [], limit["constant_integer"] + offset.get("constant_integer", 0)
            break
        elif kind == "LOGICAL_TOP_N":
            order = [
                {
                    "column": field["name"],
                    "descending": key["type"] == "DESCENDING",
                    "nulls_first": key["null_order"] == "NULLS FIRST",
                }
                for key in operator["orders"]
                if (field := field_of(key["expression"]))
            ]
            if len(order) == len(operator["orders"]):
                return order, operator["limit"] + operator["offset"]
            break
        else:
            break
    return [], 0


def _is_folded(test: Node) -> bool:
    """Whether an equality is of a column's folded text, which DuckDB can only give as an expression."""
    return "expr" in test or ("child_filters" in test and all(map(_is_folded, test["child_filters"])))


def _functions(expression: Node) -> list[str]:
    """Return the functions around a column, the outermost first."""
    if expression["type"] == "BOUND_REF":
        return []
    if expression["type"] != "BOUND_FUNCTION" or len(expression["children"]) != 1:
        raise LookupError
    return [expression["qname"]["path"][-1], *_functions(expression["children"][0])]


def _orders_text(node: Node) -> bool:
    kind = node.get("type")
    if not isinstance(kind, str) or kind not in (*_ORDERINGS, "COMPARE_BETWEEN"):
        return False
    return any(child["return_type"]["id"] == "VARCHAR" for child in node.get("children", []))


def _text(constant: Node) -> str:
    """Spell a constant as a rule's operand is spelt, or raise LookupError."""
    kind, value = constant["type"]["id"], constant["value"]
    if isinstance(value, dict):
        value = (value["upper"] << 64) + value["lower"]
    if kind in ("BIGINT", "UBIGINT", "VARCHAR"):
        return str(value)
    if kind == "BOOLEAN":
        return "true" if value else "false"
    if kind == "DECIMAL":
        scale = constant["type"]["type_info"].get("scale", 0)
        whole, fraction = divmod(abs(value), 10**scale)
        return f"{'-' if value < 0 else ''}{whole}.{fraction:0{scale}}"
    if kind == "ENUM":
        return str(constant["type"]["type_info"]["values"][value])
    if kind == "DATE":
        return (_EPOCH + timedelta(days=value)).isoformat()
    suffix = {"TIMESTAMP": "", "TIMESTAMP WITH TIME ZONE": "Z"}[kind]
    return (_EPOCH + timedelta(microseconds=value)).isoformat() + suffix
