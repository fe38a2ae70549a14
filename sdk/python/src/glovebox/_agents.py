"""Questions to the report and analysis agents, and their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ._execution import Asset, parse_asset
from ._frames import Frame, Frames, Uploads, parse_frame
from ._reports import Appearance, Report, parse_report
from ._transport import Transport


class QuestionOptions(TypedDict, total=False):
    """What an agent may look at. `after` makes the question a follow-up to an answer."""

    frames: Frames
    datasource: str
    role: str
    variables: Mapping[str, object]
    preference: str
    user_profile: str
    session_id: str
    after: Conversation
    on_step: Callable[[Step], object]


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
    earlier = fields.pop("after", None) or Conversation()
    fields["history"] = earlier.history
    fields.setdefault("session_id", earlier.session_id)

    def deliver(event: str, data: Any) -> None:
        if event == "step":
            on_step(_parse_step(data, transport))

    with Uploads(transport).kept_on_success(options.get("frames")) as ids:
        fields["frames"] = {**earlier.frames, **(ids or {})}
        if on_step is None:
            return transport.call("POST", path, fields)
        return transport.stream(path, fields, last, deliver)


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
    usage, follow_up = data["usage"], data["follow_up"]
    return (
        [_parse_step(step, transport) for step in data["steps"]],
        ModelUsage(usage["model_calls"], usage["input_tokens"], usage["output_tokens"], usage["wall_ms"]),
        Conversation(follow_up["history"], follow_up["frames"], follow_up.get("session_id")),
    )
