"""Scratch folders, and the line that ends a run."""

import os
import tempfile
from pathlib import Path
from typing import Any, Iterator

import pytest

pytest.register_assert_rewrite("support")


def make_scratch() -> Iterator[Path]:
    """A folder on tmpfs if there is room and a dump's marker can be mapped executable there."""
    fits = False
    if os.access("/dev/shm", os.W_OK):
        space = os.statvfs("/dev/shm")
        fits = space.f_bavail * space.f_frsize > 1 << 30 and not space.f_flag & os.ST_NOEXEC
    with tempfile.TemporaryDirectory(prefix="jitperf-", dir="/dev/shm" if fits else None) as name:
        yield Path(name).resolve()


scratch = pytest.fixture(make_scratch, name="scratch")
module_scratch = pytest.fixture(make_scratch, name="module_scratch", scope="module")


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
