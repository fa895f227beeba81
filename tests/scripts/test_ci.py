""".ci/run's verdict, with a stand-in for make, and what CI=true changes."""

import os
import sys
from pathlib import Path
from typing import List

import pytest

from support.tools import BUILD, ROOT, run

LIVE_TEST = "test_demo_records_and_prints_the_call_tree"
MAKE = """#!/bin/sh
case "$*" in
{}
test*) echo "5 passed, 0 failed, 1 skipped";;
esac
"""


def run_ci(scratch: Path, case: str) -> List[str]:
    """`case` is a branch of the stand-in that fails. Gives the lines of the output."""
    (scratch / "make").write_text(MAKE.format(case))
    (scratch / "make").chmod(0o755)
    return run(ROOT / ".ci/run", env={"PATH": f"{scratch}:{os.environ['PATH']}"},
               status=int(bool(case))).stdout.splitlines()


@pytest.mark.parametrize("case, verdict", [
    ("", "15 passed, 0 failed, 3 skipped"),
    ('test) echo "3 passed, 2 failed, 1 skipped"; exit 2;;', "13 passed, 2 failed, 3 skipped"),
    ("*SANITIZE=1) exit 2;;", "10 passed, 1 failed, 2 skipped"),
    ("test-threads) exit 2;;", "10 passed, 1 failed, 2 skipped"),
    ("*test-programs) exit 2;;", "15 passed, 1 failed, 3 skipped"),
    ("*lint) exit 2;;", "15 passed, 1 failed, 3 skipped")])
def test_the_last_line_sums_every_step(scratch: Path, case: str, verdict: str) -> None:
    assert run_ci(scratch, case)[-1] == verdict


def test_the_last_lines_name_the_failed_tests(scratch: Path) -> None:
    lines = run_ci(scratch, """test) echo "FAILED tests/a.py::test_b[c d] - assert 1 > 2"
        echo "SKIPPED [1] tests/e.py:3: absent"; echo "ERROR tests/f.py::test_g - OSError"
        echo "3 passed, 2 failed, 1 skipped"; exit 2;;""")
    assert lines[-4:-1] == ["FAILED: make test", "    tests/a.py::test_b[c d] - assert 1 > 2",
                            "    tests/f.py::test_g - OSError"]


@pytest.mark.parametrize("ci, status, verdict", [("", 0, "0 passed, 0 failed, 1 skipped"),
                                                 ("true", 1, "0 passed, 1 failed, 0 skipped")])
def test_ci_fails_where_sampling_is_forbidden(ci: str, status: int, verdict: str) -> None:
    result = run(BUILD / "tests/deny_sampling", sys.executable, "-B", "-m", "pytest", "-q",
                 f"{Path(__file__).with_name('test_demo.py')}::{LIVE_TEST}", cwd=ROOT,
                 env={"CI": ci}, status=status)
    assert "the kernel forbids sampling" in result.stdout
    assert result.stdout.splitlines()[-1] == verdict
