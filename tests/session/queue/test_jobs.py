"""Output and messages are the same at any --jobs. `make test-threads` runs the parallel side of
each comparison under ThreadSanitizer."""

import os
import random
import re
import shutil
import struct
from pathlib import Path
from typing import List, Tuple

import pytest

from support import forms, synth
from support.dumps import Dump
from support.perf import JITPERF, WORKLOADS, jitperf, private_environment, sampling_is_forbidden
from support.read_frames import Run, add_function, add_stack
from support.tmux import terminal
from support.tools import BUILD, Argument, run, without_randomisation

MANY = max(16, 2 * (os.cpu_count() or 1))
CODE, FILES, STACK = 0x1000_0000, 0x2000_0000, 0x7fff_0000
STEPS, FILE_COUNT, CHILD = 6000, 8, synth.PID + 1
WITH_STACKS = synth.BASIC | synth.REGS_USER | synth.STACK_USER
FOLDED = ["export", "--format", "folded", "--view", "machine"]


def parallel_jitperf() -> List[Argument]:
    if not os.environ.get("THREAD_SANITIZER"):
        return [JITPERF]
    return [*without_randomisation(), BUILD / "jitperf-threads"]


def same_at_any_jobs(recording: Path, command: List[str]) -> Tuple[bytes, str]:
    """Returns the output and the messages."""
    folder, results = recording.parent, []
    output = folder / "output"
    alone: List[Argument] = [JITPERF]
    for program, jobs in (alone, 1), (parallel_jitperf(), MANY):
        to_file = ["-o", str(output)] if command[0] not in ("report", "script") else []
        result = run(*program, *command, *to_file, "-i", recording, "--jobs", jobs, cwd=folder,
                     env=private_environment(folder))
        results.append((output.read_bytes() if to_file else result.stdout.encode(), result.stderr))
        output.unlink(missing_ok=True)
    assert results[0][1] == results[1][1]
    (ours, _), (theirs, _) = results
    at = max(0, len(os.path.commonprefix([ours, theirs])) - 200) if ours != theirs else 0
    assert ours[at:at + 400] == theirs[at:at + 400] and ours == theirs
    return results[0]


def changing_program(folder: Path) -> synth.Recording:
    """Each tenth step replaces the function at one address, which the other steps call. Missing
    files are first used in the reverse order of their mappings, and records that give a warning
    come in between."""
    recording, dump = synth.Recording(events=[synth.Event(sample_type=WITH_STACKS)]), Dump()
    for step in range(0, STEPS, 10):
        dump.load(1000 + 2 * step, f"version{step}", CODE)
    recording.comm(1, "program")
    recording.mmap(2, CODE, 0x10000, "//anon")
    recording.marker(3, dump.write(folder))
    for number in range(FILE_COUNT):
        recording.mmap(4, FILES + 0x1000 * number, 0x1000, folder / f"missing{number}.so")
    (folder / f"perf-{synth.PID}.map").write_text(f"{CODE + 0x1000:x} 100 from_map\n")
    for step in range(STEPS):
        time, file = 1001 + 2 * step, FILE_COUNT - 1 - step * FILE_COUNT // STEPS
        registers = {synth.X86_64.sp: STACK, synth.X86_64.fp: STACK}
        stack = struct.pack("4Q", STACK + 16, CODE + 0x1010, 0, 0)
        recording.sample(time, CODE + 8, tid=synth.PID + 10 + step % 5, registers=registers,
                         stack=stack)
        if step % 100 == 50:
            recording.sample(time, FILES + 0x1000 * file, registers=registers, stack=stack)
        if step == STEPS // 2:
            recording.fork(time, CHILD)
        if step > STEPS // 2 and step % 100 == 0:
            recording.sample(time, CODE + 8, pid=CHILD, registers=registers, stack=stack)
        if step % 500 == 0:
            recording.round()
    return recording


@pytest.mark.parametrize("form", ["plain", "compressed"])
def test_each_sample_sees_the_code_of_its_time(scratch: Path, form: str) -> None:
    recording = changing_program(scratch)
    if form == "compressed":
        recording = forms.compressed(recording, step=500)
    folded, messages = same_at_any_jobs(recording.write(scratch / "perf.data"), FOLDED)
    counts = {f"version{step}": 0 for step in range(0, STEPS, 10)}
    for line in folded.decode().splitlines():
        leaf, count = line.split(";")[-1].rsplit(" ", 1)
        if leaf.startswith("version"):
            counts[leaf.removesuffix("_[j]")] += int(count)
    inherited = counts.pop(f"version{STEPS // 2}")
    assert len(set(counts.values())) == 1 and inherited * 10 == counts["version0"] * 39
    named = [number for line in messages.splitlines() for number in range(FILE_COUNT)
             if f"missing{number}.so" in line]
    assert named == [7, 6, 5, 4, 3]


