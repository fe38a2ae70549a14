"""What a notebook's lines are rewritten to call."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType, FrameType, ModuleType
from typing import Any

from glovebox import display, source

# A pip command that needs no shell, and so works under every policy.
_PIP = re.compile(
    r"\s*(?:\S*python[\d.]* +-m +|uv +)?(?:pip3?|conda|mamba) +((?:[^;&|<>`$'\"]|'[^']*'|\"[^\"]*\")*)"
)
# Ways of silencing pip, which need no shell either: this one says little, and a refusal should be read.
_SILENCER = re.compile(r"\s*(?:[12&]?> */dev/null|2>&1|\| *(?:tail|head)(?: +-n)?(?: *-?\d+)?)(?=\s|$)")
_SHELL_ALIASES = ("ls", "cat", "cp", "mv", "rm", "rmdir", "mkdir")
# These ask for what happens here anyway, or set up a screen that there isn't.
_NEEDLESS = ("matplotlib", "config", "load_ext", "reload_ext", "autoreload", "precision", "xmode", "pdb")


class UsageError(Exception):
    """A magic that there isn't, or that was used wrongly."""


def system(command: str, *, capture: bool) -> list[str] | None:
    """Run `!command`. As in a notebook, one that fails raises nothing."""
    return _system(_expand(command, sys._getframe(1)), sys._getframe(1), capture=capture)


def line(name: str, arguments: str) -> object:
    """Run `%name arguments`."""
    caller = sys._getframe(1)
    if name in _NEEDLESS:
        return None
    if name in _SHELL_ALIASES:
        return _system(f"{name} {_expand(arguments, caller)}", caller)
    if name in _TIMERS:
        return _TIMERS[name](arguments, None, caller)
    if name not in _LINE_MAGICS:
        raise _unknown(f"%{name}")
    return _LINE_MAGICS[name](_expand(arguments, caller), caller)


def cell(name: str, arguments: str, body: str) -> object:
    """Run `%%name arguments`, which takes the rest of the cell."""
    caller = sys._getframe(1)
    if name in _TIMERS:
        return _TIMERS[name](arguments, body, caller)
    if name == "script" and arguments in ("bash", "sh"):
        name = arguments
    if name not in _CELL_MAGICS:
        raise _unknown(f"%%{name}")
    return _CELL_MAGICS[name](_expand(arguments, caller), body, caller)


def _unknown(magic: str) -> UsageError:
    known = [f"%{name}" for name in (*_LINE_MAGICS, *_TIMERS)] + [
        f"%%{name}" for name in (*_CELL_MAGICS, *_TIMERS)
    ]
    return UsageError(
        f"there is no magic {magic} here. A %% magic must begin its cell. These work: {' '.join(known)}"
    )


def _expand(text: str, caller: FrameType) -> str:
    if "{" not in text and "$" not in text:
        return text
    from glovebox.notebook import commands

    return commands.expand(text, caller)


def _commands(caller: FrameType) -> ModuleType:
    if sys.platform == "emscripten":
        raise UsageError("Pyodide has no shell: use the language python or bash")
    caller.f_builtins["__import__"]("subprocess")  # allowed_imports has its say
    from glovebox.notebook import commands

    return commands


def _system(command: str, caller: FrameType, *, capture: bool = False) -> list[str] | None:
    if not capture and (match := _PIP.fullmatch(_without_silencers(command))):
        _pip(match[1], caller)
        return None
    lines: list[str] = _commands(caller).run(command, capture=capture)[1]
    return lines if capture else None


def _pip(arguments: str, _caller: FrameType) -> None:
    from glovebox import pip

    pip.main(shlex.split(_without_silencers(arguments), comments=True))


def _without_silencers(command: str) -> str:
    return _SILENCER.sub(" -q", command) if re.search(r"\binstall\b", command) else command


def _cd(arguments: str, _caller: FrameType) -> None:
    words = [word for word in shlex.split(arguments, comments=True) if word != "-q"]
    target = " ".join(words) or source.WORK
    before = os.getcwd()
    os.chdir(_visited[-1] if target == "-" else os.path.expanduser(target))
    _visited[:] = [before]
    if "" not in sys.path:  # a notebook imports from wherever it is
        sys.path.insert(0, "")
    if not arguments.startswith("-q"):
        print(os.getcwd())


_visited = [source.WORK]


def _env(arguments: str, caller: FrameType) -> object:
    name, *value = re.split(r"\s*=\s*|\s+", arguments, maxsplit=1)
    if not value:
        return os.environ[name] if name else dict(os.environ)
    # As the cell's own statement, for the strict policy to judge.
    exec("environ[name] = value", {"environ": os.environ, "name": name, "value": value[0]})
    print(f"env: {name}={value[0]}")
    return None


