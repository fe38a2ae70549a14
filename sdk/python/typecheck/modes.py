"""What a type checker must make of the two clients. It is checked by mypy, and never run."""

from typing_extensions import assert_type

import glovebox
from glovebox import Async, Execution, Frame, Page, Session


def blocking(box: glovebox.Client) -> None:
    with box.session() as session:
        assert_type(session, Session)
        assert_type(session.run("1", timeout=1).check().images[0].read(), bytes)
    assert_type(box.frames(), Page[Frame])
    box.run("1", timout=1)  # type: ignore[call-arg]


async def awaited(box: glovebox.AsyncClient) -> None:
    async with box.session() as session:
        assert_type(await session.branch(), Session[Async])
        run = await session.run("1", tools=[blocking])
    assert_type(run, Execution[Async])
    assert_type(await run.images[0].read(), bytes)
    session.close()  # type: ignore[unused-coroutine]
