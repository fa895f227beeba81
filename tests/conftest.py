"""Scratch folders, and the line that ends a run."""

from pathlib import Path
from typing import Any, Iterator

import pytest

pytest.register_assert_rewrite("support")

from support.tools import scratch_folder  # noqa: E402  (must follow the line above)


def make_scratch() -> Iterator[Path]:
    with scratch_folder() as folder:
        yield folder


scratch = pytest.fixture(make_scratch, name="scratch")
module_scratch = pytest.fixture(make_scratch, name="module_scratch", scope="module")


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
