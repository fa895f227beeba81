""".ci/run's verdict, with a stand-in for make."""

import os
from pathlib import Path

import pytest

from support.tools import ROOT, run

MAKE = """#!/bin/sh
case "$*" in
{}
test*) echo "5 passed, 0 failed, 1 skipped";;
esac
"""


@pytest.mark.parametrize("case, verdict", [
    ("", "10 passed, 0 failed, 2 skipped"),
    ('test) echo "3 passed, 2 failed, 1 skipped"; exit 2;;', "8 passed, 2 failed, 2 skipped"),
    ("*SANITIZE=1) exit 2;;", "5 passed, 1 failed, 1 skipped"),
    ("*test-programs) exit 2;;", "10 passed, 1 failed, 2 skipped"),
    ("*lint) exit 2;;", "10 passed, 1 failed, 2 skipped")])
def test_the_last_line_sums_every_step(scratch: Path, case: str, verdict: str) -> None:
    (scratch / "make").write_text(MAKE.format(case))
    (scratch / "make").chmod(0o755)
    result = run(ROOT / ".ci/run", env={"PATH": f"{scratch}:{os.environ['PATH']}"},
                 status=int(bool(case)))
    assert result.stdout.splitlines()[-1] == verdict
