"""Questions to the report and analysis agents, and their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ._errors import APIError
from ._execution import Asset, parse_asset
from ._frames import Frame, Frames, Uploads, parse_frame
from ._reports import Appearance, Report, parse_report
from ._transport import Transport


class QuestionOptions(TypedDict, total=False):
    """What an agent may look at. `after` makes the question a follow-up to an answer.

    It also takes the `APIError` in which the report agent asked a `question` back.
    `on_text` is given all of an analysis's answer so far, each time that it changes.
    """

    frames: Frames
    datasource: str
    role: str
    variables: Mapping[str, object]
    preference: str
    user_profile: str
    session_id: str
    after: Conversation | APIError
    on_step: Callable[[Step], object]
    on_text: Callable[[str], object]


class ReportQuestionOptions(QuestionOptions, Appearance, total=False):
    """The options of a question that a report answers."""


@dataclass(frozen=True)
class Conversation:
    """What an agent carries from one question to the next."""

    history: list[dict[str, str]] = field(default_factory=list)
    frames: dict[str, str] = field(default_factory=dict)
    session_id: str | None = None


@dataclass(frozen=True)
class Step:
    """One thing that an agent did. `on_step` sees it as it starts and as it ends."""

    index: int
    kind: Literal["model", "tool", "verify"]
    status: Literal["running", "ok", "failed"]
    title: str
    tool: str | None
    input: str | None
    output: str | None
    images: list[Asset]


@dataclass(frozen=True)
class ModelUsage:
    """What an answer cost."""

    model_calls: int
    input_tokens: int
    output_tokens: int
    wall_ms: float


@dataclass(frozen=True)
class Snippet:
    """SQL or Python that an analysis ran."""

    language: Literal["sql", "python"]
    code: str


@dataclass(frozen=True)
class _Answer:
    steps: list[Step] = field(repr=False)
    usage: ModelUsage
    follow_up: Conversation = field(repr=False)


@dataclass(frozen=True)
class GeneratedReport(_Answer):
    """A report that a model wrote."""

    report: Report


@dataclass(frozen=True)
class Analysis(_Answer):
    """An answer in Markdown, with its evidence."""

    answer: str
    images: list[Asset]
    files: list[Asset]
    frames: list[Frame]
    code: list[Snippet]


def generate_report(transport: Transport, question: str, options: ReportQuestionOptions) -> GeneratedReport:
    """Ask the report agent."""
    data = _ask(transport, "/v1/reports/generate", "report", question, options)
    return GeneratedReport(*_parse_work(data, transport), parse_report(data, transport))


def analyze(transport: Transport, question: str, options: QuestionOptions) -> Analysis:
    """Ask the analysis agent."""
    data = _ask(transport, "/v1/analyses", "analysis", question, options)
    return Analysis(
        *_parse_work(data, transport),
        data["answer"],
        [parse_asset(image, transport) for image in data["images"]],
        [parse_asset(file, transport) for file in data["files"]],
        [parse_frame(frame, transport) for frame in data["frames"]],
        [Snippet(snippet["language"], snippet["code"]) for snippet in data["code"]],
    )


def _ask(transport: Transport, path: str, last: str, question: str, options: QuestionOptions) -> Any:
    fields: dict[str, Any] = {"question": question, **options}
    on_step = fields.pop("on_step", None)
    on_text = fields.pop("on_text", None)
    earlier = fields.pop("after", None) or Conversation()
    if isinstance(earlier, APIError):
        if earlier.question is None:
            raise ValueError(f"after: this error asks no question: {earlier}")
        earlier = _parse_conversation(earlier.problem["follow_up"])
    fields["history"] = earlier.history
    fields.setdefault("session_id", earlier.session_id)
    written = ""

    def deliver(event: str, data: Any) -> None:
        nonlocal written
        if event == "step" and on_step is not None:
            on_step(_parse_step(data, transport))
        elif event == "text" and on_text is not None:
            written = data["text"] if data.get("replace") else written + data["text"]
            on_text(written)

    with Uploads(transport).kept_on_success(options.get("frames")) as ids:
        fields["frames"] = {**earlier.frames, **(ids or {})}
        try:
            if on_step is None and on_text is None:
                return transport.call("POST", path, fields)
            return transport.stream(path, fields, last, deliver)
        except APIError as error:
            if error.question is None:
                raise
            asked = error
    # Raised out here, so that the uploads are kept for the reply to that question.
    raise asked


def _parse_conversation(data: Mapping[str, Any]) -> Conversation:
    return Conversation(data["history"], data["frames"], data.get("session_id"))


def _parse_step(data: Mapping[str, Any], transport: Transport) -> Step:
    return Step(
        data["index"],
        data["kind"],
        data["status"],
        data["title"],
        data.get("tool"),
        data.get("input"),
        data.get("output"),
        [parse_asset(image, transport) for image in data.get("images", ())],
    )


def _parse_work(data: Mapping[str, Any], transport: Transport) -> tuple[list[Step], ModelUsage, Conversation]:
    usage = data["usage"]
    return (
        [_parse_step(step, transport) for step in data["steps"]],
        ModelUsage(usage["model_calls"], usage["input_tokens"], usage["output_tokens"], usage["wall_ms"]),
        _parse_conversation(data["follow_up"]),
    )