@pytest.mark.parametrize("cut", [0, 3], ids=["between records", "inside records"])
def test_frames_are_unpacked_side_by_side(scratch: Path, cut: int) -> None:
    """Random stack bytes keep each frame long enough to be worth a job."""
    plain = changing_program(scratch)
    noise = random.Random(1)
    for step in range(240):
        plain.sample(10**6 + step, CODE + 8, stack=noise.randbytes(512))
    data = b"".join(plain.records)
    ends = [len(b"".join(plain.records[:-count])) + cut for count in range(200, 0, -40)]
    frames = [forms.packed(plain, forms.zstd(data[start:end]), synth.COMPRESSED, 4000)
              for start, end in zip([0, *ends], [*ends, len(data)])]
    packed = forms.with_records(frames[0], [each for frame in frames for each in frame.records])
    expected = jitperf(*FOLDED, "-o", "-", "-i", plain.write(scratch / "plain.data"), cwd=scratch)
    assert same_at_any_jobs(packed.write(scratch / "perf.data"), FOLDED)[0].decode() == \
        expected.stdout


def test_a_warning_waits_for_the_samples_before_it(scratch: Path) -> None:
    recording = forms.compressed(changing_program(scratch), step=500)
    recording.add(synth.COMPRESSED, b"not zstd" * 4)
    messages = same_at_any_jobs(recording.write(scratch / "perf.data"), FOLDED)[1]
    assert messages.index("missing3.so") < messages.index("is damaged")


def test_code_that_changes_faster_than_it_is_sampled(scratch: Path) -> None:
    """In the middle third, samples are walked at once, to spare the snapshots."""
    recording, dump = synth.Recording(), Dump()
    for step in range(1800):
        for _ in range(8 if 600 <= step < 1200 else 1):
            dump.load(1000 + 2 * step, f"version{step}", CODE)
    recording.marker(3, dump.write(scratch))
    for step in range(1800):
        recording.sample(1001 + 2 * step, CODE + 8, chain=[CODE + 8])
    folded = same_at_any_jobs(recording.write(scratch / "perf.data"), FOLDED)[0].decode()
    assert sorted(map(int, re.findall(r"version(\d+)", folded))) == list(range(1800))


def test_names_and_files_are_kept_by_several_threads(scratch: Path) -> None:
    """Workers keep the names of a text map, while inject keeps those of interpreted files."""
    recording = synth.Recording(events=[synth.Event(sample_type=WITH_STACKS)])
    recording.mmap(2, CODE, 0x100000, "//anon")
    steps = range(1, 1500)
    (scratch / f"perf-{synth.PID}.map").write_text(
        "".join(f"{CODE + 16 * step:x} 10 native{step}\n" for step in steps))
    for step in steps:
        add_function(recording, 10 * step, step, f"py::f{step}", f"file{step}.py", [(0, 1)], 4)
        add_stack(recording, 10 * step + 1, range(CODE, CODE + 0x100000),
                  [Run(STACK + 8, [(step - step % 20 or 1, 0)])])
        recording.sample(10 * step + 1, CODE + 16 * step, stack=bytes(32),
                         registers={synth.X86_64.sp: STACK, synth.X86_64.fp: STACK + 16})
    messages = same_at_any_jobs(recording.write(scratch / "perf.data"),
                                ["inject", "--convert-callchain", "--dso-dir", "."])[1]
    assert len(list(scratch.rglob("jitted-interpreted-*.so"))) == 75, messages


def test_the_browser_names_samples_while_others_are_walked(scratch: Path) -> None:
    changing_program(scratch).write(scratch / "perf.data")
    alone: List[Argument] = [JITPERF]
    screens = []
    for program, jobs in (alone, 1), (parallel_jitperf(), MANY):
        with terminal(scratch, f"report --tui -q --jobs {jobs}", program=program) as report:
            screens.append(report.wait("q quit"))
            report.press("q", "status")
            report.wait_for_end(0)
    assert screens[0] == screens[1]


@pytest.fixture(name="node", scope="module")
def record_node(module_scratch: Path) -> Path:
    if not shutil.which("node") or sampling_is_forbidden():
        pytest.skip("it needs Node, and a kernel that allows sampling")
    jitperf("record", "-F", 5000, "node", WORKLOADS / "churn.js", 150, cwd=module_scratch)
    return module_scratch / "perf.data"


@pytest.mark.parametrize("command", ["report --stdio", "export --format firefox", "script",
                                     "inject --jit --convert-callchain"])
def test_a_real_runtime(node: Path, command: str) -> None:
    assert same_at_any_jobs(node, command.split())[0]
