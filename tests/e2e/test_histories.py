"""Random lives of a JIT's arena, whose stacks a small model predicts."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Dict, List

import pytest

from support import forms
from support.dumps import Dump, fixed_frame
from support.perf import JITPERF
from support.readback import Contents
from support.script import jitperf_script, perf_script
from support.synth import DWARF, PID, X86_64, Event
from support.tools import run
from support.views import ARENA, agreed_stacks, recording_of, stacks

PAGE, PAGES = 0x1000, 3
STACK = 0x7ff0_0000


@dataclass(frozen=True)
class Function:
    name: str
    index: int
    start: int
    size: int


class History:
    """Each public method is one thing that may happen next."""

    def __init__(self, seed: int, folder: Path) -> None:
        self.rng, self.time = random.Random(seed), 10
        self.dump = Dump()
        self.recording = recording_of(self.dump, folder, [Event(sample_type=DWARF)])
        self.intact: Dict[int, List[Function]] = {PID: []}
        self.expected: List[str] = []

    def _pid(self) -> int:
        return self.rng.choice(list(self.intact))

    def _page(self) -> int:
        return ARENA + PAGE * self.rng.randrange(PAGES)

    def _clear(self, pid: int, start: int, size: int) -> None:
        self.intact[pid] = [old for old in self.intact[pid]
                            if old.start >= start + size or old.start + old.size <= start]

    def _place(self, function: Function) -> Function:
        """Half the time, directly behind another."""
        ends = [old.start + old.size for old in self.intact[PID]]
        packed = ends and self.rng.random() < 0.5
        function = replace(function, start=self.rng.choice(ends) if packed
                           else self._page() + self.rng.randrange(PAGE))
        self._clear(PID, function.start, function.size)
        self.intact[PID].append(function)
        return function

    def load(self) -> None:
        new = self._place(Function(f"f{self.time}", self.time, 0, self.rng.randint(8, 200)))
        self.dump.load(self.time, new.name, new.start, new.size, index=new.index,
                       cfi=fixed_frame(32))

    def move(self) -> None:
        if self.intact[PID]:
            moved = self._place(self.rng.choice(self.intact[PID]))
            self.dump.move(self.time, moved.index, moved.start)

    def fork(self) -> None:
        parent, child = self._pid(), PID + self.time
        self.recording.fork(self.time, child, parent)
        self.intact[child] = list(self.intact[parent])

    def protect(self) -> None:
        self.recording.mmap(self.time, self._page(), PAGE, "//anon", pid=self._pid())

    def map_file(self) -> None:
        pid, start = self._pid(), self._page()
        self.recording.mmap(self.time, start, PAGE, f"/no/such/{self.time}.so", pid=pid)
        self.recording.mmap(self.time + 1, start, PAGE, "//anon", pid=pid)
        self._clear(pid, start, PAGE)

    def sample(self) -> None:
        pid = self._pid()
        if not self.intact[pid]:
            return
        leaf, *callers = chain = self.rng.choices(self.intact[pid], k=self.rng.randint(1, 4))
        stack = b"".join(X86_64.words(0, 0, 0, caller.start + self.rng.randint(1, caller.size))
                         for caller in callers)
        self.recording.sample(self.time, leaf.start + self.rng.randrange(leaf.size), pid=pid,
                              registers={X86_64.sp: STACK}, stack=stack + bytes(64))
        self.expected.append(" ".join(function.name for function in chain))

    def live(self, steps: int) -> None:
        weights = {self.load: 40, self.move: 5, self.fork: 1, self.protect: 5, self.map_file: 1,
                   self.recording.round: 5, self.sample: 20}
        for action in self.rng.choices(list(weights), list(weights.values()), k=steps):
            self.time += 10
            action()


@pytest.mark.parametrize("option", ["--layout=auto", "--layout=distant", "--all"])
@pytest.mark.parametrize("seed", range(12))
def test_every_reader_unwinds_as_the_model_says(scratch: Path, seed: int, option: str) -> None:
    history = History(seed, scratch)
    history.live(300)
    history.dump.write(scratch)
    assert agreed_stacks(history.recording.write(scratch / "perf.data"), option) == history.expected
    assert not Contents(scratch / "injected.data").late_records()


@pytest.mark.parametrize("seed", range(4))
def test_the_same_holds_through_a_pipe(scratch: Path, seed: int) -> None:
    history = History(seed, scratch)
    if seed % 2:
        history.recording.mmap(4, ARENA + PAGES * PAGE, 1 << 32, "//anon", prot=3)
    history.live(300)
    history.dump.write(scratch)
    (scratch / "perf.data").write_bytes(forms.pipe_form(history.recording))
    run("sh", "-c", 'cat perf.data | "$0" inject --jit -o out.data', JITPERF, cwd=scratch)
    for script in jitperf_script, perf_script:
        assert stacks(script(scratch / "out.data")) == history.expected
    assert not Contents(scratch / "out.data").late_records()
