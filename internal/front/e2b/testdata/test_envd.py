import asyncio
import threading
import urllib.request

import pytest
from e2b import (
    AsyncSandbox,
    CommandExitException,
    FileNotFoundException,
    FileType,
    InvalidArgumentException,
    PtySize,
    TimeoutException,
)


def test_files_are_shared_with_code(shared):
    files = shared.files
    assert files.write("in/é 1.bin", b"\0\xff", gzip=True).path == "/home/user/in/é 1.bin"
    files.write_files([{"path": "in/deep/a.txt", "data": "a"}, {"path": "/tmp/b.txt", "data": "b"}])
    assert (
        shared.run_code("open('in/é 1.bin', 'rb').read().hex() + open('/tmp/b.txt').read()").text == "00ffb"
    )
    assert [(entry.name, entry.type) for entry in files.list("~/in", depth=2)] == [
        ("deep", FileType.DIR),
        ("a.txt", FileType.FILE),
        ("é 1.bin", FileType.FILE),
    ]
    assert (files.make_dir("made/too"), files.make_dir("made")) == (True, False)
    files.rename("in", "made/out")
    assert files.read("made/out/deep/a.txt") == "a"
    assert not files.exists("made/out/deep/a.txt/b")
    files.remove("made")
    assert not files.exists("made")
    with pytest.raises(FileNotFoundException):
        files.read("made/out/deep/a.txt")


def test_a_file_that_is_replaced_keeps_its_mode_and_links_to_it(shared):
    shared.commands.run("mkdir real; echo 'echo 1' > real/run; chmod +x real/run; ln -s $PWD/real/run link")
    shared.files.write("link", "echo 2")
    assert shared.commands.run("real/run").stdout == "2\n"
    assert shared.files.get_info("link").symlink_target == "/home/user/real/run"


def test_signed_urls(shared):
    request = urllib.request.Request(shared.upload_url("up+1.txt", use_signature_expiration=600), b"sent")
    request.add_header("Content-Type", "application/octet-stream")
    urllib.request.urlopen(request).close()
    with urllib.request.urlopen(shared.download_url("up+1.txt")) as reply:
        assert reply.read() == b"sent"


def test_a_watch_tells_what_has_changed(shared):
    shared.commands.run("mkdir -p seen/sub; cd seen; echo 1 | tee gone moved written opened")
    watch = shared.files.watch_dir("seen", recursive=True)
    shared.commands.run("rm gone; mv moved sub/new; echo 2 >> written; chmod +x opened", cwd="seen")
    assert [f"{event.type.value} {event.name}" for event in watch.get_new_events()] == [
        "remove gone",
        "rename moved",
        "chmod opened",
        "create sub/new",
        "write written",
    ]
    assert watch.get_new_events() == []
    watch.stop()


def test_the_asynchronous_client_streams_changes(shared):
    async def first_change():
        sandbox, events = await AsyncSandbox.connect(shared.sandbox_id), asyncio.Queue()
        await sandbox.files.make_dir("streamed")
        watch = await sandbox.files.watch_dir("streamed", events.put_nowait, include_entry=True)
        await sandbox.files.write("streamed/a", "abc")
        event = await events.get()
        await watch.stop()
        return event.name, event.entry.size

    assert asyncio.run(first_change()) == ("a", 3)


def test_commands(shared):
    script = "echo $REGION $OWN $PWD; head -c 5000000 /dev/zero | tr '\\0' x"
    assert (
        shared.commands.run(script, envs={"OWN": "1"}, cwd="/tmp").stdout == "north 1 /tmp\n" + "x" * 5000000
    )
    with pytest.raises(CommandExitException) as failure:
        shared.commands.run("echo no >&2; exit 3")
    assert (failure.value.exit_code, failure.value.stderr) == (3, "no\n")
    with pytest.raises(CommandExitException, match="No such file or directory"):
        shared.commands.run("echo ran", cwd="missing")
    with pytest.raises(TimeoutException):
        shared.commands.run("sleep 600", timeout=0.3)


def test_a_command_takes_input_while_a_cell_waits_for_it(shared):
    shared.commands.run("mkfifo handed")
    waiting, cells = threading.Event(), []
    code = "print('waiting'); open('handed').read()"
    cell = threading.Thread(
        target=lambda: cells.append(shared.run_code(code, on_stdout=lambda _: waiting.set()))
    )
    cell.start()
    waiting.wait()
    command = shared.commands.run("tr a-z A-Z | tee handed", background=True, stdin=True)
    follower = shared.commands.connect(command.pid)
    command.send_stdin("one ")
    command.send_stdin("two")
    command.close_stdin()
    assert (command.wait().stdout, follower.wait().stdout) == ("ONE TWO", "ONE TWO")
    cell.join()
    assert cells[0].text == "ONE TWO"


def test_killing_a_command_takes_its_children_and_no_others(shared):
    left = shared.commands.run("sleep 600 >/dev/null 2>&1 & echo $!").stdout
    command = shared.commands.run("sleep 600 & echo $!; wait", background=True)
    child = next(iter(command))[0]
    assert command.pid in [process.pid for process in shared.commands.list()]
    assert (shared.commands.kill(command.pid), shared.commands.kill(command.pid)) == (True, False)
    alive = "for pid in {}; do grep -qs 'State:.[^Z]' /proc/$pid/status && echo $pid; done; true"
    assert shared.commands.run(alive.format(f"{left.strip()} {child.strip()}")).stdout == left


def test_what_is_not_offered_is_named(shared):
    with pytest.raises(InvalidArgumentException, match="no root"):
        shared.commands.run("id", user="root")
    with pytest.raises(InvalidArgumentException, match="no root"):
        shared.files.list(".", user="root")
    with pytest.raises(InvalidArgumentException, match="no PTY"):
        shared.pty.create(PtySize(24, 80))
    with pytest.raises(InvalidArgumentException, match="only in /home/user and /tmp"):
        shared.files.write("/app/main.py", "")
