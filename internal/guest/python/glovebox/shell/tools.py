"""The caller's tools in a shell: a function for each, which runs bin/call-tool to bring its call here."""

import _socket
import json
import os
from contextlib import suppress
from typing import NoReturn

from glovebox import values
from glovebox.host import Header, Host
from glovebox.shell import GUEST_DIRECTORY, bash, wire
from glovebox.tools import rounds

# `echo JSON | tool` would pass for a call with no arguments. Two get it the usage instead.
_NOT_FROM_A_PIPE = "[[ $# = 0 && -p /dev/stdin ]] && set -- '' ''"


class Tools:
    """One job's tools."""

    def __init__(self, host: Host, tools: list[Header]) -> None:
        self._host = host
        self._names = {tool["function"]: tool["name"] for tool in tools}
        self._job = os.urandom(6).hex()  # a command that outlives its job still has the functions
        self._waiting: list[tuple[rounds.Call, _socket.socket]] = []
        self._lull = rounds.Lull("/proc")

    def script(self, state: bytes, address: str) -> str:
        """Return a script that defines the functions, and keeps them out of the state that the job leaves."""
        names = " ".join(self._names)
        hides_some = any(f"{name} () \n".encode() in state for name in self._names)
        script = f"__glovebox_hidden={f'$(builtin declare -f {names})' if hides_some else ''}\n"
        for name in self._names:
            command = f'{GUEST_DIRECTORY}/bin/call-tool {self._job} {address} {name} "$#" <<<"${{1-}}"'
            script += f"function {name} {{ {_NOT_FROM_A_PIPE}; {command}; }}\n"
        undo = bash.quote(f'{{ builtin unset -f {names}; builtin eval "$__glovebox_hidden"; }} 2>/dev/null; ')
        return (
            f"{script}export -f {names}\n"
            f'[[ $__glovebox_end ]] && __glovebox_end={undo}$__glovebox_end && trap "$__glovebox_end" EXIT\n'
        )

    def take(self, connection: _socket.socket, header: Header, text: bytes) -> None:
        """Take a command's call. It is answered later, with those of other commands."""
        function = header["function"]
        try:
            if header["job"] != self._job:
                raise ValueError("this tool was for an earlier call, which has ended")
            arguments = values.encode_arguments(_parse(text, header["count"], function), function)
            self._waiting.append((rounds.Call(self._names[function], arguments), connection))
        except ValueError as error:
            _answer(connection, {"error": f"{function}: {error}"}, 2)

    def attend(self) -> float | None:
        """Send the calls, if no more are on their way. Return the seconds until the next look."""
        if not self._waiting:
            return None
        if not self._lull.has_come(len(self._waiting)):
            return self._lull.INTERVAL
        rounds.exchange(self._host, [call for call, _ in self._waiting])
        if self._waiting[-1][0].outcome is rounds.STOPPED:  # the script is not to go on, and a signal follows
            return self._lull.INTERVAL
        self.close()
        self._lull = rounds.Lull("/proc")
        return None

    def close(self) -> None:
        """Answer the commands that are waiting."""
        for call, connection in self._waiting:
            _answer(connection, call.outcome or {"error": "the shell ended before this tool was called"}, 1)
        self._waiting.clear()


def _parse(text: bytes, count: int, function: str) -> dict[str, object]:
    usage = f"""it takes one JSON object as its argument, as in {function} '{{"key": "value"}}'"""

    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not JSON")

    try:
        arguments = json.loads(text.strip() or b"{}", parse_constant=refuse) if count < 2 else None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{usage}, and this is not valid: {error}") from None
    if not isinstance(arguments, dict):
        raise ValueError(usage)
    return arguments


def _answer(connection: _socket.socket, outcome: Header, failure: int) -> None:
    if "error" in outcome:
        status, text = failure, outcome["error"]
    else:
        status, text = 0, json.dumps(outcome["value"], ensure_ascii=False, separators=(",", ":"))
    with suppress(OSError):  # the command has gone
        wire.send(connection, (status, f"{text}\n".encode(errors="replace")))
    connection.close()
