"""Records programs that measure their own waits, and compares the profile with what they print."""

import contextlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, Sequence

from record.runtimes.recorder import AS_NOBODY, install_agents
from record.waits.raw_records import unseen_waits
from support.perf import JITPERF, perf
from support.recorder import first_line, need_sampling, started, wait_until
from support.script import Sample, jitperf_script
from support.tools import BUILD, Argument, run

HERE = Path(__file__).parent
WAITING = BUILD / "tests/waiting"
SHORTEST_JUDGED_LIFE = 100e6  # nanoseconds
LONG_WAIT = 5e6  # the recorder sees nearly every such wait, if it has a CPU
MOST_UNSEEN = 25  # points


@dataclass
class User:
    """Runs commands in a folder, as the tests' own user or as one without privileges."""
    folder: Path
    is_ordinary: bool

    def __post_init__(self) -> None:
        need_sampling()
        self.recording = self.folder / "perf.data"
        self.prefix: List[Argument] = [*AS_NOBODY] if self.is_ordinary and not os.geteuid() else []
        self.jitperf = JITPERF
        if self.prefix:
            self.folder.chmod(0o777)
            self.jitperf = install_agents(
                self.folder, ["libjitdump-jvmti.so", "jitdump-v8*", "libjitperf-setup*.so"])

    def copy(self, file: Path) -> Path:
        """That user may be unable to reach the original."""
        return Path(shutil.copy(file, self.folder))

    def launch(self, command: Sequence[Argument], *options: Argument) -> str:
        """Gives the command's output. The recording is not compressed."""
        return run(*self.prefix, self.jitperf, "record", "--off-cpu", "-z0", *options, "--",
                   *command, cwd=self.folder, env={"HOME": str(self.folder)}).stdout

    @contextlib.contextmanager
    def ready(self, command: Sequence[Argument]) -> Iterator["subprocess.Popen[str]"]:
        with started(*self.prefix, *command, cwd=self.folder) as program:
            assert first_line(program) == "ready"
            yield program

    def attach(self, program: "subprocess.Popen[str]", awaited: Sequence[bytes] = ()) -> str:
        """Ends the program's input once the recording has the awaited bytes, and gives its output.
        The recording is not compressed."""
        with started(*self.prefix, self.jitperf, "record", "--off-cpu", "-z0", "-p", program.pid,
                     cwd=self.folder) as recorder:
            assert recorder.stderr
            while "recording until" not in (line := recorder.stderr.readline()):
                assert line
            wait_until(lambda: all(each in self.recording.read_bytes() for each in awaited))
            output = program.communicate()[0]
            messages = recorder.communicate()[1]
            assert (program.returncode, recorder.returncode) == (0, 0), messages
        return output


def true_times(output: str) -> Dict[str, int]:
    return {name: int(time) for name, time in
            (line.split() for line in output.splitlines() if line.startswith("in_"))}


def queued_time(output: str) -> int:
    """How long the thread could have run but had no CPU; 0 if the program does not say."""
    return sum(map(int, re.findall(r"schedstat \d+ (\d+)", output)))


def timed_stacks(recording: Path, measure: str) -> List[Sample]:
    """Each period is a time in nanoseconds."""
    return jitperf_script(recording, "-f", "--measure", measure, "--idle-threads",
                          fields="comm,tid,time,period,event,ip,sym")


def is_in(function: str, sample: Sample) -> bool:
    return any(re.search(rf"\b{function}\b", symbol) for symbol in sample.symbols)


def is_whole(sample: Sample) -> bool:
    return not (sample.truncated or sample.has_gap or "[unknown stack]" in sample.symbols)


def total(samples: Iterable[Sample]) -> int:
    return sum(sample.period or 0 for sample in samples)


def lives(recording: Path) -> Dict[int, float]:
    """The nanoseconds of each of the program's threads that perf sees start and exit."""
    text = perf("script", "-f", "-i", recording, "--show-task-events", "--ns", "-G", "-F",
                "comm,time", cwd=recording.parent).stdout
    text = re.sub(r"(?m)^ *jitdump-lease .*", "", text)
    starts, ends = ({int(tid): float(time) for time, tid in
                     re.findall(rf"\s([1-9]\d*\.\d+): PERF_RECORD_{kind}\d+[:/](\d+)", f" {text}")}
                    for kind in (r"(?:FORK\(|COMM exec: .*:)", r"EXIT\("))
    return {tid: 1e9 * (end - starts[tid]) for tid, end in ends.items() if tid in starts}


@dataclass
class Verdict:
    share_error: float  # the worst of any function, in points
    whole: float  # of the waiting time of the request's thread
    life_error: float  # the worst of any thread
    queued: float  # in points
    unseen: float  # in points: the long waits that passed without a stack

    def disturbance(self) -> float:
        """The points that a crowded machine may give to the wrong function, or to none: a thread
        that waits for a CPU shows no stack, and a recorder that does so reads none."""
        return self.queued + min(self.unseen, MOST_UNSEEN)

    def misses(self, may_be_crowded: bool = False) -> List[str]:
        excused = may_be_crowded * self.disturbance()
        return [text for text, is_met in [
            (f"a function is {self.share_error:.1f} points off", self.share_error <= 3 + excused),
            (f"{self.whole:.1%} of the waiting has a whole stack",
             100 * self.whole >= 98 - excused),
            (f"a thread is {self.life_error:.1%} off its life", self.life_error <= 0.02),
        ] if not is_met]


def judge(recording: Path, output: str) -> Verdict:
    truth, wall = true_times(output), timed_stacks(recording, "wall")
    found = {name: total(sample for sample in wall if is_in(name, sample)) for name in truth}
    tid = next(sample.tid for sample in wall if is_in("serve", sample))
    assert tid
    waits = [sample for sample in timed_stacks(recording, "wait") if sample.tid == tid]
    return Verdict(
        max(100 * abs(found[name] - time) / sum(truth.values()) for name, time in truth.items()),
        total(filter(is_whole, waits)) / total(waits),
        max(abs(total(sample for sample in wall if sample.tid == each) / life - 1)
            for each, life in lives(recording).items() if life > SHORTEST_JUDGED_LIFE),
        100 * queued_time(output) / sum(truth.values()),
        100 * sum(length for length in unseen_waits(recording, tid) if length >= LONG_WAIT)
        / sum(truth.values()))


def request(user: User, language: str, runtime: Path, rounds: int) -> List[Argument]:
    """The command for a request that sleeps, reads a socket, waits for a lock and computes."""
    if language == "c":
        return [user.copy(WAITING), "request", rounds]
    if language == "java":
        run(runtime.resolve().with_name("javac"), "-d", user.folder, HERE / "Waiting.java")
        return [runtime, "-cp", user.folder, "Waiting", rounds]
    return [runtime, user.copy(HERE / f"waiting.{'js' if language == 'node' else 'py'}"), rounds]
