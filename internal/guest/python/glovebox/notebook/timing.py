"""The measuring behind %time and %timeit."""

import re
import statistics
import time
from collections.abc import Callable
from types import SimpleNamespace

_OPTION = re.compile(r"\s*-(?:([nrp]) *(\d+)|([oq]))(?:\s+|$)")
_RUNS = 7
_RUN_SECONDS = 0.05  # the least that a run lasts, unless its loops are given


def split_options(arguments: str) -> tuple[dict[str, int], str]:
    """Return %timeit's options by their letters, and the statement that follows them."""
    options = {}
    while match := _OPTION.match(arguments):
        options[match[1] or match[3]] = int(match[2] or 1)
        arguments = arguments[match.end() :]
    return options, arguments


def once(work: Callable[[], object]) -> object:
    """Print how long work takes, and return its value."""
    wall, cpu = time.perf_counter(), time.process_time()
    value = work()
    print(
        f"CPU times: total: {_span(time.process_time() - cpu)}\n"
        f"Wall time: {_span(time.perf_counter() - wall)}"
    )
    return value


def repeatedly(work: Callable[[], object], set_up: Callable[[], object], options: dict[str, int]) -> object:
    """Time -r runs of -n loops. With -o, return the figures."""

    def run(loops: int) -> float:
        set_up()
        start = time.perf_counter()
        for _ in range(loops):
            work()
        return (time.perf_counter() - start) / loops

    loops = options.get("n") or 1
    timings = [run(loops)]
    while not options.get("n") and timings[0] * loops < _RUN_SECONDS:
        loops *= 2
        timings = [run(loops)]
    # Slow work is repeated only on request, as it would soon use up the call's time.
    runs = options.get("r") or (_RUNS if options.get("n") or timings[0] < 1 else 1)
    timings += [run(loops) for _ in range(runs - 1)]
    average, stdev = statistics.fmean(timings), statistics.pstdev(timings)
    if "q" not in options:
        print(f"{_span(average)} ± {_span(stdev)} per loop ({runs} runs, {loops:,} loops each)")
    figures = {"average": average, "stdev": stdev, "best": min(timings), "worst": max(timings)}
    return SimpleNamespace(loops=loops, repeat=runs, timings=timings, **figures) if "o" in options else None


def _span(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("μs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"
