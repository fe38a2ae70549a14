import datetime
import io
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import glovebox


def test_values_travel_both_ways(box):
    arguments = {"big": 10**30, "nan": float("nan"), "day": datetime.date(2024, 1, 2), "array": np.arange(2)}
    run = box.run("def main(**given): return given", arguments=arguments).check()
    assert run.result == {"big": 10**30, "nan": None, "day": "2024-01-02", "array": [0, 1]}
    assert box.run("def main(): return 1, 2", arguments={}).result_type == "tuple"
    assert box.run("x * 2", language="js", variables={"x": 21}).result == 42


def test_a_failure_of_the_code_is_a_result(box):
    run = box.run("print('before')\n{}['key']")
    assert (run.status, run.stdout, run.error.name, run.error.line) == ("error", "before\n", "KeyError", 2)
    with pytest.raises(glovebox.CodeError, match="line 2: KeyError: 'key'"):
        run.check()
    assert box.run("import os", allowed_imports=[]).status == "error"
    assert box.run("while True: pass", timeout=0.1).status == "timeout"


def test_refusals_name_their_cause(box):
    with pytest.raises(glovebox.APIError, match="cobol") as refused:
        box.run("1", language="cobol")
    assert refused.value.status == 422
    with pytest.raises(glovebox.APIError, match="timout"):
        box.run("1", timout=1, on_stdout=print)
    with pytest.raises(glovebox.APIError, match="401"):
        glovebox.Client(api_key="wrong").run("1")
    with pytest.raises(TypeError, match="type object"):
        box.run("1", variables={"x": object()})
    with pytest.raises(ValueError, match="http://"):
        glovebox.Client("localhost:9385")
    with pytest.raises(ValueError, match="line break"):
        glovebox.Client(tenant="a\r\nHost: b")


def test_a_server_that_is_down():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(glovebox.TransportError, match=r"no answer from Glovebox at 127\.0\.0\.1"):
            glovebox.Client(f"http://127.0.0.1:{reserved.getsockname()[1]}").run("1")


def test_files_and_images(box, tmp_path):
    seen = []
    code = """
from PIL import Image
open('out.txt', 'w').write(open('in.txt').read().upper())
Image.new('RGB', (4, 4))
"""
    run = box.run(code, files={"in.txt": "é"}, on_image=seen.append).check()
    assert [image.id for image in seen] == [run.images[0].id]
    assert box.asset(seen[0].id).read().startswith(b"\x89PNG")
    run.files[0].save(tmp_path / "out.txt")
    assert ((tmp_path / "out.txt").read_text(), run.files[0].size) == ("É", 2)

    run.files[0].delete()
    with pytest.raises(glovebox.APIError, match="404"):
        run.files[0].save(tmp_path / "out.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["É"]


def test_an_event_can_be_longer_than_a_block(box):
    pieces = []
    run = box.run("print('é' * 1_500_000)", on_stdout=pieces.append)
    assert "".join(pieces) == run.stdout == "é" * 1_500_000 + "\n"


def test_a_session_keeps_variables_and_files(box):
    with box.session(idle_timeout=600) as session:
        session.write_file("a dir/née #1.txt", io.BytesIO(b"abc"))
        session.run("text = open('a dir/née #1.txt').read()").check()
        assert session.run("open('out', 'w').write(text * 2)").result == 6
        assert session.read_file("out") == b"abcabc"
        session.delete_file("out")
        assert [listed.id for listed in box.sessions()] == [session.id]
    assert box.sessions() == []
    session.close()
    with pytest.raises(glovebox.APIError, match="404"):
        session.run("text")


def test_output_arrives_while_the_code_runs(box):
    with box.session() as session:
        code = "import time\nx = 1\nprint('waiting', end='', flush=True)\ntime.sleep(600)"
        assert session.run(code, on_stdout=lambda _: session.interrupt()).status == "interrupted"
        assert session.run("x").result == 1


@pytest.mark.parametrize("name", ["..", "a/../..", ".", "", "/work/a"])
def test_a_files_name_cannot_lead_to_another_route(box, name):
    with pytest.raises(ValueError, match="path"):
        box.attach("ses_1").delete_file(name)


def test_an_error_has_its_hint(box):
    error = box.run("open('f', 'w')", policy="strict").error
    assert error.denied == "file"
    error = box.run("import pandas as pd; pd.Series().iteritems()").error
    assert "called items" in error.hint
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)


def test_a_tenant_has_its_own_things(box):
    with glovebox.Client(tenant="acme/eu 1") as other:
        session = other.session()
        assert (session.info().language, box.sessions()) == ("python", [])
        other.delete_tenant("acme/eu 1")
        assert other.sessions() == []


def test_threads_share_a_client(box):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: box.run(f"{n} * 2").result, range(12))) == list(range(0, 24, 2))


def test_lists_come_in_pages(box):
    code = """import pandas as pd
for name in "abc": open(name, "w").write(name)
save_dataframe(pd.DataFrame({"n": [1]}), "one")"""
    run = box.run(code).check()
    first = box.assets(limit=2)
    rest = box.assets(limit=2, cursor=first.next_cursor)
    assert (len(first), rest.next_cursor) == (2, None)
    assert [asset.id for asset in first + rest] == [file.id for file in reversed(run.files)]
    assert [frame.description for frame in box.frames()] == ["one"]
    left = run.files[0].expires_at - datetime.datetime.now(datetime.timezone.utc)
    assert round(left.total_seconds() / 3600) == 7 * 24


def test_a_session_can_undo_branch_and_sleep(box):
    with box.session() as session:
        code = "n = 1; open('f', 'w').write('abc'); numbers = (i for i in [])"
        session.run(code, frames={"df_n": pd.DataFrame({"n": [7]})}).check()
        checkpoint = session.checkpoint()
        session.run("n = 2")
        assert session.run("n = 3; 1 / 0", atomic=True).status == "error"
        branch = session.branch()
        session.rollback(checkpoint)
        session.sleep()
        assert session.state() == "asleep"
        assert session.variables() == [glovebox.Variable("n", "int", "1")]
        assert [(file.path, file.size) for file in session.files()] == [("f", 3)]
        assert session.checkpoints() == [checkpoint]
        session.delete_checkpoint(checkpoint)
        assert session.checkpoints() == []
    with branch:
        run = branch.run("[n, load_dataframe('df_n').n.sum()]")
        assert (run.result, run.lost) == ([2, 7], ["numbers"])
