"""Questions to the report and analysis agents, and their answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal

from ._assets import Asset
from ._datasources import Role
from ._errors import APIError
from ._frames import Frame, Frames, Uploads
from ._modes import M
from ._reports import Appearance, Report
from ._transport import Transport


class QuestionOptions(Role, total=False):
    """What an agent may look at. `after` makes the question a follow-up to an answer.

    It also takes the `APIError` in which the report agent asked a `question` back.
    `on_text` is given all of an analysis's answer so far, each time that it changes.
    """

    frames: Frames
    datasource: str
    preference: str
    user_profile: str
    session_id: str
    workspace: str
    after: Conversation | APIError
    on_step: Callable[[Step[Any]], object]
    on_text: Callable[[str], object]


class ReportQuestionOptions(QuestionOptions, Appearance, total=False):
    """The options of a question that a report answers."""


@dataclass(frozen=True)
class Conversation:
    """What an agent carries from one question to the next."""

    history: list[dict[str, str]] = field(default_factory=list)
    frames: dict[str, str] = field(default_factory=dict)
    session_id: str | None = None
    workspace: str | None = None


@dataclass(frozen=True)
class Step(Generic[M]):
    """One thing that an agent did. `on_step` sees it as it starts and as it ends."""

    index: int
    kind: Literal["model", "tool", "verify"]
    status: Literal["running", "ok", "failed"]
    title: str
    tool: str | None
    input: str | None
    output: str | None
    images: list[Asset[M]]
    elapsed_ms: float


@dataclass(frozen=True)
class ModelUsage:
    """What an answer cost."""

    model_calls: int
    input_tokens: int
    output_tokens: int
    wall_ms: float


@dataclass(frozen=True)
class Snippet:
    """Code that an analysis ran."""

    language: Literal["sql", "python", "bash"]
    code: str


@dataclass(frozen=True)
class _Answer(Generic[M]):
    steps: list[Step[M]] = field(repr=False)
    usage: ModelUsage
    follow_up: Conversation = field(repr=False)
    session_id: str | None
    turn_id: str | None  # in a workspace


@dataclass(frozen=True)
class GeneratedReport(_Answer[M]):
    """A report that a model wrote."""

    report: Report[M]


@dataclass(frozen=True)
class Analysis(_Answer[M]):
    """An answer in Markdown, with its evidence."""

    answer: str
    images: list[Asset[M]]
    files: list[Asset[M]]
    frames: list[Frame[M]]
    code: list[Snippet]


async def generate_report(
    transport: Transport, question: str, options: ReportQuestionOptions
) -> GeneratedReport[Any]:
    """Ask the report agent."""
    reply = await _ask(transport, "/v1/reports/generate", "report", question, options)
    return transport.parse(GeneratedReport[Any], {**reply, "report": reply})


async def analyze(transport: Transport, question: str, options: QuestionOptions) -> Analysis[Any]:
    """Ask the analysis agent."""
    return transport.parse(
        Analysis[Any], await _ask(transport, "/v1/analyses", "analysis", question, options)
    )


async def _ask(transport: Transport, path: str, last: str, question: str, options: QuestionOptions) -> Any:
    fields: dict[str, Any] = {"question": question, **options}
    on_step, on_text = fields.pop("on_step", None), fields.pop("on_text", None)
    earlier = fields.pop("after", None) or Conversation()
    if isinstance(earlier, APIError):
        if earlier.question is None:
            raise ValueError(f"after: this error asks no question: {earlier}")
        earlier = transport.parse(Conversation, earlier.problem["follow_up"])
    fields["history"] = earlier.history or None
    fields.setdefault("session_id", earlier.session_id)
    fields.setdefault("workspace", earlier.workspace)
    written = ""

    async def deliver(event: str, data: Any) -> None:
        nonlocal written
        if event == "step" and on_step is not None:
            await transport.io.resolve(on_step(transport.parse(Step[Any], data)))
        elif event == "text" and on_text is not None:
            written = data["text"] if data.get("replace") else written + data["text"]
            await transport.io.resolve(on_text(written))

    async with Uploads(transport).kept_on_success(options.get("frames")) as ids:
        fields["frames"] = {**earlier.frames, **(ids or {})}
        if on_step is None and on_text is None:
            return await transport.call("POST", path, fields)
        return await transport.stream("POST", path, fields, [last], deliver)
