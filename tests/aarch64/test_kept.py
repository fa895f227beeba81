"""Recordings that `make test-aarch64` made, and keep.py cut down. They lack the runtimes' binaries
and the C library."""

import re
from pathlib import Path

import pytest

from aarch64.cases import PROGRAMS
from aarch64.keep import SAMPLE_COUNT
from support.perf import inject, jitperf
from support.script import jitperf_script
from support.tools import run

KEPT = sorted(Path(__file__).with_name("kept").glob("*.zst"))


def test_every_runtime_is_kept() -> None:
    assert {path.stem.split("-")[0] for path in KEPT} == {"signed", "node", "java", "python"}


@pytest.mark.parametrize("kept", KEPT, ids=[path.name for path in KEPT])
def test_each_sample_has_the_known_chain(scratch: Path, kept: Path) -> None:
    name = kept.stem.split("-")[0]
    recording = scratch / "perf.data"
    run("zstd", "-d", kept, "-o", recording)
    root = scratch / "root"  # inject's DSOs lie outside it
    root.mkdir()
    for path in recording, inject(recording, "--symfs", root):
        samples = jitperf_script(path, "--symfs", root)
        assert list(map(PROGRAMS[name].names, samples)) == [
            list(PROGRAMS[name].chain)] * SAMPLE_COUNT
    if name != "python":
        listing = jitperf("annotate", "--stdio", "-i", recording, "hot_leaf", cwd=scratch).stdout
        assert re.search(r"\d\.\d+ .*\b(eor|and|madd|mul)\s+[wx]\d", listing)
