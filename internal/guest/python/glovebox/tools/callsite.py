"""Tells whether the code is going to await what a call gives.

A plain call must give the value itself, and one among several in asyncio.gather must not block. One
cell can have both, so the source decides: flow.py follows the result to an await, or to its last use.
"""

import ast
import functools
import itertools
import linecache
import re
from types import CodeType, FrameType
from typing import NamedTuple

from glovebox import source
from glovebox.tools import flow, names

_CO_COROUTINE = 0x80


class Place(NamedTuple):
    """A call in the user's code, and where a tool's result is in what it gives."""

    file: str
    line: int
    code: CodeType
    offset: int
    path: flow.Path


def find_awaiter(caller: FrameType) -> Place | None:
    """Return where the caller's present call will be awaited: in its frame, or one that it returns to."""
    frame: FrameType | None = caller
    fate: bool | flow.Path = ()
    is_followed = False
    while frame and not isinstance(fate, bool):
        if frame.f_globals.get("__name__", "").startswith(("asyncio.", "glovebox.")):
            break
        code = frame.f_code
        # A library that calls a tool, as a decorator does, is taken to return the result.
        if source.is_users(frame) and not is_followed:
            path, fate = fate, _fate(code.co_filename, code, frame.f_lasti, fate)
            if fate is True:
                return Place(code.co_filename, frame.f_lineno, code, frame.f_lasti, path)
            if code.co_name == "<genexpr>" and not isinstance(fate, bool):
                fate = fate[1:]  # it gives its members one by one
        # Before Python 3.12 a comprehension has a frame, and the source has led through the next one too.
        is_followed = code.co_name in ("<listcomp>", "<setcomp>", "<dictcomp>")
        frame = frame.f_back
    return None


def may_pass_for_a_value(place: Place) -> bool:
    """Report whether the code can do anything with that call's coroutine but await it or leave it."""
    tree = _parse(place.file)
    call = tree and _call_at(tree, *_position(place.code, place.offset))
    return not isinstance(call, ast.Call) or flow.may_pass_for_a_value(call, place.path, _cells_that_define)


def forget() -> None:
    """Drop what has been parsed. The files may have changed by the next run."""
    _fate.cache_clear()
    _parse.cache_clear()


@functools.cache
def _fate(file: str, code: CodeType, offset: int, path: flow.Path) -> bool | flow.Path:
    """Do flow.follow for the call at that instruction."""
    if (tree := _parse(file)) is None:
        return bool(code.co_flags & _CO_COROUTINE) or path
    call = _call_at(tree, *_position(code, offset))
    return flow.follow(call, path, _cells_that_define) if isinstance(call, ast.Call) else False


def _position(code: CodeType, offset: int) -> tuple[int | None, ...]:
    return next(itertools.islice(code.co_positions(), offset // 2, None))


def _call_at(tree: ast.AST, *place: int | None) -> ast.AST | None:
    """Return what an instruction at that place calls, or takes its next item from."""
    line, end_line, column, end_column = place
    for node in ast.walk(tree):
        if not isinstance(node, ast.expr | ast.stmt):
            continue
        if (node.end_lineno, node.end_col_offset) != (end_line, end_column):
            continue
        # Where a call of a method begins depends on the version of Python. No two calls end in one place.
        if isinstance(node, ast.Call):
            return node
        # Python 3.11 gives a loop's whole extent, which may end with a call in its body.
        if (node.lineno, node.col_offset) == (line, column):
            match node:
                case ast.For(iter=items):
                    return items
                case ast.ListComp(generators=[only]) | ast.GeneratorExp(generators=[only]):
                    return only.iter
    return None


def _cells_that_define(function: str) -> list[ast.AST]:
    defines = re.compile(rf"(?:def|class) {function}\b|^{function} *=").search
    files = [file for file, lines in source.cells.items() if any(map(defines, lines))]
    return [tree for tree in map(_parse, files) if tree]


@functools.cache
def _parse(file: str) -> ast.AST | None:
    text = "".join(source.cells.get(file) or linecache.getlines(file))
    try:
        return names.parse(text) if text else None
    except (SyntaxError, ValueError):
        from glovebox.notebook import syntax

        try:
            return names.parse(syntax.translate(text, file))
        except (SyntaxError, ValueError):
            return None
