"""The user's code: its name, its text for tracebacks and inspect, and its compiled form."""

import _ast
import linecache
import os
from types import CodeType, FrameType
from typing import cast

WORK = "/work"
MODULE = "user_code"
FILE = f"/tmp/{MODULE}.py"  # in /work it would be an output
RESULT = "__result__"

# Code beyond this size is data, such as a pickle in a string. It isn't worth a second copy.
_KEPT_BYTES = 1 << 20
_KEPT_COLUMNS = 1000

# The lines of every piece of code that this sandbox has been given, by file name.
cells: dict[str, list[str]] = {}


def is_users(frame: FrameType) -> bool:
    """Report whether the frame runs code that the user sent, evaluated or put in a file."""
    name = frame.f_code.co_filename
    return name in cells or name == "<string>" or name.startswith(WORK + "/")


def register(text: str, *, session: bool) -> str:
    """Keep the text where tracebacks, inspect and other processes find it. Return its name."""
    name = f"<cell {len(cells) + 1}>" if session else FILE
    # str.splitlines() would also break at form feeds and the like, which the compiler doesn't.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    columns = _KEPT_COLUMNS if len(text) > _KEPT_BYTES else None
    cells[name] = [line[:columns] + "\n" for line in lines]
    for alias in name, FILE:
        linecache.cache[alias] = (len(text), None, cells[name], alias)
    if columns is None:
        _write(text)
    return name


def _write(text: str) -> None:
    try:
        fd = os.open(FILE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        try:
            os.write(fd, text.encode())
        finally:
            os.close(fd)
    except OSError:
        pass  # read-only or full; linecache still serves tracebacks and inspect


def compile_cell(text: str, name: str, *, keep_result: bool) -> CodeType:
    """Compile the text. With keep_result, a final expression is assigned to RESULT."""
    if "%matplotlib" in text:
        text = _without_matplotlib_magic(text, name)
    flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if not keep_result:
        return cast("CodeType", compile(text, name, "exec", flags, dont_inherit=True))
    tree = compile(text, name, "exec", flags | _ast.PyCF_ONLY_AST, dont_inherit=True)
    if tree.body and isinstance(last := tree.body[-1], _ast.Expr):
        target = _ast.Name(RESULT, _ast.Store())
        tree.body[-1] = assignment = _ast.Assign([target], last.value)
        for node in target, assignment:
            node.lineno, node.col_offset = last.lineno, last.col_offset
            node.end_lineno, node.end_col_offset = last.end_lineno, last.end_col_offset
    return cast("CodeType", compile(tree, name, "exec", flags, dont_inherit=True))


def _without_matplotlib_magic(text: str, name: str) -> str:
    """Blank a notebook's `%matplotlib inline`, which asks for what happens here anyway."""
    try:
        compile(text, name, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError:
        return "\n".join("" if line.startswith("%matplotlib") else line for line in text.split("\n"))
    return text
