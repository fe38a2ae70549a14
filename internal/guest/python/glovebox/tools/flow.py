"""Follows a call's result through containers, variables and functions, to see whether it is awaited.

Where it loses the trail, the call is plain: awaiting a value is an error, and hints.py says what to
write. The opposite mistake gives a coroutine that passes for a value, which fails the run at its end.
"""

import ast
from collections.abc import Callable, Iterator
from typing import cast

from glovebox.tools import names

# Where the result is within a value, outermost first: an index of a tuple, a key, or ANY member.
Path = tuple[int | str, ...]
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
_COPY = ("list", "tuple", "set", "deque", "reversed", "iter", "chain", "islice", "tqdm", "filter")
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def follow(call: ast.Call, path: Path, definitions: Definitions) -> bool | Path:
    """Report whether what the call gives at path is awaited, or else where it is in what is returned."""
    trail = _Trail(definitions)
    if trail.takes_awaitables(call, call.func) and any(isinstance(each, ast.Starred) for each in call.args):
        return True  # gather(*map(f, ...)) calls f as it takes its arguments
    holders: list[Holder] = [(call, path)]
    # Likewise list(map(f, ...)), series.apply(f) and a loop, which have each result as a member.
    is_looped_over = getattr(names.parent(call), "iter", None) is call
    if is_looped_over or (call.args and names.last(call.func) in (*_COPY, "map", "apply")):
        holders.append((call, (ANY, *path)))
    own = names.enclosing(call, names.FUNCTIONS)
    returned: bool | Path = False
    for node, at in holders:
        parent = names.parent(node)
        if (isinstance(parent, ast.Await) and not at) or trail.is_taken(node, parent):
            return True
        if _gives_back(parent) and names.enclosing(node, names.FUNCTIONS) is own:
            returned = at
        for holder in trail.next_holders(node, at, parent):
            if len(holder[1]) <= _DEEPEST and holder not in holders:
                holders.append(holder)
    return returned


def may_pass_for_a_value(call: ast.Call, path: Path, definitions: Definitions) -> bool:
    """Report whether anything but an await may take what the call gives at path."""
    trail = _Trail(definitions)
    holders: list[Holder] = [(call, path)]
    for node, at in holders:
        parent = names.parent(node)
        if (isinstance(parent, ast.Await) and not at) or trail.is_taken(node, parent):
            continue
        onward = [holder for holder in trail.next_holders(node, at, parent) if len(holder[1]) <= _DEEPEST]
        if not onward and not (at and _leaves_members_alone(parent)):
            return True
        holders.extend(holder for holder in onward if holder not in holders)
    return False


def _leaves_members_alone(use: ast.AST) -> bool:
    match use:
        case ast.If() | ast.Call(func=ast.Name(id="len")) | ast.Attribute(attr="append" | "extend" | "add"):
            return True
    return False


def _gives_back(node: ast.AST) -> bool:
    """Report whether the node makes its value that of a call to the function."""
    if not isinstance(node, ast.Lambda):
        function = names.enclosing(node, names.FUNCTIONS)
        if not (isinstance(node, ast.Return | ast.Yield) and isinstance(function, ast.FunctionDef)):
            return False
        return not any(map(_only_chooses, names.reads(names.enclosing(function, ()), function.name)))
    return not _only_chooses(node)


def _only_chooses(function: ast.AST) -> bool:
    """Report whether the function is given here to order or select other values."""
    match names.parent(function):
        case ast.keyword(arg="key") | ast.Call(func=ast.Name(id="filter")):
            return True
    return False


