"""Follows a call's result through containers, variables and functions, to see whether it is awaited."""

import ast
from collections.abc import Callable, Iterator
from typing import cast

# Where the result is within a value, outermost first: an index of a tuple, or ANY member.
Path = tuple[int, ...]
ANY = -1
# An expression whose value has the result at that path.
Holder = tuple[ast.AST, Path]
# Returns the other modules in which a function of that name may be defined.
Definitions = Callable[[str], list[ast.AST]]

_DEEPEST = 5
_TAKE_AWAITABLES = (
    *("gather", "wait_for", "shield", "create_task", "ensure_future", "as_completed"),
    *("run_until_complete", "run_coroutine_threadsafe"),
)
_COPY = ("list", "tuple", "set", "deque", "reversed", "iter", "chain", "islice", "tqdm")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
_SCOPES = _FUNCTIONS + _COMPREHENSIONS


def parse(text: str) -> ast.AST:
    """Return a tree for follow."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr_context | ast.operator | ast.boolop | ast.unaryop | ast.cmpop):
                vars(child)["parent"] = node  # those are shared by all trees
    return tree


def follow(call: ast.Call, path: Path, definitions: Definitions) -> bool | Path:
    """Report whether what the call gives at path is awaited, or else where it is in what is returned."""
    if _takes_awaitables(call):  # gather(*map(f, ...)) calls f as it takes its arguments
        return True
    own = _enclosing(call, _FUNCTIONS)
    # Likewise list(map(f, ...)), which has each result as a member.
    holders: list[Holder] = [(call, (ANY, *path) if _name(call.func) in _COPY and call.args else path)]
    returned: bool | Path = False
    for node, at in holders:
        parent = _parent(node)
        if (isinstance(parent, ast.Await) and not at) or _is_taken(node, parent):
            return True
        gives_back = isinstance(parent, ast.Return | ast.Lambda | ast.Yield)
        if gives_back and _enclosing(node, _FUNCTIONS) is own and not isinstance(own, ast.AsyncFunctionDef):
            returned = at
        for holder in _next_holders(node, at, parent, definitions):
            if len(holder[1]) <= _DEEPEST and holder not in holders:
                holders.append(holder)
    return returned


def _next_holders(node: ast.AST, at: Path, parent: ast.AST, definitions: Definitions) -> Iterator[Holder]:
    match parent:
        case ast.Tuple(elts=members):
            yield parent, (members.index(cast("ast.expr", node)), *at)
        case ast.List() | ast.Set() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            yield parent, (ANY, *at)
        case ast.Dict(values=values) if node in values:
            yield parent, (ANY, *at)
        case ast.DictComp(value=value) if value is node:
            yield parent, (ANY, *at)
        case ast.BoolOp() | ast.IfExp() if getattr(parent, "test", None) is not node:
            yield parent, at
        case ast.Assign(targets=targets):
            for target in targets:
                yield from _assigned(target, at)
        case ast.AnnAssign(target=target) | ast.NamedExpr(target=target):
            yield from _assigned(target, at)
        case ast.keyword(arg=str(name)):
            yield from _passed(_parent(parent), name, at, definitions)
        case ast.Call(args=arguments) if node in arguments:
            yield from _as_argument(parent, arguments.index(node), at, definitions)
        case _ if at:  # whatever else is done to the result itself is a plain use
            yield from _taken_apart(node, at, parent)


def _taken_apart(node: ast.AST, at: Path, parent: ast.AST) -> Iterator[Holder]:
    member = at[1:]
    match parent:
        case ast.BinOp() | ast.Subscript(slice=ast.Slice()):
            yield parent, at
        case ast.AugAssign(target=target):
            yield from _assigned(target, at)
        case ast.Subscript(slice=ast.Constant(value=int(index))) if at[0] not in (ANY, index):
            pass
        case ast.Starred() | ast.Subscript():
            yield parent, member
        case ast.For(target=target, iter=items) | ast.comprehension(target=target, iter=items) if (
            items is node
        ):
            yield from _assigned(target, member)
        case ast.Attribute(attr="values" | "copy"):
            yield _parent(parent), at
        case ast.Attribute(attr="items"):
            yield _parent(parent), (ANY, 1, *member)
        case ast.Attribute(attr="pop" | "popleft" | "get"):
            yield _parent(parent), member


def _as_argument(call: ast.Call, place: int, at: Path, definitions: Definitions) -> Iterator[Holder]:
    name = _name(call.func)
    if isinstance(call.func, ast.Attribute) and name in ("append", "add", "insert", "setdefault"):
        yield from _assigned(call.func.value, (ANY, *at))
    elif isinstance(call.func, ast.Attribute) and name in ("extend", "update") and at:
        yield from _assigned(call.func.value, at)
    elif name in _COPY and at:
        yield call, at
    elif name in ("zip", "enumerate") and at:
        yield call, (ANY, place if name == "zip" else 1, *at[1:])
    elif name == "dict" and at:
        yield call, (ANY, *at[2:])
    else:
        yield from _passed(call, place, at, definitions)


def _passed(call: ast.AST, which: int | str, at: Path, definitions: Definitions) -> Iterator[Holder]:
    """Yield where a function of the user's reads the parameter that has that place or name."""
    name = _name(getattr(call, "func", call))
    for tree in {_enclosing(call, ()), *definitions(name)}:
        for function in ast.walk(tree):
            if not (isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and function.name == name):
                continue
            declared = function.args
            names = [
                each.arg for each in declared.posonlyargs + declared.args if each.arg not in ("self", "cls")
            ]
            if isinstance(which, str) or which < len(names):
                yield from _reads(function, which if isinstance(which, str) else names[which], at)
            elif declared.vararg:
                yield from _reads(function, declared.vararg.arg, (ANY, *at))


