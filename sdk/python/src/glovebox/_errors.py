"""What the client raises."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ._records import parse


class GloveboxError(Exception):
    """The base of this package's exceptions."""


class TransportError(GloveboxError, ConnectionError):
    """The server could not be reached, or its reply was cut short."""


@dataclass(frozen=True)
class Diagnostic:
    """One fault in a report's code. `source` is the text of its line."""

    kind: str
    message: str
    line: int | None
    suggestion: str | None
    column: int | None = None
    source: str | None = None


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
        self.choices: list[Choice] = parse(list[Choice], problem.get("choices"))
        self.diagnostics: list[Diagnostic] = parse(list[Diagnostic], problem.get("diagnostics"))

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"


@dataclass(eq=False)
class CodeError(GloveboxError):
    """A failure of the code. It is raised only by `Execution.check`."""

    name: str
    message: str
    line: int | None
    traceback: str = field(repr=False)
    hint: str | None = None  # what to do instead, where the sandbox knows
    denied: Literal["file", "process", "network", "environment", "import"] | None = None  # by the policy

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.line else ""
        return f"{place}{self.name}: {self.message}"