def _run(arguments: str, caller: FrameType) -> None:
    path, *rest = [word for word in shlex.split(arguments) if word != "-i"]
    path = path if os.path.exists(path) else f"{path}.py"
    with open(path, "rb") as file:
        code = compile(file.read(), os.path.abspath(path), "exec", dont_inherit=True)
    names = caller.f_globals
    before = sys.argv, {name: names.get(name) for name in ("__name__", "__file__")}
    sys.argv = [path, *rest]
    names.update(__name__="__main__", __file__=code.co_filename)
    if (directory := os.path.dirname(code.co_filename)) not in sys.path:  # for the modules beside it
        sys.path.insert(0, directory)
    try:
        exec(code, names)
    except SystemExit as leaving:  # the script has ended, and not the cell
        if leaving.code:
            raise
    finally:
        sys.argv = before[0]
        names.update(before[1])


def _who(_arguments: str, caller: FrameType) -> None:
    for name, value in sorted(caller.f_globals.items()):
        if not name.startswith("_"):
            print(name, type(value).__name__)


def _compile(text: str, caller: FrameType, first_line: int) -> CodeType:
    return source.compile_cell("\n" * (first_line - 1) + text, caller.f_code.co_filename, keep_result=True)


def _evaluate(code: CodeType, caller: FrameType) -> object:
    names = (
        caller.f_globals if caller.f_locals is caller.f_globals else {**caller.f_globals, **caller.f_locals}
    )
    if awaitable := eval(code, names):
        from glovebox import eventloop

        eventloop.complete(awaitable)
    return names.pop(source.RESULT, None)


def _time(arguments: str, body: str | None, caller: FrameType) -> object:
    from glovebox.notebook import timing

    code = _compile(arguments if body is None else body, caller, caller.f_lineno + (body is not None))
    return timing.once(lambda: _evaluate(code, caller))


def _timeit(arguments: str, body: str | None, caller: FrameType) -> object:
    from glovebox.notebook import timing

    options, statement = timing.split_options(arguments)
    # Above a body, the statement on the magic's own line sets up each run.
    set_up = _compile("" if body is None else statement, caller, caller.f_lineno)
    code = _compile(statement if body is None else body, caller, caller.f_lineno + (body is not None))
    names = {**caller.f_globals, **caller.f_locals}
    return timing.repeatedly(partial(eval, code, names), partial(eval, set_up, names), options)


def _writefile(arguments: str, body: str, _caller: FrameType) -> None:
    words = shlex.split(arguments)
    names = [word for word in words if word not in ("-a", "--append")]
    if len(names) != 1:
        raise UsageError("%%writefile takes the name of one file, and -a to append to it")
    path, appending = os.path.expanduser(names[0]), len(names) < len(words)
    verb = "Writing" if not os.path.exists(path) else "Appending to" if appending else "Overwriting"
    with open(path, "a" if appending else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")
    print(verb, names[0])


def _bash(arguments: str, body: str, caller: FrameType) -> None:
    words = shlex.split(arguments)
    if {"--out", "--err"} & set(words):
        raise UsageError("%%bash has no --out or --err here: use %%capture, or lines = !command")
    given = f"set -- {shlex.join(words[words.index('-s') + 1 :])};" if "-s" in words else ""
    status, _ = _commands(caller).run(given + "\n" * caller.f_lineno + body)
    if status and "--no-raise-error" not in words:
        raise sys.modules["subprocess"].CalledProcessError(status, "%%bash")


def _capture(arguments: str, body: str, caller: FrameType) -> None:
    import tempfile
    from types import SimpleNamespace

    # By descriptor, since it is mostly commands that people want to silence.
    saved = {fd: os.dup(fd) for fd in (1, 2)}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        try:
            os.dup2(out.fileno(), 1)
            os.dup2(err.fileno(), 2)
            _evaluate(_compile(body, caller, caller.f_lineno + 1), caller)
        finally:
            for fd, original in saved.items():
                os.dup2(original, fd)
                os.close(original)
        out.seek(0)
        err.seek(0)
        stdout, stderr = out.read(), err.read()
    for name in filter(str.isidentifier, arguments.split()):
        caller.f_globals[name] = SimpleNamespace(
            stdout=stdout, stderr=stderr, show=lambda: print(stdout, end="")
        )


def _display_as(kind: str) -> Callable[[str, str, FrameType], object]:
    return lambda _arguments, body, _caller: display.display({kind: body}, raw=True)


_TIMERS = {"time": _time, "timeit": _timeit}
_LINE_MAGICS: dict[str, Callable[[str, FrameType], Any]] = {
    **dict.fromkeys(("pip", "pip3", "conda"), _pip),
    **dict.fromkeys(("who", "whos"), _who),
    **dict.fromkeys(("env", "set_env"), _env),
    "cd": _cd,
    "pwd": lambda *_: os.getcwd(),
    "run": _run,
    "sx": lambda command, caller: _system(command, caller, capture=True),
}
_CELL_MAGICS: dict[str, Callable[[str, str, FrameType], Any]] = {
    **dict.fromkeys(("writefile", "file"), _writefile),
    **dict.fromkeys(("bash", "sh", "shell"), _bash),
    "capture": _capture,
    "html": _display_as("text/html"),
    "markdown": _display_as("text/markdown"),
    "latex": _display_as("text/latex"),
    "svg": _display_as("image/svg+xml"),
    "javascript": _display_as("application/javascript"),
}
