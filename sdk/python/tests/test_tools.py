"""Code that calls the caller's functions, and runs in the background."""

from __future__ import annotations

import dataclasses
import datetime
import functools
from typing import TYPE_CHECKING, Literal

import pandas as pd
import pytest

import glovebox

if TYPE_CHECKING:
    from decimal import Decimal


def double(n: int) -> int:
    """Return twice n."""
    return 2 * n


@pytest.mark.parametrize(
    ("language", "code", "output"),
    [
        ("python", "print(double(n=double(n=2**70)), double.__doc__)", f"{2**72} Return twice n."),
        ("js", "console.log(await Promise.all([double({n: 1}), double({n: 2})]))", "[ 2, 4 ]"),
        ("bash", """double '{"n": 21}'""", "42"),
    ],
)
def test_each_language_calls_a_function(box, language, code, output):
    assert box.run(code, language=language, tools=[double]).check().stdout.startswith(output)


def test_an_integer_too_long_to_parse_is_exact_or_refused(box):
    assert box.run("[1, 10**5000]").result == [1, 10**5000]
    assert "n must be integer" in box.run("double(n=10**5000)", tools=[double]).error.message


def test_output_streams_once_across_rounds(box):
    seen = []
    with box.session() as session:
        code = "for n in range(3): print(double(n=n), flush=True)"
        run = session.run(code, tools=[double], on_stdout=seen.append).check()
    assert "".join(seen) == run.stdout == "0\n2\n4\n"
    with pytest.raises(glovebox.APIError, match="404"):
        box.attach_run(run.run_id).poll()


def test_the_codes_arguments_are_checked(box):
    def orders(user, kind: Literal["open", "paid"], ids: list[int] | None = None, least: Decimal = 0):
        return [user, kind, ids, least]

    def attempt(**arguments):
        return f"\ntry: print(orders(**{arguments}))\nexcept ToolError as error: print(error)"

    code = (
        attempt(kind="paid", ids=[1], least=0.5)
        + attempt(kind="paid", user="another")
        + attempt(kind="all")
        + attempt(kind="open", ids=[True])
        + attempt(kind="open", limit=1)
        + attempt()
    )
    *lines, missing = box.run(code, tools=[functools.partial(orders, user="me")]).check().stdout.splitlines()
    assert lines == [
        "['me', 'paid', [1], 0.5]",
        "TypeError: there is no parameter 'user'",
        "TypeError: kind must be 'open' or 'paid', not 'all'",
        "TypeError: ids must be array of integer or null, not [True]",
        "TypeError: there is no parameter 'limit'",
    ]
    assert "missing" in missing and "kind" in missing


def test_what_a_tool_may_return(box):
    @dataclasses.dataclass
    class Order:
        day: datetime.date

    values = {
        "record": Order(datetime.date(2024, 1, 2)),
        "table": pd.DataFrame({"k": ["a", "a"], "n": [1, 2], "gap": float("nan")}).groupby("k").max(),
        "nothing": None,
        "opaque": object(),
    }
    tools = [glovebox.Tool(lambda name: values[name], name="get-value")]
    run = box.run(
        "print([get_value(name=n) for n in ('record', 'table', 'nothing')])\nget_value(name='opaque')",
        tools=tools,
    )
    assert run.stdout == "[{'day': '2024-01-02'}, [{'k': 'a', 'n': 2, 'gap': None}], None]\n"
    assert (run.error.name, run.error.line) == ("ToolError", 2)
    assert "type object" in run.error.message


def test_a_tools_table_keeps_its_labels(box):
    values = [
        pd.DataFrame({"n": [5, 7]}, [2023, 2024]),
        pd.DataFrame({"n": [7, 5]}).sort_values("n"),
        pd.Series([4, 4, 9]).value_counts(),
        pd.Series([1, 2]),
        pd.Series([1, 2], ["a", "a"], name="n"),
    ]
    run = box.run("[get(i=i) for i in range(5)]", tools=[glovebox.Tool(lambda i: values[i], name="get")])
    assert run.result == [
        [{"index": 2023, "n": 5}, {"index": 2024, "n": 7}],
        [{"n": 5}, {"n": 7}],
        {"4": 2, "9": 1},
        [1, 2],
        [{"index": "a", "n": 1}, {"index": "a", "n": 2}],
    ]


def test_what_cannot_be_a_tool_is_named(box):
    async def later():
        pass

    for tool, cause in [(lambda: 1, "no name"), (later, "AsyncClient"), ({}, "not dict"), (abs, "keywords")]:
        with pytest.raises(TypeError, match=cause):
            box.run("1", tools=[tool])
    with pytest.raises(TypeError, match=r"start\(\)"):
        box.run("1", background=True)


def test_leaving_a_run_frees_its_session(box):
    def leave():
        raise KeyboardInterrupt

    with box.session() as session:
        with pytest.raises(KeyboardInterrupt):
            session.run("x = 1; leave(); x = 2", tools=[leave])
        assert session.run("x").result == 1


def test_a_run_that_ends_while_its_tool_works(box):
    with box.session() as session:

        def interrupt():
            session.interrupt()
            session.run("1")  # its turn comes when the first has ended

        assert session.run("interrupt()", tools=[interrupt]).status == "interrupted"


def test_a_background_run_is_followed_from_its_start(box):
    code = "print('first', flush=True)\ndouble(n=len(load_dataframe('df')))"
    started = box.start(code, frames={"df": pd.DataFrame({"n": [1, 2]})}, tools=[double])
    with pytest.raises(glovebox.GloveboxError, match="calls double"):
        box.attach_run(started.id).wait()
    seen = []
    assert started.wait(on_stdout=seen.append).result == 4
    assert ("".join(seen), box.frames()) == ("first\n", [])


def test_a_background_run_is_answered_and_cancelled_by_hand(box):
    code = "try: double(n=1)\nexcept ToolError as error: double(n=str(error))"
    run = box.attach_run(box.start(code, tools=[double]).id)
    [call] = run.poll(wait=60).calls
    assert (call.name, call.arguments) == ("double", {"n": 1})
    assert run.answer({call.id: ValueError("no")}, wait=60).calls[0].arguments == {"n": "ValueError: no"}
    run.cancel()
    assert run.poll().status == "interrupted"
