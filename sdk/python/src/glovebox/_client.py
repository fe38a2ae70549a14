"""The entry points."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from typing_extensions import Unpack

from . import _agents, _frames, _functions, _runs
from ._agents import Analysis, GeneratedReport, QuestionOptions, ReportQuestionOptions
from ._assets import Asset
from ._datasources import Catalogue, Datasource, Match, Role, Table, role_parameters
from ._execution import Execution
from ._frames import FileOptions, Frame, Frames, Tabular, Uploads
from ._functions import ToolResult
from ._io import IO, AsyncIO, BlockingIO
from ._modes import Async, Closing, M, Sync, opener, operation
from ._records import Page
from ._reports import Appearance, Report
from ._runs import Run, RunOptions, SandboxOptions, StartOptions
from ._session import Session
from ._transport import Transport, milliseconds, query, segment
from ._workspace import Workspace, WorkspaceOptions, WorkspaceSummary

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_URL = "http://127.0.0.1:9385"

T = TypeVar("T")


class _Client(Closing[M]):
    _io: ClassVar[Callable[[], IO]]

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        tenant: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """`url` defaults to $GLOVEBOX_URL and then to a local server, and `api_key` to $GLOVEBOX_API_KEY.

        `timeout` is the longest silence on a connection, in seconds.
        """
        headers = {}
        if key := api_key or os.environ.get("GLOVEBOX_API_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        if tenant:
            headers["X-Glovebox-Tenant"] = tenant
        self.url = url or os.environ.get("GLOVEBOX_URL") or DEFAULT_URL
        self._transport = Transport(type(self)._io(), self.url, headers, timeout)

    @operation
    async def close(self) -> None:
        """Close the idle connections."""
        await self._close()

    async def _close(self) -> None:
        await self._transport.io.close()

    # Runs and sessions

    @operation
    async def run(self, code: str, **options: Unpack[RunOptions]) -> Execution[M]:
        """Run code in a new sandbox, where it can call `tools`. DataFrames in `frames` last for the run."""
        uploads = Uploads(self._transport)
        try:
            return await _runs.run(self._transport, "/v1/run", code, options, uploads)
        finally:
            await uploads.discard()

    @operation
    async def start(self, code: str, **options: Unpack[StartOptions]) -> Run[M]:
        """Run code in a new sandbox, in the background."""
        return await _runs.start(self._transport, "/v1/run", code, options)

    def attach_run(self, run_id: str) -> Run[M]:
        """Return a handle on a background run."""
        return Run(self._transport, run_id)

    @opener
    async def session(
        self, *, idle_timeout: float | None = None, **options: Unpack[SandboxOptions]
    ) -> Session[M]:
        """Start a session. Use it in a `with` block, or it lives until its idle timeout."""
        fields = {**options, "idle_timeout_ms": milliseconds(idle_timeout)}
        return self.attach((await self._transport.call("POST", "/v1/sessions", fields))["id"])

    def attach(self, session_id: str) -> Session[M]:
        """Return a handle on an existing session."""
        return Session(self._transport, session_id)

    @operation
    async def sessions(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Session[M]]:
        """List the sessions, the oldest first: all of them, or a page of `limit`."""
        page = await self._page(dict[str, Any], "sessions", limit, cursor)
        return Page((self.attach(session["id"]) for session in page), page.next_cursor)

    # Frames, images and files

    @operation
    async def upload(self, table: Tabular, description: str | None = None, *, name: str = "data") -> Frame[M]:
        """Store a DataFrame or an Arrow table until it is deleted."""
        return await _frames.upload_table(self._transport, table, name, description)

    @operation
    async def upload_file(
        self, path: str | os.PathLike[str], **options: Unpack[FileOptions]
    ) -> list[Frame[M]]:
        """Store a CSV, Excel, JSON, Parquet or Arrow file, as a frame for each sheet.

        Each of the frames' notes is also a FileWarning. An ambiguous file raises an APIError with `choices`.
        """
        with Path(path).open("rb") as file:
            return await _frames.import_file(self._transport, file, **{"name": Path(path).name, **options})

    @operation
    async def dataframe(self, frame_id: str) -> pd.DataFrame:
        """Fetch a frame by its id."""
        return await _frames.fetch_dataframe(self._transport, frame_id)

    @operation
    async def delete_frame(self, frame_id: str) -> None:
        """Remove a frame by its id."""
        await self._transport.call("DELETE", _frames.frame_path(frame_id))

    @operation
    async def frames(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Frame[M]]:
        """List the stored frames, the newest first: all of them, or a page of `limit`."""
        return await self._page(Frame[M], "frames", limit, cursor)

    @operation
    async def asset(self, asset_id: str) -> Asset[M]:
        """Return an image or a file, with a newly signed URL."""
        return await self._transport.get(Asset[M], f"/v1/assets/{segment(asset_id)}")

    @operation
    async def assets(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Asset[M]]:
        """List the stored images and files, as `frames` does."""
        return await self._page(Asset[M], "assets", limit, cursor)

    # Datasources

    @operation
    async def datasources(self) -> list[Datasource]:
        """List the datasources that this key can use."""
        reply = await self._transport.call("GET", "/v1/datasources")
        return self._transport.parse(list[Datasource], reply["datasources"])

    @operation
    async def catalogue(self, datasource: str, **role: Unpack[Role]) -> Catalogue:
        """List a datasource's tables and their columns."""
        return await self._transport.get(Catalogue, _datasource(datasource, "tables", role))

    @operation
    async def table(self, datasource: str, name: str, **role: Unpack[Role]) -> Table:
        """Describe a table, with sample values."""
        return await self._transport.get(Table, _datasource(datasource, f"tables/{segment(name)}", role))

    @operation
    async def search(self, datasource: str, words: str, **role: Unpack[Role]) -> list[Match]:
        """Find tables by names, descriptions and values, the best first."""
        reply = await self._transport.call("GET", _datasource(datasource, "search", role, q=words))
        return self._transport.parse(list[Match], reply["matches"])

    @operation
    async def query(
        self,
        datasource: str,
        sql: str,
        *,
        frames: Frames | None = None,
        description: str | None = None,
        **role: Unpack[Role],
    ) -> Frame[M]:
        """Run read-only SQL on a datasource, with `frames` as further tables, and store the result."""
        uploads = Uploads(self._transport)
        try:
            fields = {"sql": sql, "frames": await uploads.ids(frames), "description": description, **role}
            reply = await self._transport.call("POST", _datasource(datasource, "query", {}), fields)
        finally:
            await uploads.discard()
        return self._transport.parse(Frame[M], reply)

    # Reports and agents

    @operation
    async def create_report(
        self, code: str, *, frames: Frames | None = None, **look: Unpack[Appearance]
    ) -> Report[M]:
        """Verify a React component and store the report. See `APIError.diagnostics`."""
        async with Uploads(self._transport).kept_on_success(frames) as ids:
            reply = await self._transport.call("POST", "/v1/reports", {"code": code, "frames": ids, **look})
        return self._transport.parse(Report[M], reply)

    @operation
    async def report(self, report_id: str) -> Report[M]:
        """Return a stored report, with its source and a newly signed URL."""
        return await self._transport.get(Report[M], f"/v1/reports/{segment(report_id)}")

    @operation
    async def reports(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Report[M]]:
        """List the stored reports, as `frames` does."""
        return await self._page(Report[M], "reports", limit, cursor)

    @operation
    async def generate_report(
        self, question: str, **options: Unpack[ReportQuestionOptions]
    ) -> GeneratedReport[M]:
        """Have the server's model answer with a verified report."""
        return await _agents.generate_report(self._transport, question, options)

    @operation
    async def analyze(self, question: str, **options: Unpack[QuestionOptions]) -> Analysis[M]:
        """Have the server's model answer in Markdown, with its charts, frames and code."""
        return await _agents.analyze(self._transport, question, options)

    # Workspaces, and tools for a model of your own

    @operation
    async def workspace(
        self, workspace_id: str | None = None, **options: Unpack[WorkspaceOptions]
    ) -> Workspace[M]:
        """Open the workspace of that id, such as a chat's, and make it if need be. With no id, make one."""
        method, path = "POST", "/v1/workspaces"
        if workspace_id is not None:
            method, path = "PUT", f"{path}/{segment(workspace_id)}"
        async with Uploads(self._transport).kept_on_success(options.get("frames")) as ids:
            reply = await self._transport.call(method, path, {**options, "frames": ids})
        return self.attach_workspace(reply["id"])

    def attach_workspace(self, workspace_id: str) -> Workspace[M]:
        """Return a handle on an existing workspace."""
        return Workspace(self._transport, workspace_id)

    @operation
    async def workspaces(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[WorkspaceSummary]:
        """List the workspaces, as `frames` does."""
        return await self._page(WorkspaceSummary, "workspaces", limit, cursor)

    @operation
    async def tools(self) -> list[dict[str, Any]]:
        """Define the server's tools, as a chat completion request takes them."""
        return list((await self._transport.call("GET", "/v1/tools"))["tools"])

    @operation
    async def call_tool(
        self,
        name: str,
        arguments: str | Mapping[str, object],
        *,
        workspace: str | None = None,
        datasource: str | None = None,
        frames: Frames | None = None,
        **role: Unpack[Role],
    ) -> ToolResult:
        """Call one of `tools` with a model's arguments. Without a workspace, the call starts one."""
        async with Uploads(self._transport).kept_on_success(frames) as ids:
            pairs = ids and [f"{short}={frame_id}" for short, frame_id in ids.items()]
            parameters = {
                "workspace": workspace,
                "datasource": datasource,
                "frame": pairs,
                **role_parameters(role),
            }
            return await _functions.call_tool(self._transport, name, arguments, **parameters)

    # The server

    @operation
    async def info(self) -> dict[str, Any]:
        """Return the server's version, limits, runtimes and layers of isolation."""
        return dict(await self._transport.call("GET", "/v1/info"))

    @operation
    async def delete_tenant(self, tenant: str) -> None:
        """Remove all that a tenant of this key owns."""
        await self._transport.call("DELETE", f"/v1/tenants/{segment(tenant)}")

    async def _page(self, kind: type[T], name: str, limit: int | None, cursor: str | None) -> Page[T]:
        reply = await self._transport.call("GET", f"/v1/{name}{query(limit=limit, cursor=cursor)}")
        return Page((self._transport.parse(kind, item) for item in reply[name]), reply["next_cursor"])


def _datasource(name: str, route: str, role: Role, **parameters: object) -> str:
    return f"/v1/datasources/{segment(name)}/{route}{query(**role_parameters(role), **parameters)}"


class Client(_Client[Sync]):
    """Calls one server as one owner, over kept-alive connections. Threads can share it."""

    _io = BlockingIO


class AsyncClient(_Client[Async]):
    """Client, for asyncio. Its methods are awaited, and so are those of all that it returns.

    To cancel a call is to stop its code.
    """

    _io = AsyncIO
