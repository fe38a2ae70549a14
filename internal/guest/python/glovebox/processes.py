"""Lets worker processes find the user's functions, however they are started."""

import functools
import os
import sys
from typing import Any

from glovebox import hooks, source

_DIRECTORY = "/tmp/.workers"


def install() -> None:
    """Adapt multiprocessing and joblib when they are imported."""
    hooks.after_import("multiprocessing.context", _prefer_fork)
    hooks.after_import("multiprocessing.spawn", _share_definitions)
    hooks.after_import("joblib.externals.loky.backend.spawn", _share_definitions)


def _prefer_fork(context: Any) -> None:
    # The default until Python 3.14. It is the quickest, and workers see every variable.
    context._default_context._default_context = context._concrete_contexts["fork"]


def _share_definitions(spawn: Any) -> None:
    """Give a newly started interpreter a module to import in place of the user's code."""
    original = spawn.get_preparation_data

    @functools.wraps(original)
    def get_preparation_data(*args: Any, **options: Any) -> dict[str, Any]:
        data: dict[str, Any] = original(*args, **options)
        path = _write_definitions()
        data["sys_path"] = [*data.get("sys_path", sys.path), _DIRECTORY]
        if "init_main_from_path" in data:
            data["init_main_from_path"] = path
        return data

    spawn.get_preparation_data = get_preparation_data


def _write_definitions() -> str:
    os.makedirs(_DIRECTORY, exist_ok=True)
    path = f"{_DIRECTORY}/{source.MODULE}.py"
    # By rename, since an earlier worker may be reading it.
    with open(f"{path}.new", "w", encoding="utf-8") as file:
        file.writelines(_definitions("".join(lines)) for lines in source.cells.values())
    os.replace(file.name, path)
    return path


def _definitions(text: str) -> str:
    """Return the part of a cell that a worker should run.

    Code with a `__name__` guard or a main() is written to be imported. Any other would start
    its pool again, so it is cut down to imports, functions, classes and constants.
    """
    import ast

    try:
        statements = ast.parse(text).body
    except SyntaxError:
        return ""

    def contains(node: ast.AST, kinds: tuple[type[ast.AST], ...]) -> bool:
        return any(isinstance(child, kinds) for child in ast.walk(node))

    def is_wanted(node: ast.stmt) -> bool:
        if isinstance(node, ast.ImportFrom):
            return node.module != "__future__"
        if isinstance(node, ast.Import | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return True
        if contains(node, (ast.Await, ast.AsyncFor, ast.AsyncWith)):
            return False
        return importable or (
            isinstance(node, ast.Assign | ast.AnnAssign) and not contains(node, (ast.Call,))
        )

    guarded = any(isinstance(node, ast.If) and "__name__" in ast.unparse(node.test) for node in statements)
    called = len(source.cells) == 1 and sys.modules[source.MODULE].__name__ == source.MODULE
    importable = guarded or called
    # A statement may have failed in its cell too, or need a variable that was left out.
    return "".join(
        f"try:\n    exec({ast.unparse(node)!r})\nexcept Exception:\n    pass\n"
        for node in statements
        if is_wanted(node)
    )
