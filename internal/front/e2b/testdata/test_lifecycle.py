import pytest
from e2b import SandboxException, SandboxQuery, SandboxState, Template, TimeoutException
from e2b_code_interpreter import Sandbox


def test_pause_keeps_variables_contexts_and_files(create):
    sandbox = create()
    other = sandbox.create_code_context()
    sandbox.run_code("n = 1; pending = (i for i in 'ab')")
    sandbox.run_code("n = 2", context=other)
    sandbox.files.write("kept.txt", "kept", metadata={"by": "me"})
    sleeper = sandbox.commands.run("sleep 600", background=True)
    assert (sandbox.pause(), sandbox.pause(), sandbox.is_running()) == (True, False, False)
    with pytest.raises(SandboxException, match="put to sleep"):
        sleeper.wait()

    sandbox = Sandbox.connect(sandbox.sandbox_id)
    first = sandbox.run_code("import os; n, os.getcwd()")
    assert (first.text, first.execution_count) == ("(1, '/home/user')", 2)
    assert "pending" in "".join(first.logs.stderr)
    assert sandbox.run_code("n", context=other).text == "2"
    assert sandbox.files.get_info("kept.txt").metadata == {"by": "me"}

    sandbox.pause(keep_memory=False)
    sandbox.connect()
    assert sandbox.run_code("n", context=other).error.name == "NameError"
    assert sandbox.files.read("kept.txt") == "kept"


def test_forks_and_snapshots_are_independent(create):
    sandbox = create(envs={"A": "1"})
    sandbox.run_code("rows = [1]")
    with sandbox.fork()[0] as fork:
        assert fork.run_code("rows.append(2); rows").text == "[1, 2]"
    sandbox.create_snapshot(name="seeded")
    sandbox.run_code("rows.append(3)")
    snapshot = sandbox.create_snapshot(name="seeded")
    assert Sandbox.list_snapshots(sandbox_id=sandbox.sandbox_id).next_items() == [snapshot]
    sandbox.kill()
    copy = create("seeded", envs={"B": "2"})
    assert copy.run_code("import os; rows, os.environ['A'] + os.environ['B']").text == "([1, 3], '12')"
    assert (Sandbox.delete_snapshot(snapshot.snapshot_id), Sandbox.delete_snapshot(copy.sandbox_id)) == (
        True,
        False,
    )


def test_lists(create):
    mark = {"batch": "a b&c=100%+"}
    ids = [create(metadata=mark).sandbox_id for _ in range(3)]
    create(metadata={"batch": "another"})
    Sandbox.pause(ids[1])

    def listed(state=None, **options):
        pages = Sandbox.list(SandboxQuery(metadata=mark, state=state), limit=2, **options)
        return [[info.sandbox_id for info in pages.next_items()] for _ in iter(lambda: pages.has_next, False)]

    assert listed() == [[ids[2], ids[1]], [ids[0]]]
    assert listed(order="asc") == [ids[:2], ids[2:]]
    assert listed([SandboxState.PAUSED]) == [[ids[1]]]


def test_a_timeout_ends_a_sandbox_that_is_in_use(create):
    sandbox = create()
    with pytest.raises(TimeoutException, match="killed"):
        sandbox.run_code("print(1); import time; time.sleep(600)", on_stdout=lambda _: sandbox.set_timeout(1))
    assert (sandbox.is_running(), sandbox.kill()) == (False, False)


def test_a_timeout_can_pause_it_until_the_next_request(create):
    sandbox = create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    sandbox.run_code("n = 1")
    sleeper = sandbox.commands.run("sleep 600", background=True)
    sandbox.set_timeout(0)
    with pytest.raises(SandboxException, match="put to sleep"):
        sleeper.wait()
    assert sandbox.get_info().state == SandboxState.PAUSED
    assert sandbox.run_code("n").text == "1"
    assert sandbox.get_info().state == SandboxState.RUNNING


def test_what_is_not_offered_is_named(create, shared):
    with pytest.raises(SandboxException, match="builds none"):
        create("desktop")
    with pytest.raises(Exception, match="builds no templates"):
        Template.build(Template().from_base_image(), "mine")
    with pytest.raises(SandboxException, match="no language"):
        shared.run_code("1", language="r")
