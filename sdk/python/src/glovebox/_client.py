"""The entry point."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from . import _agents, _frames
from ._agents import Analysis, GeneratedReport, QuestionOptions, ReportQuestionOptions
from ._execution import Asset, Execution, RunOptions, SandboxOptions, milliseconds, parse_asset, run
from ._frames import Frame, Frames, Table, Uploads, parse_frame
from ._lists import Page, fetch_page
from ._reports import Appearance, Report, parse_report
from ._session import Session
from ._transport import Transport, segment

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Self, Unpack

DEFAULT_URL = "http://127.0.0.1:9385"


class FileOptions(TypedDict, total=False):
    """What settles an ambiguous file. Whatever is left out is detected."""

    sheet: str
    header_row: int
    encoding: str
    separator: str
    decimal: str
    dayfirst: bool
    yearfirst: bool
    century: int
    swapped: bool
    multiline: bool
    totals: str
    locale: str
    description: str


class Client:
    """Calls one server as one owner, over kept-alive connections. Threads can share it.

    `url` defaults to $GLOVEBOX_URL and then to a local server, and `api_key` to
    $GLOVEBOX_API_KEY. `timeout` is the longest silence on a connection, in seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        tenant: str | None = None,
        timeout: float | None = None,
    ) -> None:
        headers = {}
        if key := api_key or os.environ.get("GLOVEBOX_API_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        if tenant:
            headers["X-Glovebox-Tenant"] = tenant
        self.url = url or os.environ.get("GLOVEBOX_URL") or DEFAULT_URL
        self._transport = Transport(self.url, headers, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the idle connections."""
        self._transport.close()

    def run(self, code: str, **options: Unpack[RunOptions]) -> Execution:
        """Run code in a new sandbox. A DataFrame in `frames` is stored only for this run."""
        uploads = Uploads(self._transport)
        try:
            return run(self._transport, "/v1/run", code, options, uploads)
        finally:
            uploads.discard()

    def session(self, *, idle_timeout: float | None = None, **options: Unpack[SandboxOptions]) -> Session:
        """Start a session. Use it in a `with` block, or it lives until its idle timeout."""
        fields = {**options, "idle_timeout_ms": milliseconds(idle_timeout)}
        return self.attach(self._transport.call("POST", "/v1/sessions", fields)["id"])

    def attach(self, session_id: str) -> Session:
        """Return a handle on an existing session."""
        return Session(self._transport, session_id)

    def sessions(self) -> list[Session]:
        """List the sessions, awake or asleep."""
        listed = self._transport.call("GET", "/v1/sessions")["sessions"]
        return [self.attach(session["id"]) for session in listed]

    def upload(self, table: Table, description: str | None = None, *, name: str = "data") -> Frame:
        """Store a DataFrame or an Arrow table until it is deleted."""
        return _frames.upload_table(self._transport, table, name, description)

    def upload_file(self, path: str | os.PathLike[str], **options: Unpack[FileOptions]) -> list[Frame]:
        """Store a CSV, Excel, JSON, Parquet or Arrow file, as a frame for each sheet.

        Each of the frames' notes is also a FileWarning. An ambiguous file raises an APIError with `choices`.
        """
        source = Path(path)
        with source.open("rb") as file:
            return _frames.import_file(self._transport, file, {"name": source.name, **options})

    def dataframe(self, frame_id: str) -> pd.DataFrame:
        """Fetch a frame by its id."""
        return _frames.fetch_dataframe(self._transport, frame_id)

    def delete_frame(self, frame_id: str) -> None:
        """Remove a frame by its id."""
        _frames.delete_frame(self._transport, frame_id)

    def asset(self, asset_id: str) -> Asset:
        """Return an image or a file, with a newly signed URL."""
        reply = self._transport.call("GET", f"/v1/assets/{segment(asset_id)}")
        return parse_asset(reply, self._transport)

    def query(
        self,
        datasource: str,
        sql: str,
        *,
        role: str | None = None,
        variables: Mapping[str, object] | None = None,
    ) -> Frame:
        """Run read-only SQL on one of the server's datasources, and store the result."""
        fields = {"sql": sql, "role": role, "variables": variables}
        reply = self._transport.call("POST", f"/v1/datasources/{segment(datasource)}/query", fields)
        return parse_frame(reply, self._transport)

    def create_report(self, code: str, *, frames: Frames | None = None, **look: Unpack[Appearance]) -> Report:
        """Verify a React component and store the report. See `APIError.diagnostics`."""
        with Uploads(self._transport).kept_on_success(frames) as ids:
            fields = {"code": code, "frames": ids, **look}
            reply = self._transport.call("POST", "/v1/reports", fields)
        return parse_report(reply, self._transport)

    def report(self, report_id: str) -> Report:
        """Return a stored report, with its source and a newly signed URL."""
        reply = self._transport.call("GET", f"/v1/reports/{segment(report_id)}")
        return parse_report(reply, self._transport)

    def frames(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Frame]:
        """List the stored frames: all of them, or a page of `limit`."""
        return fetch_page(self._transport, "frames", parse_frame, limit, cursor)

    def assets(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Asset]:
        """List the stored images and files: all of them, or a page of `limit`."""
        return fetch_page(self._transport, "assets", parse_asset, limit, cursor)

    def reports(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Report]:
        """List the stored reports: all of them, or a page of `limit`."""
        return fetch_page(self._transport, "reports", parse_report, limit, cursor)

    def generate_report(self, question: str, **options: Unpack[ReportQuestionOptions]) -> GeneratedReport:
        """Have the server's model answer with a verified report."""
        return _agents.generate_report(self._transport, question, options)

    def analyze(self, question: str, **options: Unpack[QuestionOptions]) -> Analysis:
        """Have the server's model answer in Markdown, with its charts, frames and code."""
        return _agents.analyze(self._transport, question, options)

    def delete_tenant(self, tenant: str) -> None:
        """Remove all that a tenant of this key owns."""
        self._transport.call("DELETE", f"/v1/tenants/{segment(tenant)}")
