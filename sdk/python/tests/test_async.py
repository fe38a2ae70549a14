"""What AsyncClient does its own way. It shares all the rest with Client."""

import asyncio
import functools
import inspect
import io

import pandas as pd
import pytest

import glovebox


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        async def closing():
            async with fixtures["abox"]:
                await asyncio.wait_for(test(**fixtures), 300)

        asyncio.run(closing())

    return run


@on_a_loop
async def test_a_session_streams_a_chart_of_a_dataframe(abox, tmp_path):
    seen = []

    async def show(text):
        await asyncio.sleep(0)
        seen.append(text)

    sales = pd.DataFrame({"n": [3, 4]})
    async with abox.session() as session:
        await session.write_file("title.txt", io.BytesIO(b"Sales"))
        await session.run("df = load_dataframe('df')", frames={"df": sales})
        code = "print(open('title.txt').read()); df.plot.bar(); save_dataframe(df, '')"
        run = (await session.run(code, on_stdout=show)).check()
    await run.images[0].save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert "".join(seen) == "Sales\n"
    pd.testing.assert_frame_equal(await run.frames[0].to_pandas(), sales)
    assert (await abox.sessions(), len(await abox.frames())) == ([], 1)


@on_a_loop
async def test_a_round_of_calls_runs_side_by_side(abox):
    both = asyncio.Barrier(2)

    async def meet(n: int):
        await both.wait()
        return n

    def first():
        return next(iter([]))

    code = "import asyncio\nprint(await asyncio.gather(meet(n=1), meet(n=2)))\nfirst()"
    run = await abox.run(code, tools=[meet, first])
    assert (run.stdout, run.error.name) == ("[1, 2]\n", "ToolError")


@pytest.mark.parametrize("wait", ["import time; print(flush=True); time.sleep(600)", "hang()"])
@on_a_loop
async def test_cancelling_stops_the_code(abox, wait):
    begun = asyncio.Event()

    async def hang():
        begun.set()
        await asyncio.Future()

    async with await asyncio.create_task(abox.session()) as session:
        task = asyncio.create_task(
            session.run(f"x = 1; {wait}", tools=[hang], on_stdout=lambda _: begun.set())
        )
        await begun.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await session.run("x")).result == 1


@on_a_loop
async def test_tasks_share_a_client(abox):
    runs = await asyncio.gather(*(abox.run(f"{n} * 2") for n in range(4)))
    assert [run.result for run in runs] == [0, 2, 4, 6]
    with pytest.raises(glovebox.APIError, match=r"limits\.upload"):
        await abox.upload(pd.DataFrame({"n": range(3_000_000)}))


def test_each_call_may_have_a_new_loop(abox):
    assert [asyncio.run(abox.sessions()) for _ in range(2)] == [[], []]


@on_a_loop
async def test_the_two_clients_are_not_mistaken_for_each_other(abox, box):
    assert (inspect.iscoroutinefunction(abox.run), inspect.iscoroutinefunction(box.run)) == (True, False)
    assert box.run("1").result == 1  # as in a notebook, where a loop is running
    with pytest.raises(TypeError, match="async with"), abox:
        pass
    with pytest.raises(TypeError, match="AsyncClient"):
        box.run("print(1)", on_stdout=asyncio.sleep)
