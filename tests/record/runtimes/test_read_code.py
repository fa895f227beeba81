"""The recorder reads the code of a text map from the process. text_map.c has the programs."""

from pathlib import Path
from typing import Dict, Iterator, List

import pytest

from record.runtimes.recorder import Recorder
from support.perf import jitperf
from support.script import Sample, jitperf_script
from support.shares import assert_share
from support.tools import run, scratch_folder

WAYS = ("flushed", "buffered", "at-exit", "reused", "at-exit-reused", "rewritten", "forked",
        "soon-rewritten")
# Each leaf has its own constant.
CONSTANTS = {"first": "0x1234", "second": "0x5678"}
Samples = Dict[str, List[Sample]]


@pytest.fixture(name="recording", scope="module")
def fixture_recording() -> Iterator[Path]:
    with scratch_folder() as folder:
        recorder = Recorder(folder)
        run("cc", "-O1", "-fomit-frame-pointer", "-fno-stack-protector",
            Path(__file__).with_name("text_map.c"), "-o", folder / "jit")
        result = recorder.record("-F", 4000, "--call-graph", "dwarf,4096", folder / "jit", *WAYS)
        for path in result.stdout.split():
            Path(path).unlink()  # the program's own files stay
        yield recorder.recording


def in_generated_code(samples: List[Sample]) -> Samples:
    return {way: [sample for sample in samples
                  if sample.comm == way and sample.leaf.startswith(tuple(CONSTANTS))]
            for way in WAYS}


@pytest.fixture(name="samples", scope="module")
def fixture_samples(recording: Path) -> Samples:
    return in_generated_code(jitperf_script(recording))


def annotated(recording: Path, way: str, leaf: str) -> str:
    return jitperf("annotate", "--stdio", "--comms", way, leaf, cwd=recording.parent).stdout


def assert_callers(samples: List[Sample], leaf: str) -> None:
    stacks = [sample.symbols[1:3] for sample in samples if sample.leaf == leaf]
    assert_share(0.95, (stack == ["middle", "run"] for stack in stacks), stacks[:3])


@pytest.mark.parametrize("way, leaf", [
    ("flushed", "first"), ("buffered", "first"), ("at-exit", "first"), ("reused", "first"),
    ("reused", "second"), ("at-exit-reused", "second"), ("forked", "second")])
def test_functions_get_callers_and_instructions(recording: Path, samples: Samples, way: str,
                                                leaf: str) -> None:
    assert_callers(samples[way], leaf)
    listing = annotated(recording, way, leaf)
    assert {name for name, constant in CONSTANTS.items() if constant in listing} == {leaf}


def test_a_name_is_not_given_to_the_code_that_was_there_before(samples: Samples) -> None:
    for way, before in ("reused", "first"), ("at-exit-reused", "second [ambiguous]"):
        leaves = [sample.leaf for sample in samples[way]]
        assert leaves[0] == before and leaves[-1] == "second"
        assert before not in leaves[leaves.index("second"):]


def test_code_that_is_rewritten_without_a_new_line_is_read_again(recording: Path) -> None:
    listing = annotated(recording, "rewritten", "first")
    assert all(constant in listing for constant in CONSTANTS.values())


def test_samples_never_get_the_code_that_replaced_theirs(recording: Path) -> None:
    listing = annotated(recording, "soon-rewritten", "first")
    assert CONSTANTS["first"] in listing or "Addresses only" in listing


def test_the_maps_own_names_select_its_functions(recording: Path, samples: Samples) -> None:
    pid = samples["flushed"][0].tid
    for dso in f"[JIT] tid {pid}", f"/tmp/perf-{pid}.map":
        chosen = in_generated_code(jitperf_script(recording, "--dsos", dso))
        assert {way: len(each) for way, each in chosen.items() if each} == {
            "flushed": len(samples["flushed"])}


def test_inject_writes_only_the_sampled_functions(recording: Path, scratch: Path) -> None:
    jitperf("inject", "--jit", "-i", recording, "-o", "injected", cwd=scratch)
    assert_callers(in_generated_code(jitperf_script(scratch / "injected"))["at-exit"], "first")
    symbols = run("nm", *scratch.rglob("jitted-*.so")).stdout.split()
    assert "middle" in symbols and "never_run" not in symbols
