"""What the names in a syntax tree refer to, as far as its text shows."""

import ast
from collections.abc import Iterator
from typing import cast

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_SCOPES = (*FUNCTIONS, ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def parse(text: str) -> ast.AST:
    """Return a tree for the functions here."""
    tree = ast.parse(text)
    imports = vars(tree)["imports"] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imports.update({alias.asname or alias.name: module + alias.name for alias in node.names})
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr_context | ast.operator | ast.boolop | ast.unaryop | ast.cmpop):
                vars(child)["parent"] = node  # those are shared by all trees
    return tree


def parent(node: ast.AST) -> ast.AST:
    """Return the node that has this one."""
    return cast("ast.AST", vars(node)["parent"])


def enclosing(node: ast.AST, kinds: tuple[type, ...]) -> ast.AST:
    """Return the nearest node of those kinds that is around this one, or else the module."""
    while not isinstance(node, ast.Module):
        if isinstance(node := parent(node), kinds):
            break
    return node


def last(node: ast.AST) -> str:
    """Return the last part of a name, which may be dotted."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def imported(node: ast.AST) -> str:
    """Return a name in full: asyncio.run, for aio.run after `import asyncio as aio`."""
    if isinstance(node, ast.Attribute):
        return f"{imported(node.value)}.{node.attr}"
    return str(vars(enclosing(node, ()))["imports"].get(last(node), last(node)))


def reached_from(variable: ast.Name) -> Iterator[ast.Name]:
    """Yield the places that can read the value that the variable has here."""
    statement = enclosing(variable, (ast.stmt,))
    if isinstance(statement, ast.For) and variable in ast.walk(statement.target):
        yield from reads(statement, variable.id)  # the next loop may well use the name again
        return
    scope = enclosing(variable, _SCOPES)
    while isinstance(scope, _SCOPES) and not _binds(scope, variable.id):
        scope = enclosing(scope, _SCOPES)
    is_assigned = isinstance(statement, ast.Assign) and variable in statement.targets
    for node in reads(scope, variable.id):
        is_in_order = enclosing(node, FUNCTIONS) is enclosing(variable, FUNCTIONS) is scope
        if not (is_assigned and is_in_order and _has_another_value(node, cast("ast.stmt", statement))):
            yield node


def reads(scope: ast.AST, name: str) -> Iterator[ast.Name]:
    """Yield the places in the scope that read its variable of that name."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.Name):
            if node.id == name and isinstance(node.ctx, ast.Load):
                yield node
        elif not (isinstance(node, (*_SCOPES, ast.For)) and _binds(node, name)):
            yield from reads(node, name)


def _has_another_value(read: ast.Name, assignment: ast.stmt) -> bool:
    """Report whether the read comes before the assignment, or after a later one that replaces it."""
    if _is_replaced_before(read, assignment):
        return True
    if _end(read) <= _end(assignment):
        return not isinstance(enclosing(assignment, _LOOPS), _LOOPS)
    return any(
        _assigns(other, read.id) and _end(assignment) < _end(other) < _end(read)
        for other in _block_of(assignment)
    )


def _is_replaced_before(read: ast.Name, assignment: ast.stmt) -> bool:
    """Report whether every way back from the read meets another assignment before this one."""
    statement = enclosing(read, (ast.stmt,))
    while isinstance(statement, ast.stmt) and not isinstance(statement, FUNCTIONS):
        if isinstance(statement, _LOOPS) and assignment in ast.walk(statement):
            return False  # its last round may have made the assignment
        block = _block_of(statement)
        for earlier in reversed(block[: block.index(statement)]):
            if assignment in ast.walk(earlier):
                return False
            if _assigns(earlier, read.id):
                return True
        statement = enclosing(statement, (ast.stmt,))
        if isinstance(statement, ast.Try | ast.TryStar) and assignment in ast.walk(statement):
            return False  # its clauses follow one another
    return False


def _block_of(statement: ast.stmt) -> list[ast.stmt]:
    blocks = (value for _, value in ast.iter_fields(parent(statement)) if isinstance(value, list))
    return next(block for block in blocks if statement in block)


def _assigns(statement: ast.stmt, name: str) -> bool:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return any(isinstance(target, ast.Name) and target.id == name for target in targets)


def _end(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def _binds(scope: ast.AST, name: str) -> bool:
    """Report whether the name is another variable within the function, comprehension or loop."""
    nodes = list(ast.walk(scope.target if isinstance(scope, ast.For) else scope))
    if any(isinstance(node, ast.Global | ast.Nonlocal) and name in node.names for node in nodes):
        return False
    return any(
        (isinstance(node, ast.arg) and node.arg == name)
        or (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
        for node in nodes
    )
