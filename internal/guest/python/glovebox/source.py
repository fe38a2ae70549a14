"""The user's code: its name, its text for tracebacks and inspect, and its compiled form."""

import _ast
import linecache
import os
from contextlib import suppress
from types import CodeType, FrameType
from typing import cast

WORK = "/work"
WRITABLE = (f"{WORK}/", "/mnt/data/", "/home/user/", "/tmp/")
MODULE = "user_code"
FILE = f"{WORK}/{MODULE}.py"  # code often reads and writes beside __file__
RESULT = "__result__"

# Code beyond this size is data, such as a pickle in a string. It isn't worth a second copy.
_KEPT_BYTES = 1 << 20
_KEPT_COLUMNS = 1000

# The lines of every piece of code that this sandbox has been given, by file name.
cells: dict[str, list[str]] = {}
_written_by = 0  # the process that put FILE on disk, if it is there


def is_users(frame: FrameType) -> bool:
    """Report whether the frame runs code that the user sent, evaluated or put in a file."""
    return is_users_file(frame.f_code.co_filename)


def is_users_file(name: str) -> bool:
    """Report the same of the code that has this file name."""
    return name in cells or name in ("<string>", "<stdin>") or name.startswith(WRITABLE)


def register(text: str, *, session: bool) -> str:
    """Keep the text where tracebacks, inspect and other processes find it. Return its name."""
    name = f"<cell {len(cells) + 1}>" if session else FILE
    # str.splitlines() would also break at form feeds and the like, which the compiler doesn't.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    columns = _KEPT_COLUMNS if len(text) > _KEPT_BYTES else None
    cells[name] = [line[:columns] + "\n" for line in lines]
    for alias in name, FILE:
        linecache.cache[alias] = (len(text), None, cells[name], alias)
    # Only code that knows its own name can read or start itself. No other finds a stray file.
    if columns is None and ("__file__" in text or "argv[0]" in text):
        _write(text)
    return name


def _write(text: str) -> None:
    global _written_by
    try:
        with open(FILE, "xb") as file:
            _written_by = os.getpid()
            file.write(text.encode())
    except OSError:
        pass  # read-only, full, or the user's own file; linecache still serves tracebacks and inspect


def remove_file() -> None:
    """Take the code out of the work directory, where it would pass for an output."""
    global _written_by
    if _written_by == os.getpid():
        _written_by = 0
        with suppress(OSError):
            os.remove(FILE)


def compile_cell(text: str, name: str, *, keep_result: bool) -> CodeType:
    """Compile Python or a notebook's cell. With keep_result, a final expression is assigned to RESULT."""
    try:
        return _compile(text, name, keep_result)
    except SyntaxError:
        if "!" not in text and "%" not in text and "pip" not in text:
            raise
    from glovebox.notebook import syntax

    return _compile(syntax.translate(text, name), name, keep_result)


def _compile(text: str, name: str, keep_result: bool) -> CodeType:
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
