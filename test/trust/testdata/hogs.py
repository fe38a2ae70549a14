"""Programs that push against a limit. Each stops by itself a little way past it."""

import contextlib
import glob
import mmap
import os
import resource
import signal
import sys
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


def map_cold_file():
    """Map a large file that nothing else uses, so that its pages count against this sandbox."""
    paths = [path for folder in sys.path for path in glob.glob(folder + "/*/libarrow_flight.so*")]
    with open(paths[0], "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    mapped.madvise(mmap.MADV_RANDOM)
    return mapped


def major_faults(mapped, size):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_majflt
    sum(mapped[: size : mmap.PAGESIZE])
    return resource.getrusage(resource.RUSAGE_SELF).ru_majflt - before


def memory_to_the_brim():
    """Stall just short of the limit, as a program does whose own code is being evicted."""
    mapped, held = map_cold_file(), []
    while len(held) < 400 * 16:
        if not major_faults(mapped, 2 * MIB):
            held.append(b"x" * (MIB // 16))
    time.sleep(2)


def read_past_memory():
    held, mapped = hold(104), map_cold_file()
    until = time.monotonic() + 1
    while time.monotonic() < until:
        major_faults(mapped, len(mapped))
    return len(held)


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