class _Trail:
    """The steps that depend on which functions the user has defined."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._callers: dict[ast.AST, list[ast.AST]] = {}  # the calls by which the result entered a function

    def next_holders(self, node: ast.AST, at: Path, parent: ast.AST) -> Iterator[Holder]:
        match parent:
            case ast.Tuple(elts=members):
                yield parent, (members.index(cast("ast.expr", node)), *at)
            case ast.List() | ast.Set() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                yield parent, (ANY, *at)
            case ast.Dict(keys=keys, values=values) if node in values:
                yield parent, (_step(keys[values.index(node)]), *at)
            case ast.DictComp(value=value) if value is node:
                yield parent, (ANY, *at)
            case ast.BoolOp() | ast.IfExp() if getattr(parent, "test", None) is not node:
                yield parent, at
            case ast.Assign(targets=targets):
                for target in targets:
                    yield from _assigned(target, at)
            case ast.AnnAssign(target=target):
                yield from _assigned(target, at)
            case ast.NamedExpr(target=target):
                yield parent, at
                yield from _assigned(target, at)
            case ast.Return() | ast.Yield() | ast.Lambda() if _gives_back(parent):
                for call in self._callers.get(names.enclosing(node, names.FUNCTIONS), ()):
                    yield call, (ANY, *at) if isinstance(parent, ast.Yield) else at
            case ast.keyword(arg=str(name)) if isinstance(call := names.parent(parent), ast.Call):
                yield from self._as_keyword(call, name, at)
            case ast.Call(args=arguments) if node in arguments:
                yield from self._as_argument(parent, arguments.index(node), at)
            case _ if at:  # whatever else is done to the result itself is a plain use
                yield from _taken_apart(node, at, parent)

    def is_taken(self, node: ast.AST, call: ast.AST) -> bool:
        """Report whether the node is an argument that asyncio is to await."""
        match call:
            case ast.keyword(arg="coro" | "fut" | "fs") if isinstance(outer := names.parent(call), ast.Call):
                return self.takes_awaitables(outer, outer.func)
            case ast.Call(func=ast.Name(id="map"), args=[function, items]):
                return node is items and self.takes_awaitables(call, function)
            case ast.Call(func=function, args=arguments) if self.takes_awaitables(call, function):
                return node in (arguments if names.imported(function).endswith("gather") else arguments[:1])
        return False

    def takes_awaitables(self, call: ast.Call, function: ast.AST) -> bool:
        module, _, name = names.imported(function).rpartition(".")
        if module == "asyncio" or (module, name) == ("runner", "run"):
            return name in (*_TAKE_AWAITABLES, "run", "wait")
        return name in _TAKE_AWAITABLES and not any(self._functions(call, name))

    def _as_keyword(self, call: ast.Call, name: str, at: Path) -> Iterator[Holder]:
        if names.last(call.func) == "dict":
            yield call, (name, *at)
        yield from self._passed(call, call.func, name, at)

    def _as_argument(self, call: ast.Call, place: int, at: Path) -> Iterator[Holder]:
        name, owner = names.last(call.func), getattr(call.func, "value", None)
        if owner and name in ("append", "add", "insert", "setdefault", "put", "put_nowait"):
            yield from _assigned(owner, (ANY, *at))
        elif owner and name in ("extend", "update") and at:
            yield from _assigned(owner, at)
        elif name in (*_COPY, "sorted") and at:
            yield call, at
        elif name == "next" and at:
            yield call, at[1:]
        elif name == "batched" and at:
            yield call, (ANY, *at)
        elif name in ("from_iterable", "sum") and at[1:]:
            yield call, at[1:]
        elif name == "zip" and at and isinstance(call.args[place], ast.Starred):
            yield call, (at[0], ANY, *at[1:])
        elif name in ("zip", "enumerate") and at:
            yield call, (ANY, place if name == "zip" else 1, *at[1:])
        elif name == "dict" and at:
            if at[1:2] != (0,):  # the first of a pair is a key
                yield call, (ANY, *at[2:])
        elif name == "map" and at and place:
            yield from self._passed(call, call.args[0], place - 1, at[1:])
        else:
            yield from self._passed(call, call.func, place, at)

    def _passed(self, call: ast.Call, callee: ast.AST, which: int | str, at: Path) -> Iterator[Holder]:
        """Yield where a function of the user's reads the parameter that has that place or name."""
        for function in self._functions(call, names.last(callee)):
            self._callers.setdefault(function, []).append(call)
            declared = function.args
            listed = [each.arg for each in declared.posonlyargs + declared.args]
            listed = [name for name in listed if name not in ("self", "cls")]
            if isinstance(which, int) and which < len(listed):
                name, within = listed[which], at
            elif isinstance(which, int):
                name, within = declared.vararg.arg if declared.vararg else "", (ANY, *at)
            elif declared.kwarg and which not in (*listed, *(each.arg for each in declared.kwonlyargs)):
                name, within = declared.kwarg.arg, (which, *at)
            else:
                name, within = which, at
            for node in names.reads(function, name):
                yield node, within

    def _functions(self, near: ast.AST, name: str, aliases: tuple[str, ...] = ()) -> Iterator[_Function]:
        """Yield the user's functions that a call of that name may run."""
        if not name or name in aliases:
            return
        for tree in {names.enclosing(near, ()), *self._definitions(name)}:
            for node in ast.walk(tree):
                match node:
                    case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name == name:
                        yield node
                    case ast.ClassDef(body=body) if node.name == name:
                        methods = (each for each in body if isinstance(each, ast.FunctionDef))
                        yield from (each for each in methods if each.name == "__init__")
                    case ast.Assign(targets=[ast.Name(id=target)], value=value) if target == name:
                        if isinstance(value, ast.Lambda):
                            yield value
                        else:
                            yield from self._functions(node, _alias_of(value), (*aliases, name))


