"""What jitperf record writes: whole stacks, trimmed copies, and files that stock perf reads."""

import os
import re
import shutil
import stat
from pathlib import Path
from typing import List, Sequence, Set

import pytest

from support.machines import SETTING, record_as_user
from support.perf import inject, jitperf, perf
from support.readback import Contents
from support.recorder import PATIENCE, PLAIN, STACKS, first_line, need_sampling, record_plainly
from support.recorder import recording, samples_said, started
from support.script import Sample, jitperf_script, parse, perf_script, share_beginning_with
from support.shares import assert_chain, assert_share
from support.tools import BUILD, ROOT, run

# The callers of in_PLACE, and the most bytes that its copies need.
PLACES = {
    "main": (["main"], 2 << 10), "thread": (["start_thread"], 8 << 10),
    "lender": (["lend_stack", "main"], 44 << 10), "borrower": (["start_thread"], 8 << 10),
    "coroutine": (["enter_coroutine"], 64 << 10), "handler": (["on_signal"], 16 << 10),
    "child": (["fork_child", "start_thread"], 8 << 10),
    "deep": (["go_deep", "start_thread"], 64 << 10)}


@pytest.fixture(scope="module")
def stacks(module_scratch: Path) -> Path:
    record_plainly("-e", "cpu-clock:u", STACKS, 25, cwd=module_scratch)
    return module_scratch / "perf.data"


def burning(samples: Sequence[Sample], place: str) -> List[Sample]:
    return [sample for sample in samples if sample.symbols[:2] == ["burn", f"in_{place}"]]


def test_trimming_loses_no_frame_on_any_kind_of_stack(stacks: Path) -> None:
    ours, theirs = jitperf_script(stacks), perf_script(stacks)
    sizes = [int(size) for size in re.findall(
        r"ustack: size (\d+)", perf("script", "-D", cwd=stacks.parent).stdout)]
    size_at = dict(zip((sample.time for sample in theirs), sizes))
    assert len(ours) == len(theirs) == len(sizes)
    for place, (callers, most) in PLACES.items():
        samples = burning(ours, place)
        assert share_beginning_with(samples, ["burn", f"in_{place}", *callers]) == 1
        assert max(size_at[sample.time] for sample in samples) <= most, place
        # What a handler interrupted lies below it, and a coroutine has no caller.
        if place not in ("handler", "coroutine"):
            assert not any(sample.truncated for sample in samples)
            assert all(re.search("_start$|clone|thread_start", s.symbols[-1]) for s in samples)
            assert [s.positions for s in samples] == [s.positions for s in burning(theirs, place)]


LARGE_FRAMES = """
#include <string.h>
#include <time.h>
#define LARGE(name, callee) void name(void) { char room[30000]; memset(room, 1, 30000); callee(); }
void spin(void) { while (clock() < CLOCKS_PER_SEC / 8) for (volatile int i = 0; i < 999999;) i++; }
LARGE(d, spin) LARGE(c, d) LARGE(b, c) LARGE(a, b)
int main(void) { a(); }
"""


def test_frame_pointers_lead_on_beyond_a_full_copy(scratch: Path) -> None:
    """perf sees the same samples, and no second chain in them."""
    (scratch / "large.c").write_text(LARGE_FRAMES)
    run("gcc", "-fno-omit-frame-pointer", "-o", "large", "large.c", cwd=scratch)
    record_plainly("-e", "cpu-clock:u", "./large", cwd=scratch)
    data = scratch / "perf.data"
    ours = [sample for sample in jitperf_script(data) if sample.leaf == "spin"]
    assert len(ours) > 10
    assert_share(0.9, (sample.symbols[:6] == ["spin", *"dcba", "main"] and not sample.truncated
                       and not sample.has_gap for sample in ours))
    theirs = [sample.symbols for sample in perf_script(data) if sample.leaf == "spin"]
    assert len(theirs) == len(ours)
    assert all(names.count("spin") == 1 and "main" not in names for names in theirs)


def test_defaults_and_header(scratch: Path) -> None:
    need_sampling()
    jitperf(*PLAIN, "-z0", STACKS, 20, "main", cwd=scratch, env={"SECRET": "swordfish"})
    data = scratch / "perf.data"
    assert stat.S_IMODE(data.stat().st_mode) == 0o600
    attributes = perf("evlist", "-v", cwd=scratch).stdout
    assert re.match("cycles|cpu-clock", attributes)
    for part in ["sample_freq }: 999", "inherit: 1", "sample_stack_user: 65528", "clockid: 1"]:
        assert part in attributes
    header = perf("report", "--header-only", cwd=scratch).stdout
    assert f"arch : {os.uname().machine}" in header and f"-z0 {STACKS} 20 main" in header
    contents = Contents(data)
    assert contents.build_ids()[str(STACKS)] in run("readelf", "-n", STACKS).stdout
    assert contents.late_records() == []
    burned = [sample for sample in jitperf_script(data) if sample.leaf == "burn"]
    assert burned and data.read_bytes().count(b"swordfish") < len(burned)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the program is for i386")
def test_a_32_bit_programs_environment_is_not_saved(scratch: Path) -> None:
    need_sampling()
    (scratch / "spin.s").write_text(".globl _start\n_start: mov $200000000, %ecx\n1: dec %ecx\n"
                                    "jnz 1b\nmov $1, %eax\nxor %ebx, %ebx\nint $0x80\n")
    run("gcc", "-m32", "-static", "-nostdlib", "-o", "spin", "spin.s", cwd=scratch)
    jitperf(*PLAIN, "-z0", "-e", "cpu-clock:u", "./spin", cwd=scratch, env={"SECRET": "swordfish"})
    assert sum(sample.leaf == "_start" for sample in jitperf_script(scratch / "perf.data")) > 10
    assert b"swordfish" not in (scratch / "perf.data").read_bytes()


