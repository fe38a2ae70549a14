"""Tells whether the code is going to await what a call gives.

A plain call must give the value itself, and one among several in asyncio.gather must not block. One
cell can have both, so the source decides: the call's result is followed through containers, variables
and functions, until it meets an await or one of asyncio's functions, or runs out.
"""

import ast
import functools
import itertools
import linecache
from collections.abc import Iterator
from types import CodeType, FrameType

from glovebox import source

_CO_COROUTINE = 0x80
_TAKE_AWAITABLES = frozenset(
    "gather wait_for shield create_task ensure_future as_completed run_until_complete "
    "run_coroutine_threadsafe".split()
)
_ASYNCIO_ALSO = ("run", "wait")  # which other modules have too
_PASS_ON = frozenset("list tuple set dict zip enumerate reversed iter next chain islice batched".split())
_GIVE_MEMBERS = frozenset("values items keys pop popleft get copy".split())
_TAKE_MEMBERS = frozenset("append add extend insert setdefault update".split())
_CONTAINERS = (ast.Starred, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.IfExp, ast.BoolOp, ast.BinOp)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_awaited(caller: FrameType) -> bool:
    """Report whether what the frame is calling now will be awaited, by it or by those that it returns to."""
    frame: FrameType | None = caller
    while frame and not frame.f_globals.get("__name__", "").startswith(("asyncio.", "glovebox.")):
        # A library that calls a tool, as a decorator does, is taken to return the result.
        if source.is_users(frame):
            awaited = _fate(frame.f_code.co_filename, frame.f_code, frame.f_lasti)
            if awaited is not None:
                return awaited
        frame = frame.f_back
    return False


def forget() -> None:
    """Drop what has been parsed. The files may have changed by the next run."""
    _fate.cache_clear()
    _parse.cache_clear()
    _parents.clear()


@functools.cache
def _fate(file: str, code: CodeType, offset: int) -> bool | None:
    """Say whether the result of the call at that instruction is awaited, or None if it is only returned."""
    if (tree := _parse(file)) is None:
        return True if code.co_flags & _CO_COROUTINE else None
    _, line, _, column = next(itertools.islice(code.co_positions(), offset // 2, None))
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (node.end_lineno, node.end_col_offset) == (line, column):
            # The first is for gather(*map(...)), which calls the function as it takes its arguments.
            return _takes_awaitables(node) or _follow(node)
    return False


_parents: dict[ast.AST, ast.AST] = {}


@functools.cache
def _parse(file: str) -> ast.AST | None:
    text = "".join(source.cells.get(file) or linecache.getlines(file))
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        from glovebox.notebook import syntax

        try:
            tree = ast.parse(syntax.translate(text, file))
        except (SyntaxError, ValueError):
            return None
    _parents.update((child, node) for node in ast.walk(tree) for child in ast.iter_child_nodes(node))
    return tree if text else None


def _follow(call: ast.Call) -> bool | None:
    own, returned = _scope(call, ast.Lambda), False
    holders: list[ast.AST] = [call]  # the expressions whose value is the result, or contains it
    seen = {holders[0]}
    for node in holders:
        parent = _parents[node]
        if isinstance(parent, ast.Await) or (_is_argument(node, parent) and _takes_awaitables(parent)):
            return True
        if isinstance(parent, ast.Return | ast.Lambda | ast.Yield):
            returned |= _scope(node, ast.Lambda) is own and not isinstance(own, ast.AsyncFunctionDef)
        for holder in _next_holders(node, parent):
            if holder not in seen:
                seen.add(holder)
                holders.append(holder)
    return None if returned else False


def _next_holders(node: ast.AST, parent: ast.AST) -> Iterator[ast.AST]:
    if isinstance(parent, _CONTAINERS + _COMPREHENSIONS):
        if getattr(parent, "test", None) is not node:
            yield parent
    elif isinstance(parent, ast.Subscript) and parent.value is node:
        yield parent
    elif isinstance(parent, ast.Attribute) and parent.attr in _GIVE_MEMBERS:
        yield _parents[parent]
    elif isinstance(parent, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
        for target in parent.targets if isinstance(parent, ast.Assign) else [parent.target]:
            yield from _uses(target, _scope(parent))
        if isinstance(parent, ast.NamedExpr):
            yield parent
    elif isinstance(parent, ast.For) and parent.iter is node:
        yield from _uses(parent.target, parent)
    elif isinstance(parent, ast.comprehension) and parent.iter is node:
        yield from _uses(parent.target, _parents[parent])
    elif isinstance(parent, ast.keyword):
        yield from _uses_in_callee(_parents[parent], parent)
    elif isinstance(parent, ast.Call) and _is_argument(node, parent):
        if _name(parent.func) in _PASS_ON:
            yield parent
        elif isinstance(parent.func, ast.Attribute) and parent.func.attr in _TAKE_MEMBERS:
            yield from _uses(parent.func.value, _scope(parent))
        else:
            yield from _uses_in_callee(parent, node)


def _uses(target: ast.AST, scope: ast.AST) -> Iterator[ast.AST]:
    """Yield the places in the scope that read what is assigned to the target."""
    if isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _uses(element, scope)
    elif isinstance(target, ast.Subscript | ast.Starred):
        yield from _uses(target.value, scope)
    else:
        while isinstance(target, ast.Attribute) and scope in _parents:  # other methods can read it
            scope = _parents[scope]
        for node in ast.walk(scope):
            is_read = isinstance(getattr(node, "ctx", None), ast.Load)
            if is_read and type(node) is type(target) and _name(node) == _name(target):
                yield node


def _uses_in_callee(call: ast.AST, argument: ast.AST) -> Iterator[ast.AST]:
    """Yield the places where a function of the user's reads the parameter that takes the argument."""
    if not isinstance(call, ast.Call):
        return
    name = _name(call.func)
    cells = (file for file, lines in source.cells.items() if any(f"def {name}" in line for line in lines))
    root: ast.AST = call
    while root in _parents:
        root = _parents[root]
    for tree in {root, *filter(None, map(_parse, cells))}:
        for function in ast.walk(tree):
            if isinstance(function, _FUNCTIONS) and function.name == name:
                for parameter in _parameters(function.args, call, argument):
                    yield from _uses(ast.Name(parameter), function)


def _parameters(declared: ast.arguments, call: ast.Call, argument: ast.AST) -> list[str]:
    if isinstance(argument, ast.keyword):
        return [argument.arg or ""]
    names = [each.arg for each in declared.posonlyargs + declared.args if each.arg not in ("self", "cls")]
    place = next(i for i, each in enumerate(call.args) if each is argument)
    return [*names[place:], declared.vararg.arg if declared.vararg else ""][:1]


def _is_argument(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(parent, ast.Call) and node in parent.args


def _takes_awaitables(call: ast.AST) -> bool:
    if not isinstance(call, ast.Call) or not call.args:  # a tool of such a name has only keywords
        return False
    module = _name(call.func.value) if isinstance(call.func, ast.Attribute) else "asyncio"
    name = _name(call.func)
    return name in _TAKE_AWAITABLES or (name in _ASYNCIO_ALSO and module in ("asyncio", "aio", "runner"))


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _scope(node: ast.AST, *also: type) -> ast.AST:
    while node in _parents:
        node = _parents[node]
        if isinstance(node, _FUNCTIONS + also):
            break
    return node
