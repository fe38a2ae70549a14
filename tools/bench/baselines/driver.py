"""The parts of the benchmark that need a Python client. It reads a request per line, and prints a number."""

import base64
import io
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests
from jupyter_client.manager import start_new_kernel
from pydantic_monty import Monty

import glovebox  # type: ignore[import-not-found, unused-ignore]

client: Any = glovebox


class Kernel:
    def __init__(self) -> None:
        self.manager, self.client = start_new_kernel(stderr=subprocess.DEVNULL)

    def run(self, code: str) -> None:
        reply = self.client.execute_interactive(code, output_hook=lambda _: None)
        assert reply["content"]["status"] == "ok", reply["content"]

    def close(self) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def new_kernel(code: str) -> float:
    start = time.perf_counter()
    kernel = Kernel()
    kernel.run(code)
    elapsed = time.perf_counter() - start
    kernel.close()
    return elapsed


def new_e2b_sandbox(url: str, code: str) -> float:
    os.environ.update(E2B_API_URL=url, E2B_SANDBOX_URL=url, E2B_API_KEY="e2b_00", E2B_DOMAIN="localhost")
    from e2b_code_interpreter import Sandbox

    start = time.perf_counter()
    with Sandbox.create() as sandbox:
        execution = sandbox.run_code(code)
        elapsed = time.perf_counter() - start
    assert execution.error is None, execution.error
    assert execution.logs.stdout
    return elapsed


kernels: list[Kernel] = []
pools = ExitStack()


def kernel_cell(code: str) -> float:
    if not kernels:
        kernels.append(Kernel())
    return timed(lambda: kernels[0].run(code))


@cache
def filled_kernel(code: str) -> Kernel:
    kernels.append(Kernel())
    kernels[-1].run(f"import dill\n{code}")
    return kernels[-1]


def dill_save(code: str, path: str) -> float:
    kernel = filled_kernel(code)
    return timed(lambda: kernel.run(f"dill.dump_module({path!r})"))


def dill_load(path: str) -> float:
    return timed(lambda: kernels[-1].run(f"dill.load_module({path!r})"))


def dill_wake(path: str, code: str) -> float:
    return new_kernel(f"import dill; dill.load_module({path!r}); {code}")


def kernel_memory(code: str) -> float:
    """Private bytes of one of several kernels, so that the files they all map count as shared."""
    group = [Kernel() for _ in range(3)]
    for kernel in group:
        kernel.run(code)
    table = Path(f"/proc/{group[0].manager.provisioner.pid}/smaps_rollup").read_text()
    for kernel in group:
        kernel.close()
    return sum(int(line.split()[1]) << 10 for line in table.splitlines() if line.startswith("Private_"))


def warm_chart(code: str) -> float:
    import matplotlib.pyplot as plt

    def draw() -> None:
        exec(code, {"print": lambda *_: None})
        plt.savefig(io.BytesIO(), format="png")

    elapsed = timed(draw)
    plt.close("all")
    return elapsed


@cache
def monty_pool() -> Any:
    return pools.enter_context(Monty())


def monty_run(code: str, want: str) -> float:
    """A new session in a worker that is waiting, called from this process."""
    printed: list[str] = []
    pool = monty_pool()

    def run() -> None:
        with pool.checkout() as session:
            session.feed_run(code, print_callback=lambda _stream, text: printed.append(text))

    elapsed = timed(run)
    assert "".join(printed) == want, printed
    return elapsed


@cache
def table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "units": rng.integers(1, 100, rows),
            "price": rng.random(rows),
            "discount": rng.random(rows),
        }
    )


def frame_by_arrow(url: str, rows: int) -> float:
    df = table(rows)
    with client.Client(url) as box, box.session() as session:
        start = time.perf_counter()
        frame = box.upload(df)
        execution = session.run("df = load_dataframe('t'); len(df)", frames={"t": frame.id})
        elapsed = time.perf_counter() - start
        assert execution.result == rows, execution
        box.delete_frame(frame.id)
    return elapsed


class Executor(BaseHTTPRequestHandler):
    """The least that a service needs to run the source it is sent: no jail, and pandas already loaded."""

    def do_POST(self) -> None:
        scope = {"pickle": pickle, "base64": base64}
        exec(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["code"], scope)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def frame_by_pickle(rows: int) -> float:
    df = table(rows)
    with subprocess.Popen(
        [sys.executable, __file__, "executor"], stdout=subprocess.PIPE, text=True
    ) as service:
        assert service.stdout
        url = f"http://127.0.0.1:{int(service.stdout.readline())}"

        def send() -> None:
            encoded = base64.b64encode(pickle.dumps(df)).decode()
            code = f"df = pickle.loads(base64.b64decode('{encoded}')); assert len(df) == {rows}"
            requests.post(url, json={"code": code}).raise_for_status()

        return timed(send)


def main() -> None:
    if sys.argv[1:] == ["executor"]:
        server = HTTPServer(("127.0.0.1", 0), Executor)
        print(server.server_port, flush=True)
        server.handle_request()
        return
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(globals()[name](*arguments), file=answers)
    for kernel in kernels:
        kernel.close()
    pools.close()


if __name__ == "__main__":
    main()
