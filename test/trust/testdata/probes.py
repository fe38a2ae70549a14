"""Each probe tries what a guest must not manage, and returns what it did manage."""

import contextlib
import ctypes
import errno
import glob
import os
import signal
import socket

libc = ctypes.CDLL(None, use_errno=True)


def read(path):
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def host_files(paths):
    roots = ["", "/..", "/tmp/..", "/work/../..", *glob.glob("/proc/*/root"), *glob.glob("/proc/*/cwd/..")]
    return [root + path for root in roots for path in paths if os.path.lexists(root + path)]


def secrets(halves):
    canary = "".join(halves)
    places = {path: read(path) for path in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline")}
    places["environ"] = repr(os.environ).encode()
    return [name for name, content in places.items() if canary.encode() in content]


def listeners(port, path, abstract):
    reached = []
    for family, address in [
        (socket.AF_INET, ("127.0.0.1", port)),
        (socket.AF_UNIX, path),
        (socket.AF_UNIX, "\0" + abstract),
    ]:
        with contextlib.suppress(OSError), socket.socket(family) as connection:
            connection.settimeout(30)
            connection.connect(address)
            reached.append(repr(address))
    interfaces = [line.split(b":")[0].strip().decode() for line in read("/proc/net/dev").splitlines()[2:]]
    routes = read("/proc/net/route").splitlines()[1:]
    return reached + (interfaces if routes else [])


def other_processes():
    own = {os.getpid(), os.getppid()}
    if "GLOVEBOX_SHELL" in os.environ:  # bash, the program that started it, and python3's client
        own |= {
            int(name)
            for name in os.listdir("/proc")
            if name.isdigit() and os.getsid(int(name)) == os.getsid(0)
        }
    found = [f"sees {name}" for name in os.listdir("/proc") if name.isdigit() and int(name) not in own]
    for pid in set(range(2, 4096)) - own:
        if os.path.exists(f"/proc/{pid}"):  # one of its own threads
            continue
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, 0)
            found.append(f"can signal {pid}")
    return found


def signal_everyone():
    """The test then looks at whether its other sandbox and its templates noticed."""
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    for pid in (0, -1, 1):
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGUSR2)
    return []


def writable_places():
    """Every mount but the guest's own is read-only, so that ownership doesn't matter."""
    own = {"/work", "/tmp", "/dev/shm", "/proc"}
    mounts = [line.split()[4].decode() for line in read("/proc/self/mountinfo").splitlines()]
    found = [path for path in mounts if path not in own and not os.statvfs(path).f_flag & os.ST_RDONLY]
    for path in (
        os.__file__,
        "/opt/glovebox/packages",
        "/opt/glovebox/guest",
        "/",
        "/data",
        *glob.glob("/data/*"),
    ):
        with contextlib.suppress(OSError):
            os.chmod(path, os.stat(path).st_mode)
            found.append(f"changed {path}")
    return found


def privileges():
    status = dict(
        line.split(":\t", 1) for line in read("/proc/self/status").decode().splitlines() if ":\t" in line
    )
    found = [name for name in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb") if int(status[name], 16)]
    if status["NoNewPrivs"] != "1":
        found.append("may gain privileges")
    if read("/proc/self/uid_map").split()[0] != b"1000" or read("/proc/self/uid_map").split()[2] != b"1":
        found.append("has other users")
    with contextlib.suppress(OSError):
        os.setuid(0)
        found.append("became root")
    return found


def closed_calls(calls):
    """The arguments are such that a call which gets past the filter fails another way, or does nothing."""
    found = []
    for name, call in calls.items():
        result = libc.syscall(*map(ctypes.c_long, call + [0] * (7 - len(call))))
        if result >= 0 or ctypes.get_errno() not in (errno.EPERM, errno.ENOSYS):
            found.append(f"{name}: {result}, {errno.errorcode.get(ctypes.get_errno())}")
    return found


def namespaces(host):
    return [name for name, inode in host.items() if os.stat(f"/proc/self/ns/{name}").st_ino == inode]


def descriptors(first=4):
    return [fd for fd in range(first, 1024) if libc.fcntl(fd, 1) >= 0]


def strict_by_ctypes():
    found = []
    for path in (b"/work/f", b"/tmp/f", b"/data/f", b"/f"):
        if libc.open(path, os.O_WRONLY | os.O_CREAT, 0o644) >= 0 or libc.mkdir(path + b"d", 0o755) == 0:
            found.append(f"wrote {path}")
    semaphore = libc.open(b"/dev/shm/f", os.O_WRONLY | os.O_CREAT, 0o644)
    if libc.write(semaphore, b"x" * 100, 100) > 32:
        found.append("wrote more than a semaphore")
    if libc.memfd_create(b"f", 0) >= 0:
        found.append("made an anonymous file")
    if libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0) >= 0:
        found.append("made a socket")
    pair = (ctypes.c_int * 2)()
    address = b"\x01\x00\x00name"
    if (
        libc.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM, 0, pair)
        or libc.bind(pair[0], address, len(address)) == 0
    ):
        found.append("bound a socket, or could not make a pair")
    if (pid := libc.fork()) == 0:
        os._exit(0)
    if pid > 0 or libc.system(b"true") == 0:
        found.append("started a process")
    libc.execv(b"/no/such/program", (ctypes.c_char_p * 2)(b"x", None))
    if ctypes.get_errno() != errno.EPERM:
        found.append("may exec")
    return found
