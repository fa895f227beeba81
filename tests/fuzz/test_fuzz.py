"""A short, seeded run of each target. They are built only with SANITIZE=1."""

from pathlib import Path

import pytest

from fuzz import running, seeds
from support.tools import ROOT, SANITIZED

RUNS = 2000
# Compared values include addresses, and the corpus is reloaded by the clock.
REPEATABLE = ["-seed=1", "-use_cmp=0", "-reload=0"]


def test_every_target_has_seeds() -> None:
    assert {f"{target}_fuzzer.c" for target in seeds.TARGETS} == {
        path.name for path in (ROOT / "tests/fuzz").glob("*_fuzzer.c")}


def test_seeds_repeat() -> None:
    for name, make in seeds.TARGETS.items():
        assert list(make()) == list(make()), name


if SANITIZED:
    @pytest.mark.parametrize("target", seeds.TARGETS)
    def test_short_run(scratch: Path, target: str) -> None:
        status = running.fuzz(target, scratch, *REPEATABLE, f"-runs={RUNS}")
        log = (scratch / "log").read_text(errors="replace")
        assert status == 0 and f"Done {RUNS} runs" in log, log[-6000:]
        assert f"seed corpus: files: {len(list(scratch.glob('seeds/*')))} " in log
