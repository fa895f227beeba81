"""Scratch folders, the choice and order of files, the skips that fail in CI, and the last line."""

import os
from pathlib import Path
from typing import Any, Generator, Iterator, List

import pytest

pytest.register_assert_rewrite("support")

from support.tools import SANITIZED, scratch_folder  # noqa: E402  (must follow the line above)

# These start first, so that a parallel run does not end with one of them alone.
SLOWEST = ("tests/packaging/", "tests/e2e/test_bad_input.py", "tests/fuzz/", "tests/agent/jvmti/",
           "tests/agent/v8/", "tests/session/unwind/")

# The subjects of these tests have no sanitizers in any build, so SANITIZE=1 would only repeat them.
# Other tests give the sanitized jitperf the same kinds of input.
NOT_INSTRUMENTED = [
    # Builds of their own
    "packaging/test_*.py", "libjitdump/test_aarch64.py", "libjitdump/test_races.py",
    "examples/test_asmjit.py",
    # The page's JavaScript
    "report/flame/test_page.py",
    # The agents and the set-up library, which run inside other programs
    "agent/jvmti/test_loading.py", "agent/jvmti/test_recorder_folder.py",
    "agent/jvmti/test_stacks.py", "agent/v8/test_v8_dump.py", "agent/v8/test_v8_loader.py",
    "agent/v8/test_v8_stacks.py", "runtimes/harmless/test_children.py",
    "runtimes/harmless/test_runtimes.py"]
collect_ignore_glob = NOT_INSTRUMENTED if SANITIZED else []


def make_scratch() -> Iterator[Path]:
    with scratch_folder() as folder:
        yield folder


scratch = pytest.fixture(make_scratch, name="scratch")
module_scratch = pytest.fixture(make_scratch, name="module_scratch", scope="module")


def pytest_collection_modifyitems(items: List[pytest.Item]) -> None:
    items.sort(key=lambda item: not item.nodeid.startswith(SLOWEST))


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    """With CI=true, forbidden sampling is a failure: the run would be green with no live test."""
    report = (yield).get_result()
    if os.environ.get("CI") == "true" and report.skipped and "forbids sampling" in str(
            report.longrepr):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        report.outcome = "failed"
        report.longrepr = f"{reason}, and with CI=true this test may not skip for that"


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
