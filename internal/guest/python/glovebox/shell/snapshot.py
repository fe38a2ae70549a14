"""Saves, restores and lists a shell's state, which is a script.

A snapshot is one part, which later releases must load: a line of JSON, {"format": 1, "environment": {}},
with the environment that the shell started with, and then the script.
"""

import json
import re

from glovebox.host import Host
from glovebox.shell import bash

_MESSAGE_BYTES = 4 << 20
_SUMMARY_LENGTH = 100
_SET_BY_BASH = ("HOSTNAME", "HOSTTYPE", "MACHTYPE", "OLDPWD", "OPTERR", "OSTYPE", "PS4", "SHELL", "TERM")
_VARIABLE = re.compile(r"^declare -(\S+) (\w+)(?:=(.*))?$", re.MULTILINE)
_FUNCTION = re.compile(r"^(\S+) \(\) $", re.MULTILINE)


def save(host: Host, script: bytes, environment: dict[str, str]) -> dict[str, list[str]]:
    """Send the snapshot, and say what is in it."""
    content = memoryview(json.dumps({"format": 1, "environment": environment}).encode() + b"\n" + script)
    for start in range(0, len(content), _MESSAGE_BYTES):
        host.send({"type": "output", "name": "0"}, content[start : start + _MESSAGE_BYTES])
    return {"names": [variable["name"] for variable in describe(script, environment)]}


def load(host: Host, size: int, environment: dict[str, str]) -> bytes:
    """Return the snapshot's script, with whatever this shell's own environment has anew."""
    content = b""
    while len(content) < size:
        content += host.call({"type": "load_part", "name": "0", "offset": len(content)})[1]
    header, _, script = content.partition(b"\n")
    before = json.loads(header)["environment"]
    return script + bash.exports({k: v for k, v in environment.items() if before.get(k) != v}).encode()


def describe(script: bytes, environment: dict[str, str]) -> list[dict[str, str]]:
    """List the variables and functions that commands have added."""
    text = script.decode(errors="replace")
    found = {
        name: ("array" if set(flags) & set("aA") else "string", value[:_SUMMARY_LENGTH])
        for flags, name, value in _VARIABLE.findall(text)
        if name not in environment and name not in _SET_BY_BASH and not name.lower().endswith("_proxy")
    }
    found.update(dict.fromkeys(_FUNCTION.findall(text), ("function", "")))
    return [
        {"name": name, "type": kind, "summary": summary} for name, (kind, summary) in sorted(found.items())
    ]