def test_perf_reports_the_compressed_file_as_we_do(stacks: Path) -> None:
    assert "compressed : Zstd" in perf("report", "--header-only", cwd=stacks.parent).stdout
    words = ["report", "--stdio", "--no-children", "-g", "none", "-n", "-q", "-s", "sym"]
    ours, theirs = jitperf(*words, cwd=stacks.parent), perf(*words, cwd=stacks.parent)
    assert ours.stdout.split()[:4] == theirs.stdout.split()[:4] and "burn" in theirs.stdout
    assert not theirs.stderr


def test_the_example_jit_has_whole_stacks(scratch: Path) -> None:
    need_sampling()
    jitperf("record", "--", BUILD / "examples/minijit", ROOT / "examples/chain.mini", 300,
            cwd=scratch)
    raw = jitperf_script(scratch / "perf.data")
    chain = ["hot_leaf", "call_back", "level2", "level1", "run_function", "main"]
    for samples in raw, perf_script(inject(scratch / "perf.data")):
        hot = [sample for sample, known in zip(samples, raw) if known.leaf == "hot_leaf"]
        assert len(hot) > 100
        assert_chain(0.98, hot, chain)


def test_the_pipe_form_leaves_the_commands_output_out(scratch: Path) -> None:
    with (scratch / "pipe.data").open("w") as pipe, recording(
            "-o", "-", "sh", "-c", f"echo hello; {STACKS} 30 main", cwd=scratch,
            stdout=pipe) as process:
        messages = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0 and messages.startswith("hello\n")
    assert os.listdir(scratch) == ["pipe.data"]
    for script in jitperf_script, perf_script:
        samples = script(scratch / "pipe.data")
        assert len(samples) == samples_said(messages)
        assert share_beginning_with(burning(samples, "main"), ["burn", "in_main", "main"]) == 1


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_attaching_knows_the_threads_and_mappings_there_are(scratch: Path, flag: str) -> None:
    with started(STACKS, 5, "wait", cwd=scratch) as target:
        tid = int(first_line(target))
        record_plainly(flag, target.pid if flag == "-p" else tid, "--duration", "0.3", cwd=scratch)
        assert target.poll() is None
    for script in jitperf_script, perf_script:
        samples = burning(script(scratch / "perf.data"), "wait")
        assert {(s.comm, s.pid, s.tid) for s in samples} == {("stacks", target.pid, tid)}
        assert share_beginning_with(samples, ["burn", "in_wait", "keep_burning"]) == 1


def test_a_user_without_privileges(scratch: Path) -> None:
    def attempt(*arguments: str, status: int) -> str:
        return record_as_user(scratch, STACKS, *arguments, "./stacks", 30, "main", status=status,
                              has_small_rings=True)

    assert samples_said(attempt(status=0)) > 0
    samples = parse(perf("script", "-f", "--no-inline", cwd=scratch).stdout)
    assert share_beginning_with(burning(samples, "main"), ["burn", "in_main", "main"]) == 1
    if int(Path(SETTING).read_text()) == 2:
        assert samples[0].event.endswith(":u")
        assert "sysctl kernel.perf_event_paranoid=1" in attempt("-e", "cpu-clock:k", status=1)
        assert "sysctl kernel.perf_event_mlock_kb=" in attempt("-m", "256M", status=1)
        assert not (scratch / "perf.data.old").exists()


BEYOND_THE_COPY = """
#include <time.h>
#define KEEPS __attribute__((noinline, optimize("no-omit-frame-pointer")))
static volatile int count;
KEEPS void leaf(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
        for (int i = 0; i < 1000000; i++) count++;
}
KEEPS void large(void)
{
    volatile char array[80000];
    for (int i = 0; i < 80000; i += 512) array[i] = 1;
    leaf();
    count += array[0];
}
KEEPS void inner(void) { large(); count++; }
__attribute__((noinline, optimize("omit-frame-pointer"))) void omits(void) { large(); count++; }
KEEPS void hidden(void) { omits(); count++; }
KEEPS int main(void) { inner(); hidden(); }
"""


def test_callers_beyond_the_copy_are_right_or_a_gap(scratch: Path) -> None:
    (scratch / "bun.c").write_text(BEYOND_THE_COPY)
    run("gcc", "-O1", "-o", "bun", "bun.c", cwd=scratch)
    shutil.copy(scratch / "bun", scratch / "node")

    def chains(samples: Sequence[Sample]) -> Set[str]:
        return {" ".join(s.symbols[:5]).split(" main")[0] + " [gap]" * s.has_gap
                for s in samples if s.symbols[:2] == ["leaf", "large"]}

    record_plainly("-e", "cpu-clock:u", "./bun", cwd=scratch)
    assert chains(jitperf_script(scratch / "perf.data")) == {"leaf large inner",
                                                             "leaf large omits [gap]"}
    assert chains(perf_script(scratch / "perf.data")) <= {"leaf large", "leaf large [unknown]"}
    # Other runtimes do not pay for the kernel's chain.
    record_plainly("-e", "cpu-clock:u", "./node", cwd=scratch)
    assert all(s.truncated for s in jitperf_script(scratch / "perf.data") if s.leaf == "leaf")
