"""What the client raises."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


class GloveboxError(Exception):
    """The base of this package's exceptions."""


class TransportError(GloveboxError, ConnectionError):
    """The server could not be reached, or its reply was cut short."""


@dataclass(frozen=True)
class Diagnostic:
    """One fault in a report's code."""

    kind: str
    message: str
    line: int | None
    suggestion: str | None


@dataclass(frozen=True)
class Choice:
    """One reading of an ambiguous file: upload it again with `**{option: value}`."""

    option: str
    value: str
    example: str


class APIError(GloveboxError):
    """The server refused the request. `problem` is its RFC 9457 reply."""

    def __init__(self, problem: dict[str, Any], retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.problem = problem
        self.status: int = problem["status"]
        self.detail: str = problem.get("detail") or problem.get("title") or "no reason given"
        self.retry_after = retry_after
        # What the report agent asks back. To reply, pass this error as `after`.
        self.question: str | None = problem.get("question")
        self.choices = [Choice(c["option"], c["value"], c["example"]) for c in problem.get("choices", ())]
        self.diagnostics = [
            Diagnostic(d["kind"], d["message"], d.get("line"), d.get("suggestion"))
            for d in problem.get("diagnostics", ())
        ]

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"


class CodeError(GloveboxError):
    """A failure of the code. It is raised only by `Execution.check`."""

    def __init__(self, name: str, message: str, line: int | None, traceback: str) -> None:
        super().__init__(name, message, line, traceback)
        self.name = name
        self.message = message
        self.line = line
        self.traceback = traceback

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.line else ""
        return f"{place}{self.name}: {self.message}"
