"""A session's variables: saving them as a snapshot, loading one, and listing them.

A snapshot is numbered parts, which the server stores unread. The last is an index in JSON:

    {"format": 1, "cells": PART, "options": [[label, PICKLE]], "variables": {name: PICKLE},
     "groups": [[[name], PICKLE]], "imports": [module], "lost": [name]}

A PICKLE is [PART, ...]: the pickle's own part, then those of its large buffers. Each variable is
pickled alone, so that one that fails takes no other. Variables that share an object are also pickled
together, as a group, so that they still share it afterwards. Later releases must load all this.
"""

import json
from typing import Any

from glovebox import errors
from glovebox.host import Header, Host
from glovebox.state import listing, load, rebuild, save


def answer(request: Header, body: bytes, host: Host, namespace: dict[str, Any]) -> tuple[Header, bytes]:
    """Do what a run message with one of the modes save, restore and variables asks."""
    arguments = json.loads(body or b"{}")
    skip = set(arguments.get("skip") or ())
    rebuild.namespace = namespace
    try:
        host.interruptible = True
        if request["mode"] == "save":
            result: object = save.save(host, namespace, skip)
        elif request["mode"] == "restore":
            result = load.load(host, namespace, arguments["sizes"], skip)
        else:
            result = listing.describe(namespace)
        host.interruptible = False
    except BaseException as error:
        host.interruptible = False
        return errors.report(error, request, namespace), b""
    return {"type": "done"}, json.dumps(result).encode()
