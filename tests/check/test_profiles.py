"""jitperf check on recordings, and report's hint: each cause, and that its fix works."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any, Callable, Dict, Sequence

import pytest

from session.image.asking import address_of, positions
from support import synth
from support.dumps import NO_CALLER, Dump, fixed_frame
from support.perf import JITPERF, WORKLOADS, find_perf, inject, jitperf, record
from support.synth import DWARF, PID, X86_64, Event, Recording
from support.tools import Argument, run
from support.views import ARENA, ARENA_SIZE, recording_of, slot

STACK = 0x7ff0_0000
LEAF, MIDDLE, ROOT, BARE = (slot(index) + 8 for index in range(1, 5))
COPIED = [Event(sample_type=DWARF)]

Json = Dict[str, Any]


def functions() -> Dump:
    dump = Dump()
    dump.load(10, "leaf", slot(1), cfi=fixed_frame(8))
    dump.load(10, "middle", slot(2), cfi=fixed_frame(4096))
    dump.load(10, "root", slot(3), cfi=NO_CALLER)
    dump.load(10, "bare", slot(4), code=bytes(64))
    return dump


def add_samples(recording: Recording, count: int, ip: int, stack: bytes, fp: int = 0) -> None:
    for _ in range(count):
        recording.sample(100 + len(recording.records), ip, stack=stack,
                         registers={X86_64.sp: STACK, X86_64.fp: fp})


def through(*callers: int) -> bytes:
    """The stack of `leaf`, as much as a copy of 8192 bytes holds."""
    frames = (X86_64.words(caller) + bytes(4088 if caller == MIDDLE else 0) for caller in callers)
    return b"".join(frames)[:8192].ljust(8192, b"\0")


def check(path: Path, *options: Argument) -> Json:
    """The findings go by cause. Whatever the input, they account for all that is amiss."""
    answer: Json = json.loads(jitperf("check", "--json", path, *options, cwd=path.parent).stdout)
    findings = answer["findings"]
    assert sum(each["frames"] for each in findings) == answer["frames"] - answer["named_frames"]
    assert sum(each["stacks"] for each in findings) == answer["stacks"] - answer["whole_stacks"]
    answer["findings"] = {each["cause"]: each for each in findings}
    return answer


def findings_of(recording: Recording, folder: Path, *options: Argument) -> Json:
    findings: Json = check(recording.write(folder / "perf.data"), *options)["findings"]
    return findings


def mixed(folder: Path) -> Path:
    recording = recording_of(functions(), folder, COPIED)
    add_samples(recording, 10, LEAF, through(MIDDLE, ROOT))
    add_samples(recording, 9, LEAF, through(MIDDLE, MIDDLE, ROOT))
    add_samples(recording, 4, LEAF, through(MIDDLE, ROOT)[:512])
    add_samples(recording, 3, LEAF, through(BARE))
    add_samples(recording, 2, LEAF, through(0x1234))
    add_samples(recording, 1, BARE, X86_64.words(0, 0, 0, ROOT), fp=STACK + 16)
    return recording.write(folder / "perf.data")


def test_stacks_are_counted_by_how_they_went_and_why_they_stop(scratch: Path) -> None:
    answer = check(mixed(scratch))
    assert (answer["stacks"], answer["whole_stacks"]) == (29, 11)
    assert answer["frames"] == answer["named_frames"] == 30 + 27 + 8 + 6 + 2 + 2
    assert answer["unwound"] == {"cfi": 20 + 18 + 4 + 3, "code": 0, "frame_pointer": 1,
                                 "signal": 0, "recorded": 0}
    assert [(cause, each["stacks"], each["places"][0]["function"])
            for cause, each in answer["findings"].items()] == [
        ("stack-copy", 9, "middle"), ("short-copy", 4, "middle"), ("no-rule", 3, "bare"),
        ("bad-return", 2, "leaf")]
    text = jitperf("check", "perf.data", cwd=scratch).stdout
    for part in ("100.0%  75 of 75", "37.9%  11 of 29", "the rest of 9 stacks (31.0%)",
                 "middle (jitted-100-2.so), 9 stacks", "--call-graph dwarf,32768"):
        assert part in text


def test_injected_recording_gets_the_same_verdict_until_its_files_go(scratch: Path) -> None:
    raw, injected = check(mixed(scratch)), check(inject(scratch / "perf.data"))
    assert (injected["whole_stacks"], injected["frames"]) == (raw["whole_stacks"], raw["frames"])
    for path in scratch.glob("jitted-*.so"):
        path.unlink()
    shutil.rmtree(scratch / ".debug", ignore_errors=True)
    assert list(check(scratch / "injected.data")["findings"]) == ["dso-missing"]


def test_archive_gets_the_same_verdict(scratch: Path) -> None:
    raw = check(mixed(scratch))
    jitperf("archive", "-o", "packed", cwd=scratch)
    (scratch / "jit-100.dump").unlink()
    assert check(scratch / "packed")["findings"] == raw["findings"]


def test_every_view_marks_a_cut_stack(scratch: Path) -> None:
    mixed(scratch)
    assert jitperf("script", "-F", "ip,sym", cwd=scratch).stdout.count("[truncated]") == 18
    report = jitperf("report", "-g", "none", "-s", "sym", cwd=scratch).stdout
    assert ["62.07%", "0.00%", "[.]", "[truncated]"] in map(str.split, report.splitlines())
    folded = jitperf("export", "--format", "folded", cwd=scratch).stdout
    assert "jit;[truncated];middle;middle;leaf 9" in folded and "jit;root;middle;leaf 10" in folded


@pytest.mark.parametrize("name, whole", [
    ("_start", True), ("__clone3", True), ("start_thread", True), ("__GI___clone", True),
    ("clone", False), ("restart", False)])
def test_start_of_a_thread_is_not_marked(scratch: Path, name: str, whole: bool) -> None:
    dump = functions()
    dump.load(10, name, slot(5), cfi=fixed_frame(1 << 16))
    recording = recording_of(dump, scratch, COPIED)
    add_samples(recording, 1, LEAF, through(slot(5) + 8))
    assert list(findings_of(recording, scratch)) == ([] if whole else ["stack-copy"])
    assert ("[truncated]" in jitperf("script", cwd=scratch).stdout) != whole


def test_depth_limits(scratch: Path) -> None:
    recording = recording_of(functions(), scratch, COPIED)
    add_samples(recording, 1, LEAF, through(*[LEAF] * 200, ROOT))
    assert not findings_of(recording, scratch)
    assert not findings_of(recording, scratch, "--max-stack", 202)
    assert list(findings_of(recording, scratch, "--max-stack", 201)) == ["depth-limit"]
    recording = recording_of(functions(), scratch)
    recording.sample(20, LEAF, chain=[LEAF] * 127)
    assert list(findings_of(recording, scratch)) == ["chain-limit"]
    assert list(findings_of(recording, scratch, "--max-stack", 5)) == ["depth-limit"]


def write_later_run(path: Path) -> None:
    dump = Dump()
    dump.load(10**15, "later", slot(4))
    dump.write(path.parent)


def cut(path: Path) -> None:
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize("cause, damage", [
    ("dump-missing", Path.unlink), ("dump-cut-off", cut),
    ("dump-empty", lambda path: path.write_bytes(b"")), ("dump-other-run", write_later_run),
    ("dump-unreadable", lambda path: path.write_bytes(b"no dump at all" * 9)),
    ("not-in-dump", lambda path: Dump().write(path.parent))])
def test_faults_of_the_dump(scratch: Path, cause: str, damage: Callable[[Path], object]) -> None:
    recording = recording_of(functions(), scratch, COPIED)
    recording.fork(20, PID + 1)
    add_samples(recording, 2, BARE, bytes(8192))
    recording.sample(200, BARE, pid=PID + 1, stack=bytes(8192))
    damage(scratch / "jit-100.dump")
    findings = findings_of(recording, scratch)
    assert list(findings) == [cause]
    assert findings[cause]["places"] == [
        {"function": None, "file": str(scratch / "jit-100.dump"), "stacks": 3, "frames": 3,
         "leaves": 3}]


@pytest.mark.parametrize("file, runtime, flag", [
    ("/usr/bin/node", "Node", "--perf-prof"), ("/jdk/libjvm.so", "JVM", "-agentpath"),
    ("/usr/bin/python3.13", "CPython", "-X perf_jit"), ("/x/beam.smp", "Erlang", "+JPperf"),
    ("/x/libcoreclr.so", ".NET", "DOTNET_PerfMapEnabled=1"), ("/x/php8.2", "PHP", "jit_debug"),
    ("/x/libjulia.so.1.12", "Julia", "ENABLE_JITPROFILING"), ("/x/lli", "LLVM", "mcjit")])
def test_code_without_a_dump_gets_its_runtimes_flag(scratch: Path, file: str, runtime: str,
                                                    flag: str) -> None:
    recording = Recording(events=COPIED)
    recording.mmap(1, 0x40_0000, 0x1000, file)
    recording.mmap(1, 0x40_0000, 0x1000, "/x/wasmtime", pid=7)
    recording.mmap(2, ARENA, ARENA_SIZE, "//anon", prot=7)
    add_samples(recording, 1, LEAF, bytes(8192))
    fixes = findings_of(recording, scratch)["no-dump"]["runtime_fixes"]
    assert list(fixes) == [runtime] and flag in fixes[runtime]
    assert f"for {runtime}: {fixes[runtime]}" in jitperf("check", "perf.data", cwd=scratch).stdout


def test_text_map_names_what_a_cut_dump_lacks_but_cannot_unwind_it(scratch: Path) -> None:
    recording = recording_of(functions(), scratch, COPIED)
    add_samples(recording, 2, BARE, bytes(8192))
    cut(scratch / "jit-100.dump")
    (scratch / "perf-100.map").write_text(f"{slot(4):x} 40 bare\n")
    findings = findings_of(recording, scratch)
    assert [(cause, each["stacks"], each["frames"]) for cause, each in findings.items()] == [
        ("dump-cut-off", 2, 0)]


def test_reused_address_without_the_clock(scratch: Path) -> None:
    dump = functions()
    dump.load(15, "heir", slot(1))
    recording = recording_of(dump, scratch, [Event(monotonic=False)])
    for ip in LEAF, LEAF, ROOT:
        recording.sample(20, ip)
    assert findings_of(recording, scratch)["clock"]["samples"] == 2


def test_interpreter_without_frames_for_its_functions(scratch: Path) -> None:
    for caller, causes in ("root", ["interpreted"]), ("py::main:a.py", []):
        dump = Dump()
        dump.load(10, "_PyEval_EvalFrameDefault", slot(1), cfi=fixed_frame(8))
        dump.load(10, caller, slot(3), cfi=NO_CALLER)
        recording = recording_of(dump, scratch, COPIED)
        recording.mmap(4, 0x40_0000, 0x1000, "/usr/bin/python3.13")
        add_samples(recording, 1, LEAF, through(ROOT))
        assert list(findings_of(recording, scratch)) == causes


def test_an_interpreters_frame_counts_as_unnamed(scratch: Path) -> None:
    dump = functions()
    dump.load(10, "Builtin:InterpreterEntryTrampoline", slot(5))
    recording = recording_of(dump, scratch)
    recording.mmap(4, 0x40_0000, 0x1000, "/usr/bin/node")
    recording.sample(20, LEAF, chain=[LEAF, slot(5) + 8, ROOT])
    recording.sample(21, slot(5), chain=[slot(5), ROOT])
    answer = check(recording.write(scratch / "perf.data"))
    assert (answer["named_samples"], answer["named_frames"], answer["frames"]) == (1, 3, 5)
    assert "under -g" in answer["findings"]["interpreted"]["runtime_fixes"]["Node"]


def test_interpreted_php_is_told_how_to_turn_the_jit_on(scratch: Path) -> None:
    (scratch / "a.c").write_text("void execute_ex(void) {}\n")
    php = scratch / "php8.2"
    run("cc", "-shared", "-nostdlib", "a.c", "-o", php, cwd=scratch)
    position, = positions(php, [address_of(php, "execute_ex")])
    recording = Recording()
    recording.mmap(1, 0x40_0000, 0x1_0000, php)
    recording.sample(20, 0x40_0000 + position)
    assert "opcache.jit=" in findings_of(recording, scratch)["interpreted"]["runtime_fixes"]["PHP"]


def test_faults_of_the_recording(scratch: Path) -> None:
    assert list(findings_of(Recording(), scratch)) == ["no-samples"]
    untimed = Event(sample_type=synth.BASIC, monotonic=False)
    recording = recording_of(functions(), scratch, [untimed])
    recording.sample(20, LEAF)
    recording.sample(21, 0x1234)
    recording.sample(22, 2**64 - 0x7000_0000, mode=synth.KERNEL)
    recording.lost(23, 9)
    findings = findings_of(recording, scratch)
    assert list(findings) == ["no-stacks", "lost-samples", "kernel-symbols", "no-mapping", "clock"]
    assert findings["lost-samples"]["samples"] == 9 and "-k 1" in findings["clock"]["fix"]
    recording = Recording(synth.I386, COPIED)
    recording.sample(1, 0x1000, stack=bytes(16))
    assert "cannot-unwind" in findings_of(recording, scratch)


def test_names_stay_text(scratch: Path) -> None:
    dump = Dump()
    dump.load(10, 'a"\x1b[2J\n', slot(4), code=bytes(64))
    recording = recording_of(dump, scratch, COPIED)
    add_samples(recording, 1, BARE, bytes(8192))
    assert findings_of(recording, scratch)["no-rule"]["places"][0]["function"].startswith('a"')
    assert r'a"\x1b[2J\x0a' in jitperf("check", "perf.data", cwd=scratch).stdout


def test_report_hints_once_at_a_poor_profile(scratch: Path) -> None:
    mixed(scratch)
    assert jitperf("report", "--stdio", cwd=scratch).stderr == (
        "jitperf: hint: 37% of stacks are whole; `jitperf check perf.data` says why\n")
    for options in ["-q"], ["--no-children", "-g", "none"]:
        assert not jitperf("report", *options, cwd=scratch).stderr
    recording = recording_of(functions(), scratch, COPIED)
    add_samples(recording, 30, LEAF, through(MIDDLE, ROOT))
    recording.write(scratch / "perf.data")
    assert not jitperf("report", "--stdio", cwd=scratch).stderr
    assert not jitperf("report", "--stdio", "--max-stack", 2, cwd=scratch).stderr
    (scratch / "jit-100.dump").unlink()
    assert "0% of samples are named and 0% of stacks" in jitperf("report", "--stdio",
                                                                 cwd=scratch).stderr


@pytest.mark.parametrize("chain, hint", [
    ([slot(9), *[MIDDLE] * 20], "0% of samples are named"),
    ([LEAF, slot(9), slot(9), MIDDLE], "50% of frames are named")])
def test_unnamed_leaves_count_as_much_as_unnamed_callers(scratch: Path, chain: Sequence[int],
                                                         hint: str) -> None:
    recording = recording_of(functions(), scratch)
    for time in range(20, 40):
        recording.sample(time, chain[0], chain=chain)
    answer = check(recording.write(scratch / "perf.data"))
    assert answer["named_samples"] == 20 - answer["findings"]["not-in-dump"]["leaves"] == \
        20 * (chain[0] == LEAF)
    assert f"hint: {hint}" in jitperf("report", "--stdio", cwd=scratch).stderr


def test_hint_is_estimated_well_from_part_of_the_samples(scratch: Path) -> None:
    recording = recording_of(functions(), scratch, [Event(sample_type=synth.BASIC)])
    for index in range(6000):
        recording.sample(20 + index, LEAF if index % 3 == 0 else slot(9) + index)
    recording.write(scratch / "perf.data")
    hint = jitperf("report", "--stdio", cwd=scratch).stderr
    assert int(hint.split()[2].rstrip("%")) in (32, 33, 34)


def test_usage(scratch: Path) -> None:
    mixed(scratch).rename(scratch / "jit-1.dump")
    assert "29 samples" in jitperf("check", "-i", "jit-1.dump", cwd=scratch).stdout
    shutil.copy(scratch / "jit-100.dump", scratch / "perf.data")
    assert "4 functions" in jitperf("check", "perf.data", cwd=scratch).stdout
    assert "give one" in jitperf("check", "a", "-i", "b", cwd=scratch, status=2).stderr
    assert "no.data: No such" in jitperf("check", "no.data", cwd=scratch, status=1).stderr


def build(folder: Path, *flags: str) -> Path:
    source = (WORKLOADS / "chain.c").read_text().replace("25000", "2000")
    (folder / "chain.c").write_text(source)
    run("cc", "-O1", "-Wl,--build-id", *flags, "chain.c", "-o", "chain", cwd=folder)
    return folder / "chain"


def share(answer: Json, cause: str) -> float:
    return float(answer["findings"].get(cause, {"stacks": 0})["stacks"] / answer["stacks"])


@pytest.mark.parametrize("options", [["-z"], ["--threads"]])
def test_real_recordings_of_other_forms(scratch: Path, options: Sequence[str]) -> None:
    answer = check(record(build(scratch), cwd=scratch, options=options))
    assert answer["whole_stacks"] > 0.9 * answer["stacks"] > 20


def test_real_recording_in_a_pipe(scratch: Path) -> None:
    piped = record(build(scratch), cwd=scratch, output="file.data")
    data = subprocess.run([find_perf(), "inject", "-i", piped, "-o", "-"], check=True,
                          stdout=subprocess.PIPE).stdout
    text = subprocess.run([JITPERF, "check", "--json", "-"], input=data, check=True,
                          stdout=subprocess.PIPE).stdout
    assert json.loads(text)["whole_stacks"] == check(piped)["whole_stacks"] > 20


def test_frame_pointers_and_their_fix(scratch: Path) -> None:
    without = check(record(build(scratch, "-fomit-frame-pointer"), cwd=scratch, call_graph="fp"))
    assert share(without, "frame-pointers") > 0.8
    assert without["findings"]["frame-pointers"]["places"][0]["function"] == "hot_leaf"
    kept = check(record(build(scratch, "-fno-omit-frame-pointer"), cwd=scratch, call_graph="fp"))
    assert share(kept, "frame-pointers") < 0.2 and kept["unwound"]["recorded"] > kept["stacks"]


def test_faults_of_the_binary(scratch: Path) -> None:
    program = build(scratch)
    recording = record(program, cwd=scratch, options=["--buildid-mmap"])
    run("strip", program)
    stripped = check(recording)
    assert stripped["findings"]["no-symbols"]["places"][0]["file"] == str(program)
    assert stripped["whole_stacks"] > 0.9 * stripped["stacks"]
    build(scratch, "-O2")
    assert check(recording)["findings"]["binary-changed"]["places"][0]["file"] == str(program)
    program.unlink()
    assert check(recording)["findings"]["binary-missing"]["frames"] > 20
