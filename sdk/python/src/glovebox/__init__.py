"""The Python client of Glovebox, a sandbox for model-written code.

A failure of the code is part of its Execution. An exception means that the
request was refused (APIError) or that the server could not be reached.
"""

from ._agents import Analysis, Conversation, GeneratedReport, ModelUsage, Snippet, Step
from ._assets import Asset
from ._client import AsyncClient, Client
from ._datasources import Catalogue, Datasource, Match, Table, TableColumn
from ._errors import APIError, Choice, CodeError, Diagnostic, GloveboxError, TransportError
from ._execution import Execution, Usage
from ._frames import Column, FileWarning, Frame, Origin
from ._functions import ToolFile, ToolFrame, ToolResult
from ._modes import Async, Sync
from ._records import Page
from ._reports import Report
from ._runs import PendingRun, Run
from ._session import Session, SessionFile, SessionInfo, Variable
from ._tools import Tool, ToolCall
from ._workspace import Turn, Upload, Workspace, WorkspaceFile, WorkspaceInfo, WorkspaceSummary

__all__ = [
    "APIError",
    "Analysis",
    "Asset",
    "Async",
    "AsyncClient",
    "Catalogue",
    "Choice",
    "Client",
    "CodeError",
    "Column",
    "Conversation",
    "Datasource",
    "Diagnostic",
    "Execution",
    "FileWarning",
    "Frame",
    "GeneratedReport",
    "GloveboxError",
    "Match",
    "ModelUsage",
    "Origin",
    "Page",
    "PendingRun",
    "Report",
    "Run",
    "Session",
    "SessionFile",
    "SessionInfo",
    "Snippet",
    "Step",
    "Sync",
    "Table",
    "TableColumn",
    "Tool",
    "ToolCall",
    "ToolFile",
    "ToolFrame",
    "ToolResult",
    "TransportError",
    "Turn",
    "Upload",
    "Usage",
    "Variable",
    "Workspace",
    "WorkspaceFile",
    "WorkspaceInfo",
    "WorkspaceSummary",
]
