"""Python's frames, read from the distribution's CPython. `make test-runtimes` has the others."""

import os
import re
import shutil
from pathlib import Path
from typing import List, NamedTuple

import pytest

from record.runtimes.recorder import AS_NOBODY, Recorder, needs_root
from runtimes.cpython import shares
from runtimes.cpython.shares import functions_of
from support.perf import JITPERF, jitperf
from support.script import Sample, jitperf_script, perf_script
from support.shares import assert_share
from support.tools import run

PYTHON = "/usr/bin/python3"


class Profile(NamedTuple):
    recording: Path
    samples: List[Sample]
    times: shares.Times


@pytest.fixture(name="recorder")
def fixture_recorder(scratch: Path) -> Recorder:
    return Recorder(scratch)


@pytest.fixture(name="profile", scope="module")
def fixture_profile(module_scratch: Path) -> Profile:
    recorder = Recorder(module_scratch)
    times = shares.attached(recorder, [PYTHON])
    return Profile(recorder.recording, shares.samples_of(recorder.recording), times)


def current(samples: List[Sample], function: str) -> List[Sample]:
    return [sample for sample in samples
            if functions_of(sample)[:1] == [function] and "[late]" not in sample.symbols]


def test_an_attached_process_has_the_shares_that_it_measured(profile: Profile) -> None:
    assert not shares.judge(profile.samples, profile.times).misses()


@pytest.mark.parametrize("chain", [
    ["numbers", "generator", "main", "<module>"], ["awaited", "awaiting", "Handle._run"],
    ["Größe.__init__", "construct", "main"],
    ["squares", *["descend"] * 501, "deep", "main", "<module>"]], ids=lambda chain: str(chain[0]))
def test_callers(profile: Profile, chain: List[str]) -> None:
    assert_share(0.9, (functions_of(sample)[:len(chain)] == chain and not sample.truncated
                       for sample in current(profile.samples, chain[0])))


def test_frames_take_the_interpreters_place_among_the_native_ones(profile: Profile) -> None:
    lines = set()
    for sample in current(profile.samples, "search"):
        at = sample.symbols.index(f"py::search:{shares.WORKLOAD}")
        if at + 1 < shares.WITH_LINES:  # An interrupt adds many frames.
            lines.add(sample.frames[at + 1].srcline)
        assert sample.symbols[at + 3] == "PyEval_EvalCode"
    assert lines == {shares.line_of("  part()")}
    assert_share(0.95, ("_PyEval_EvalFrameDefault" not in sample.symbols
                        for sample in profile.samples if "main" in functions_of(sample)))


def test_perf_reads_the_recording_and_gets_the_frames_once_it_is_converted(profile: Profile,
                                                                           scratch: Path) -> None:
    assert len(perf_script(profile.recording, "-G")) == len(jitperf_script(profile.recording, "-G"))
    converted = scratch / "converted.data"
    jitperf("inject", "--jit", "--convert-callchain", "-i", profile.recording, "-o", converted,
            cwd=scratch)
    assert [functions_of(sample)[:2] for sample in perf_script(converted, "--max-stack", 40)
            if "awaited" in functions_of(sample)] == [
        functions_of(sample)[:2] for sample in profile.samples if "awaited" in functions_of(sample)]


def record_text(recorder: Recorder, text: str, *before: str) -> List[List[str]]:
    (recorder.top / "program.py").write_text(text)
    recorder.record(*before, PYTHON, "-BS", recorder.top / "program.py")
    return [functions_of(sample) for sample in jitperf_script(recorder.recording)
            if "[late]" not in sample.symbols]


FAMILY = """
import os, sys, threading
def spin(): sum(range(4_000_000))
def in_thread(): spin()
def in_child(): spin()
def in_threads_child(): spin()
def after_exec(): spin()
def fork(work):
    if not os.fork():
        work()
        os._exit(0)
    os.wait()
if sys.argv[1:]:
    after_exec()
    sys.exit()
for thread in (threading.Thread(target=in_thread),
               threading.Thread(target=fork, args=[in_threads_child])):
    thread.start()
    thread.join()
fork(in_child)
os.execv(sys.executable, [sys.executable, "-BS", __file__, "again"])
"""


@pytest.mark.parametrize("before", [[], ["-g"], pytest.param(
    ["unshare", "--pid", "--fork", "--mount-proc"], marks=needs_root)], ids=str)
def test_threads_forks_and_execs(recorder: Recorder, before: List[str]) -> None:
    stacks = record_text(recorder, FAMILY, *before)
    callers = {stack[1] for stack in stacks if stack[:1] == ["spin"]}
    assert callers == {"in_thread", "in_child", "in_threads_child", "after_exec"}


REUSED = """
def call(number, caller):
    scope = {}
    exec(f"def made_{number:02}(): sum(range(250_000))", scope)
    caller(scope.pop(f"made_{number:02}"))
def even(function): function()
def odd(function): function()
for number in range(60):
    call(number, odd if number % 2 else even)
"""


