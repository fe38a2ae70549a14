"""The Python client of Glovebox, a sandbox for model-written code.

A failure of the code is part of its Execution. An exception means that the
request was refused (APIError) or that the server could not be reached.
"""

from ._agents import Analysis, Conversation, GeneratedReport, ModelUsage, Snippet, Step
from ._client import Client
from ._errors import APIError, Choice, CodeError, Diagnostic, GloveboxError, TransportError
from ._execution import Asset, Execution, Usage
from ._frames import Column, FileWarning, Frame, Origin
from ._lists import Page
from ._reports import Report
from ._session import Session, SessionFile, Variable

__all__ = [
    "APIError",
    "Analysis",
    "Asset",
    "Choice",
    "Client",
    "CodeError",
    "Column",
    "Conversation",
    "Diagnostic",
    "Execution",
    "FileWarning",
    "Frame",
    "GeneratedReport",
    "GloveboxError",
    "ModelUsage",
    "Origin",
    "Page",
    "Report",
    "Session",
    "SessionFile",
    "Snippet",
    "Step",
    "TransportError",
    "Usage",
    "Variable",
]
