"""A client that does on the wire what AskTable's does, and is as trusting.

Data goes in as pickles inside code, whose replies are ignored. It never looks at
the status of a run, and it unpickles whatever comes back.
"""

import base64
import json
import os
import pickle
from types import SimpleNamespace
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def post(path: str, body: object) -> tuple[int, Any]:
    request = Request(
        os.environ["GLOVEBOX_URL"] + path, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    try:
        with urlopen(request) as reply:
            return reply.status, json.load(reply)
    except HTTPError as refusal:
        return refusal.code, json.load(refusal)


def unpickling(value: object) -> str:
    return f"pickle.loads(base64.b64decode('{base64.b64encode(pickle.dumps(value)).decode()}'))"


class Executor:
    def __init__(self, *packages: str) -> None:
        status, reply = post("/python/executor", {"packages": packages})
        assert status == 201, reply
        self.id = reply["executor_id"]

    def execute(
        self, code: str, variables: dict[str, object] | None = None, **dataframes: object
    ) -> SimpleNamespace:
        if variables:
            self.send(f"\nvars_dict = {unpickling(variables)}\nlocals().update(vars_dict)\n")
        for name, frame in dataframes.items():
            self.send(
                f"\nimport pickle\nimport base64\ndf = {unpickling(frame)}\n"
                f"_saved_dataframes['{name}'] = {{'df': df, 'description': 'sent'}}\n"
            )
        return self.send(code)

    def send(self, code: str) -> SimpleNamespace:
        _, reply = post(f"/python/executor/{self.id}/code", {"code": code})
        saved = {
            name: pickle.loads(base64.b64decode(text)) for name, text in reply.get("dataframes", {}).items()
        }
        return SimpleNamespace(stdout=reply.get("stdout"), error=reply.get("error"), saved=saved)
