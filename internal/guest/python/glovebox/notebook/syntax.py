"""Rewrites a notebook's lines as calls, each on the line where it stood."""

import _ast
import re
import sys

from glovebox import source
from glovebox.notebook import magics

_NAME = "__notebook__"
_CELL_MAGIC = re.compile(r"((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(\w+)(.*)\n?")
_LINE = re.compile(r"""(\s*(?:[\w.,()\[\]'" ]+=\s*)?)(!!?(?!=)|%(?=[A-Za-z]))(.*)""")
_BARE_PIP = re.compile(r"(\s*)()(pip3? +install .*)")


def translate(text: str, name: str) -> str:
    """Return the text as Python. What is wrong with it otherwise stays wrong."""
    vars(sys.modules[source.MODULE])[_NAME] = magics
    text = text.replace("\r\n", "\n")
    if match := _CELL_MAGIC.match(text):
        before, magic, arguments = match.groups()
        return f"{before}{_NAME}.cell({magic!r}, {arguments.strip()!r}, {text[match.end() :]!r})"
    lines = text.split("\n")
    # The compiler says which line is next, so a string or a formula that looks like a command is left alone.
    while (index := _first_error(lines, name)) is not None:
        if not (match := _LINE.fullmatch(lines[index]) or _BARE_PIP.fullmatch(lines[index])):
            break
        start, mark, command = match.groups()
        last = index
        while command.endswith("\\") and last + 1 < len(lines):
            last += 1
            command, lines[last] = f"{command[:-1]} {lines[last]}", ""
        if mark in ("%", ""):
            magic, _, arguments = command.partition(" ")
            lines[index] = f"{start}{_NAME}.line({magic!r}, {arguments.strip()!r})"
        else:
            lines[index] = f"{start}{_NAME}.system({command!r}, capture={mark == '!!' or '=' in start})"
    return "\n".join(lines)


def _first_error(lines: list[str], name: str) -> int | None:
    try:
        compile("\n".join(lines), name, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        if error.lineno and error.lineno <= len(lines):
            return error.lineno - 1
    return None
