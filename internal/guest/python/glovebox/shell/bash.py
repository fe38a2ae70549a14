"""One bash process for one job. It starts ahead of the job, and waits for its script.

A session's state is a script that the last bash wrote as it ended, and that the next one runs
first. So `exit`, `set -e` and a timeout end only the job, and a snapshot has only bytes to keep.
"""

import _signal
import json
import os
from contextlib import suppress

_BASH = "/bin/bash"
_END = b"\0"  # of a state that was written whole

# bash maintains these itself.
_OWN_VARIABLES = (
    "BASH|BASH_*|BASHOPTS|BASHPID|COMP_*|DIRSTACK|EPOCH*|EUID|FUNCNAME|GROUPS|HISTCMD|IFS|LINENO|OPTIND|"
    "PIPESTATUS|PPID|PWD|RANDOM|SECONDS|SHELLOPTS|SHLVL|SRANDOM|UID|_|__glovebox_*"
)
_ALL_VARIABLES = " ".join(f'"${{!{c}@}}"' for c in "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")
# It has only builtins, so that it starts no process.
_WRITE_STATE = (
    "set +euvx; trap - ERR DEBUG; [[ $__glovebox_written ]] || { __glovebox_written=1; "
    'builtin eval "$__glovebox_undo"; '
    """builtin printf 'builtin cd -- %q 2>/dev/null\\n' "$PWD"; builtin umask -p; builtin shopt -p; """
    f"for __glovebox_name in {_ALL_VARIABLES}; do case $__glovebox_name in {_OWN_VARIABLES}) ;; "
    '*) builtin declare -p "$__glovebox_name" ;; esac; done; '
    "builtin declare -f; builtin printf '\\0'; }"
)


def quote(text: str) -> str:
    """Return the text as one word of bash."""
    return "'" + text.replace("'", "'\\''") + "'"


def exports(variables: dict[str, str]) -> str:
    """Return a script that exports the variables."""
    return "".join(f"export {quote(f'{name}={value}')}\n" for name, value in variables.items())


def assignments(variables: dict[str, object]) -> str:
    """Return a script that sets the variables. ValueError names one that bash can't hold."""
    script = ""
    for name, value in variables.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"variables has {name!r:.60}, but a shell's names are letters, digits and _")
        if "\0" in text:
            raise ValueError(f"the variable {name} has a NUL character: pass it as stdin, or as a file")
        # Had an earlier job made it an array or an integer, bash would evaluate the text.
        script += f"builtin unset -v {name}; {name}={quote(text)}\n"
    return script


def exports_for_call(variables: dict[str, str]) -> str:
    """Return a script that exports the variables, and has the state keep what they were before."""
    names = [name for name in variables if name.isascii() and name.isidentifier()]
    undo = "".join(f"unset {name}\n${{{name}@A}}\n" for name in names)
    return f'__glovebox_undo="{undo}"\n{exports(variables)}' if variables else ""


class Bash:
    """A bash in a process group of its own."""

    def __init__(self) -> None:
        # bash opens these pipes by way of /proc, so that commands inherit no descriptor of ours.
        self._script, self._script_writer = os.pipe()
        self.state_pipe, self._state_writer = os.pipe()
        os.set_blocking(self.state_pipe, False)
        self._state = b""
        self.status: int | None = None  # once it has ended; negative for a signal
        # This is all on line 1, so that the code's lines have their own numbers.
        program = (
            f'. {_path(self._script)}; eval "$__glovebox_code"; '
            '{ __glovebox_status=$?; set +x; builtin eval "$__glovebox_end"; } 2>/dev/null; '
            "builtin exit $__glovebox_status"
        )
        self.pid = os.posix_spawn(
            _BASH,
            ["bash", "--norc", "-c", program],
            {},
            setpgroup=0,
            setsigdef=_signal.valid_signals() - {_signal.SIGKILL, _signal.SIGSTOP},
        )

    def start(self, code: str, state: bytes, settings: str, *, keep_state: bool) -> None:
        """Have it run state and settings, which are scripts, and then the code."""
        end = f"{{ {_WRITE_STATE} >{_path(self._state_writer)}; }} 2>/dev/null" if keep_state else ""
        first = f"__glovebox_code={quote(code)} __glovebox_end={quote(end)} SECONDS=0\n"
        if keep_state:
            first += 'trap "$__glovebox_end" EXIT\n'
        with open(self._script_writer, "wb") as script:
            self._script_writer = -1
            script.write(first.encode() + state + settings.encode(errors="replace"))

    def read_state(self) -> None:
        """Take what it has written of its state."""
        with suppress(BlockingIOError):
            while part := os.read(self.state_pipe, 1 << 16):
                self._state += part

    def close(self) -> bytes | None:
        """Return its last state, unless it ended without writing one."""
        self.read_state()
        for fd in self._script, self._script_writer, self.state_pipe, self._state_writer:
            if fd >= 0:
                os.close(fd)
        return self._state.removesuffix(_END) if self._state.endswith(_END) else None


def family_groups(leader: int) -> set[int]:
    """Return the process groups of all that a bash has started: timeout, for one, makes its own."""
    children: dict[int, list[tuple[int, int]]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stat:
            _, parent, group, *_ = stat.read().rpartition(b")")[2].split()
            children.setdefault(int(parent), []).append((int(pid), int(group)))
    family = [(leader, leader)]
    for member, _ in family:
        family += children.pop(member, ())
    return {group for _, group in family} - {os.getpgrp()}


def signal_groups(groups: set[int], number: int) -> None:
    """Signal those of the process groups that are left."""
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, number)


def _path(fd: int) -> str:
    return f"/proc/{os.getpid()}/fd/{fd}"
