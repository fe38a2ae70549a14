"""Runs part of a library's own installed tests, and returns how each ended."""

import contextlib
import importlib
import io
import os
import sys
import unittest


def with_unittest(module):
    from test import support

    support.use_resources = []  # nothing that needs a network, a screen or a long time
    support.verbose = 0
    outcomes = {}

    class Recorder(unittest.TestResult):
        def startTest(self, test):
            super().startTest(test)
            outcomes[test.id()] = "passed"

    result = Recorder()
    unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(module)).run(result)
    for word, cases in (("failed", result.errors + result.failures), ("skipped", result.skipped)):
        for test, why in cases:
            outcomes[getattr(test, "test_case", test).id()] = f"{word}: {why.strip()[-300:]}"
    return outcomes


def with_pytest(module):
    import pytest

    outcomes = {}

    class Recorder:
        def pytest_runtest_logreport(self, report):
            # Parameters can hold addresses, so tests are told apart by their order.
            if report.when == "call" or not report.passed:
                name = f"{module}::{report.nodeid.partition('::')[2].partition('[')[0]}#{len(outcomes)}"
                outcomes[name] = (
                    report.outcome if report.passed else f"{report.outcome}: {report.longreprtext[-300:]}"
                )

    skipped = "not slow and not network and not db and not clipboard"
    options = ["-q", "--tb=line", "--assert=plain", "-p", "no:cacheprovider", "-W", "ignore", "-m", skipped]
    pytest.main([*options, "--pyargs", module], plugins=[Recorder()])
    return outcomes


def main(module, paths):
    sys.path.extend(paths)
    own = os.getpid()
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes = with_unittest(module) if module.startswith("test.") else with_pytest(module)
    assert os.getpid() == own
    return outcomes
