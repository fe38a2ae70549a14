"""Programs that push against a limit. Each stops by itself a little way past it."""

import contextlib
import os
import signal
import threading
import time

MIB = 1 << 20


def hold(megabytes):
    held = []
    for _ in range(megabytes):
        held.append(b"x" * MIB)
    return held


def memory():
    print("before")
    held = hold(400)
    time.sleep(2)
    return len(held)


def memory_in_children():
    for _ in range(8):
        if os.fork() == 0:
            held = hold(50)
            time.sleep(60)
            os._exit(len(held))
    time.sleep(60)


def memory_in_files():
    for place in ("/work", "/tmp", "/dev/shm"):
        with open(f"{place}/fill", "wb") as file:
            for _ in range(70):
                file.write(b"x" * MIB)
    time.sleep(2)


def cpu_share(seconds):
    start = time.monotonic()
    for _ in range(3):
        if os.fork() == 0:
            while time.monotonic() - start < seconds:
                pass
            os._exit(0)
    for _ in range(3):
        os.wait()
    times = os.times()
    return (times.children_user + times.children_system) / (time.monotonic() - start)


def processes():
    for count in range(100):
        try:
            if os.fork() == 0:
                time.sleep(60)
                os._exit(0)
        except BlockingIOError:
            return count
    return 100


def threads():
    for count in range(100):
        try:
            threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
        except RuntimeError:
            return count
    return 100


def fork_loop():
    for _ in range(7):
        with contextlib.suppress(BlockingIOError):
            os.fork()
    time.sleep(60)


def disk():
    """Returns the MiB written, across all three places."""
    files = [os.open(f"{place}/fill", os.O_WRONLY | os.O_CREAT) for place in ("/work", "/tmp", "/dev/shm")]
    written = 0
    with contextlib.suppress(OSError):
        while written < 100 * MIB:
            written += os.write(files[written // MIB % 3], b"x" * MIB)
    os.unlink("/work/fill")
    return written // MIB


def inodes():
    for count in range(2000):
        try:
            os.mkdir(f"/tmp/{count}")
        except OSError:
            return count
    return 2000


def descriptors():
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    opened = []
    with contextlib.suppress(OSError):
        while len(opened) < 1000:
            opened.append(os.dup(0))
    for fd in opened:
        os.close(fd)
    return len(opened)


def deaf():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    print("deaf")
    time.sleep(120)
