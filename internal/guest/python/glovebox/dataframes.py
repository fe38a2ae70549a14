"""load_dataframe and save_dataframe. Arrow and pandas are imported on first use."""

import json
import sys
from typing import Any

from glovebox.host import Host, ServerError


class Dataframes:
    """A sandbox's way to its frames."""

    def __init__(self, host: Host) -> None:
        self._host = host
        # Code can put frames here itself, through frames_variable: {name: {"df": ..., "description": ...}}.
        self.injected: dict[str, dict[str, Any]] = {}

    def load(self, id: str, exact: bool = False) -> Any:
        """Return a frame, by name or id, as a DataFrame that is free to be modified.

        Decimals, and integers with gaps, are floats as read_csv has them. If exact is true they
        are Decimal and Int64, as are integers that a float would round.
        """
        if not isinstance(id, str):
            raise TypeError(f"load_dataframe takes a frame's name or id as a string, not {type(id).__name__}")
        if id in self.injected:
            return self.injected[id]["df"].copy()
        try:
            reply, body = self._host.call({"type": "load_frame", "name": id[:1000], "format": _format()})
        except ServerError as refusal:
            others = f"; sent by the client: {', '.join(map(str, self.injected))}" if self.injected else ""
            raise LookupError(f"{refusal}{others}") from None
        if "path" not in reply:
            return _from_records(json.loads(body), exact=exact)
        from glovebox import frames

        return frames.to_pandas(frames.read(reply["path"]), exact=exact)

    def save(self, df: Any, description: str = "", name: str = "") -> str:
        """Store a DataFrame or Series as a new frame, and return its id.

        From then on `name` means this frame, whichever it meant before.
        """
        form = _format()
        if form == "arrow":
            from glovebox import frames

            data = frames.serialize(frames.to_table(df))
        else:
            from glovebox import values

            data = memoryview(values.encode(df, lenient=False, limit=sys.maxsize))
        request = {"type": "save_frame", "description": str(description or "")[:10_000], "format": form}
        request["name"] = str(name or "")[:1000]
        try:
            reply, _ = self._host.call(request, data)
        except ServerError as refusal:
            raise ValueError(f"the frame was not saved: {refusal}") from None
        return str(reply["id"])


def _from_records(rows: list[dict[str, Any]], *, exact: bool) -> Any:
    import pandas as pd

    frame = pd.DataFrame(rows)
    for name in frame.select_dtypes("float"):
        values = [row[name] for row in rows]
        present = [value for value in values if value is not None]
        if all(type(value) is int for value in present) and (exact or max(map(abs, present)) > 2**53):
            frame[name] = pd.array(values, dtype="Int64")
    return frame


def _format() -> str:
    # Pyodide can't map the server's files, and may have no pyarrow.
    return "json" if sys.platform == "emscripten" else "arrow"
