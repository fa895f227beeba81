"""The library under ThreadSanitizer."""

from pathlib import Path

from libjitdump.stress_runs import check_whole_run, stress
from support.tools import BUILD, without_randomisation


def test_thread_sanitizer_finds_nothing(scratch: Path) -> None:
    check_whole_run(scratch, 200, *without_randomisation(), *stress(BUILD / "tsan", 200))
