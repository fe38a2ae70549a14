"""All that a run produced."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, Literal

from typing_extensions import Self

from ._assets import Asset
from ._errors import CodeError
from ._frames import Frame
from ._modes import M


@dataclass(frozen=True)
class Usage:
    """What a run cost."""

    wall_ms: float
    cpu_ms: float
    peak_memory_bytes: int


@dataclass(frozen=True)
class Execution(Generic[M]):
    """All that a run produced, whether or not the code succeeded."""

    status: Literal["ok", "error", "timeout", "out_of_memory", "interrupted", "crashed"]
    result: Any
    result_type: str | None
    stdout: str
    stderr: str
    truncated: bool
    error: CodeError | None
    images: list[Asset[M]]
    files: list[Asset[M]]
    frames: list[Frame[M]]
    usage: Usage
    restarted: bool
    warnings: list[str]
    exit_code: int
    # By MIME type. "image/png" is the id of one of images. The rest is the code's own: don't trust it.
    displays: list[dict[str, Any]]
    lost: list[str]  # a session's variables that did not survive its sleep, or a branch or rollback
    run_id: str | None  # if it ran in the background, or called a tool

    def check(self) -> Self:
        """Raise the code's failure, if it failed."""
        if self.error is not None:
            raise self.error
        return self