def test_a_function_at_the_address_of_a_freed_one_has_its_own_name(recorder: Recorder) -> None:
    stacks = [stack for stack in record_text(recorder, REUSED) if "made_" in "".join(stack[:1])]
    assert len({stack[0] for stack in stacks}) > 30
    assert_share(0.95, (stack[1] == ("even", "odd")[int(stack[0][-1]) % 2] for stack in stacks))


DEEP = """
import sys, threading
def depth(n): return 1 + depth(n - 1) if n else sum(range(2_000_000)) * 0
sys.setrecursionlimit(10**6)
threading.stack_size(256 * 1024)
thread = threading.Thread(target=lambda: print(depth(10000)))
thread.start()
"""


def test_deep_recursion_runs_and_keeps_its_inner_frames(recorder: Recorder) -> None:
    assert recorder.record(PYTHON, "-Sc", DEEP).stdout == "10000\n"
    deepest = max(jitperf_script(recorder.recording), key=lambda sample: len(sample.frames))
    assert functions_of(deepest) == ["depth"] * 4096 and deepest.truncated


def test_the_program_of_another_name(recorder: Recorder) -> None:
    """No file's name gives it away, so it must run until the recorder first looks at a sample."""
    program = shutil.copy(os.path.realpath(PYTHON), recorder.top / "embedder")
    said = recorder.record(program, "-Sc", "import time\nwhile time.process_time() < 0.5: pass",
                           env={"PYTHONHOME": "/usr"})
    assert "CPython: names for 1 process" in said.stderr
    assert ["<module>"] in map(functions_of, jitperf_script(recorder.recording))


STAND_IN = """
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
const unsigned long Py_Version = VERSION;
char _PyRuntime[4096], PyCode_Type[8];
void _PyEval_EvalFrameDefault(void) {}
int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 10) {
        if (argc > 1 && clock() >= atoi(argv[1]) * (CLOCKS_PER_SEC / 1000))
            prctl(PR_SET_DUMPABLE, 0);
        for (volatile int i = 0; i < 1000000; i++);
    }
}
"""


def stand_in(folder: Path, version: int) -> Path:
    (folder / "python.c").write_text(STAND_IN)
    run("cc", "-rdynamic", f"-DVERSION={version}", "python.c", "-o", "python3.x", cwd=folder)
    return folder / "python3.x"


@pytest.mark.parametrize("version, said", [(0x036300f0, "it is version 3.99,"),
                                           (0x030f00a1, "it is a preview of version 3.15,")])
def test_an_unknown_version_gets_one_message(recorder: Recorder, version: int, said: str) -> None:
    result = recorder.record("sh", "-c", '"$0"; "$0"', stand_in(recorder.top, version))
    warning, = re.findall("warning: (.*)", result.stderr)
    assert said in warning and "and 1 more" in warning
    assert any("main" in sample.symbols for sample in jitperf_script(recorder.recording))


@needs_root
@pytest.mark.parametrize("after_ms", [0, 40])
def test_without_the_right_to_read_it_says_what_to_change(recorder: Recorder,
                                                          after_ms: int) -> None:
    recorder.work.chmod(0o777)
    result = run(*AS_NOBODY, shutil.copy(JITPERF, recorder.top), "record",
                 stand_in(recorder.top, 0x030c00f0), str(after_ms), cwd=recorder.work)
    assert re.search("CPython: no names .* may not read its memory.*run jitperf as root",
                     result.stderr)


COUNT_WAKES = """
i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done
for task in /proc/$PPID/task/*; do
    [ $task = /proc/$PPID/task/$PPID ] || grep ^voluntary_ctxt $task/status
done
"""


def test_without_python_the_recorder_does_not_wake_at_each_sample(recorder: Recorder) -> None:
    said = recorder.record("-F", "10000", "--call-graph", "dwarf,512", "sh", "-c", COUNT_WAKES)
    wakes = [int(count) for count in re.findall(r"\d+", said.stdout)]
    assert wakes and max(wakes) < len(jitperf_script(recorder.recording, "-G")) / 5


SCHEDULING = """
import os
sum(range(5_000_000))
print(os.sched_getscheduler(0), os.sched_getaffinity(0), os.sched_getscheduler(os.getppid()))
"""


def test_only_the_reading_threads_change_their_scheduling(recorder: Recorder) -> None:
    said = recorder.record("env", PYTHON, "-Sc", SCHEDULING)
    assert said.stdout == run(PYTHON, "-Sc", SCHEDULING).stdout
    assert "CPython: names for 1 process\n" in said.stderr


@needs_root
def test_a_limit_on_threads_gives_a_message_or_the_frames(recorder: Recorder) -> None:
    recorder.work.chmod(0o777)
    program, user = shutil.copy(JITPERF, recorder.top), 2_000_000 + os.getpid()
    for limit in range(2, os.sysconf("SC_NPROCESSORS_ONLN") + 20):
        result = run("setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "prlimit",
                     f"--nproc={limit}", program, "record", PYTHON, "-Sc", "sum(range(3_000_000))",
                     cwd=recorder.work, status=None, env={"LSAN_OPTIONS": "detect_leaks=0"})
        if not result.returncode:
            break
        assert result.returncode > 0 and "jitperf: " in result.stderr
    assert ["<module>"] in map(functions_of, jitperf_script(recorder.work / "perf.data"))