def _assigned(target: ast.AST, at: Path) -> Iterator[Holder]:
    """Yield the places that read what is assigned to the target."""
    match target:
        case ast.Tuple(elts=members) | ast.List(elts=members) if at:
            for index, member in enumerate(members):
                if at[0] in (ANY, index):
                    yield from _assigned(member, at[1:])
        case ast.Subscript(value=container):
            yield from _assigned(container, (ANY, *at))
        case ast.Attribute(attr=name):
            for node in ast.walk(_enclosing(target, ())):
                if isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Load):
                    yield node, at
        case ast.Name(id=name) if isinstance(loop := _enclosing(target, (ast.stmt,)), ast.For) and (
            target in ast.walk(loop.target)
        ):
            yield from _reads(loop, name, at)  # the next loop may well use the name again
        case ast.Name(id=name):
            scope = _enclosing(target, _SCOPES)
            while isinstance(scope, _SCOPES) and not _binds(scope, name):
                scope = _enclosing(scope, _SCOPES)
            yield from _reads(scope, name, at)


def _reads(scope: ast.AST, name: str, at: Path) -> Iterator[Holder]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.Name):
            if node.id == name and isinstance(node.ctx, ast.Load):
                yield node, at
        elif not (isinstance(node, (*_SCOPES, ast.For)) and _binds(node, name)):
            yield from _reads(node, name, at)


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


def _is_taken(node: ast.AST, call: ast.AST) -> bool:
    if not (isinstance(call, ast.Call) and _takes_awaitables(call)):
        return False
    return node in (call.args if _name(call.func) == "gather" else call.args[:1])


def _takes_awaitables(call: ast.Call) -> bool:
    name = _name(call.func)
    module = _name(call.func.value) if isinstance(call.func, ast.Attribute) else "asyncio"
    is_asyncio = name in _TAKE_AWAITABLES or (name in ("run", "wait") and module in ("asyncio", "runner"))
    return is_asyncio and bool(call.args)  # a tool of such a name has only keywords


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _parent(node: ast.AST) -> ast.AST:
    return cast("ast.AST", vars(node)["parent"])


def _enclosing(node: ast.AST, kinds: tuple[type, ...]) -> ast.AST:
    """Return the nearest node of those kinds that is around this one, or else the module."""
    while not isinstance(node, ast.Module):
        if isinstance(node := _parent(node), kinds):
            break
    return node