def _alias_of(value: ast.AST) -> str:
    """Return the name of the function that takes the same positional arguments as this value."""
    match value:
        case ast.Call(func=function, args=[wrapped]) if names.last(function) == "partial":
            return names.last(wrapped)
    return names.last(value)


def _taken_apart(node: ast.AST, at: Path, parent: ast.AST) -> Iterator[Holder]:
    member = at[1:]
    match parent:
        case ast.BinOp() | ast.Subscript(slice=ast.Slice()):
            yield parent, at
        case ast.AugAssign(target=target):
            yield from _assigned(target, at)
        case ast.Subscript(slice=index) if ANY not in (at[0], _step(index)) and at[0] != _step(index):
            pass
        case ast.Starred() | ast.Subscript():
            yield parent, member
        case ast.For(target=target, iter=items) | ast.comprehension(target=target, iter=items) if (
            items is node
        ):
            yield from _assigned(target, member)
        case ast.Attribute(attr="copy"):
            yield names.parent(parent), at
        case ast.Attribute(attr="values" | "tolist" | "to_list"):
            yield names.parent(parent), (ANY, *member)
        case ast.Attribute(attr="items"):
            yield names.parent(parent), (ANY, 1, *member)
        case ast.Attribute(attr="pop" | "popleft" | "get" | "get_nowait"):
            call = names.parent(parent)
            key = _step(call.args[0]) if isinstance(call, ast.Call) and call.args else ANY
            if ANY in (at[0], key) or at[0] == key:
                yield call, member


def _assigned(target: ast.AST, at: Path) -> Iterator[Holder]:
    """Yield the places that read what is assigned to the target."""
    match target:
        case ast.Tuple(elts=members) | ast.List(elts=members) if at:
            for index, member in enumerate(members):
                if at[0] in (ANY, index):
                    yield from _assigned(member, at[1:])
        case ast.Subscript(value=container, slice=index):
            yield from _assigned(container, (_step(index), *at))
        case ast.Call(func=ast.Attribute(value=container, attr="setdefault")):
            yield from _assigned(container, (ANY, *at))
        case ast.Attribute(attr=name):
            for node in ast.walk(names.enclosing(target, ())):
                if isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Load):
                    yield node, at
        case ast.Name():
            for node in names.reached_from(target):
                yield node, at


def _step(index: ast.AST | None) -> int | str:
    return index.value if isinstance(index, ast.Constant) and isinstance(index.value, int | str) else ANY
