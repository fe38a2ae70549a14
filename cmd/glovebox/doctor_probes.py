"""What `glovebox doctor` runs in a sandbox. A probe raises if its layer is missing."""

import ctypes
import os
import socket
import sys
import time
from pathlib import Path


def require(holds: bool, otherwise: str) -> None:
    """Fail the probe unless something holds."""
    if not holds:
        raise RuntimeError(otherwise)


def privileges(_: None) -> None:
    """Read the kernel's own account of this process."""
    status = Path("/proc/self/status").read_text(encoding="ascii")
    for line in ("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"):
        require(line in status, f"the guest's status lacks {line!r}")


def namespaces(hosts: dict[str, str]) -> None:
    """Compare each namespace with the host's."""
    for name, link in hosts.items():
        require(str(Path("/proc/self/ns", name).readlink()) != link, f"the {name} namespace is the host's")


def private_root(canary: str) -> None:
    """Look for a file that the host has just made."""
    require(not Path(canary).parent.exists(), "the guest sees a directory of the host")
    require(bool(os.statvfs(sys.prefix).f_flag & os.ST_RDONLY), "the runtime is writable")


def network(address: str) -> None:
    """Call a port that the host has just opened."""
    host, _, port = address.partition(":")
    with socket.socket() as caller:
        require(caller.connect_ex((host, int(port))) != 0, "the guest reached a port of the host")


def strict(_: None) -> None:
    """Go through libc, so that it is the kernel that refuses and not Python."""
    libc = ctypes.CDLL(None)
    require(libc.open(b"probe", os.O_WRONLY | os.O_CREAT, 0o600) < 0, "the guest wrote a file")
    require(libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0) < 0, "the guest opened a socket")
    child = libc.fork()
    if child == 0:
        os._exit(0)
    require(child < 0, "the guest started a process")


def sleep(seconds: int) -> None:
    """Outstay the time limit."""
    time.sleep(seconds)


def hold_memory(mebibytes: int) -> int:
    """Fill memory, and keep it for long enough that a watchdog would notice."""
    held = b"x" * (mebibytes << 20)
    time.sleep(5)
    return len(held)


def main(probe: str, argument: object) -> object:
    """Run one probe."""
    return globals()[probe](argument)
