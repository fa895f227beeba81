"""A recording of 100 ms with events of every kind."""

from pathlib import Path

from support.dumps import NO_CALLER, Dump
from support.side_files import CACHE_FLUSH, DEOPTIMISATION, GC, OWN_KIND, SideFile
from support.synth import PID
from support.views import recording_of, slot

MS = 1_000_000
START, WORKER, CHILD = 1000 * MS, PID + 1, PID + 50


def write_events(folder: Path) -> Path:
    dump = Dump()
    dump.load(10, "JS:*f a.js:1:1", slot(1), cfi=NO_CALLER, lines=[(0, "a.js", 1), (8, "a.js", 7)])
    dump.load(START + 71 * MS, "JS:*later a.js:9:1", slot(1), cfi=NO_CALLER)
    side = SideFile(dump)
    side.event(11, GC, "before the recording", 1)
    side.event(START + 20 * MS, GC, "minor", 10 * MS, PID)
    side.event(START + 27 * MS, GC, "minor", 2 * MS, WORKER)
    for time in 30, 31:
        side.event(START + time * MS, DEOPTIMISATION, "guard", tid=PID, address=slot(1) + 9)
    side.event(START + 32 * MS, DEOPTIMISATION, tid=PID, address=slot(9), function="<i>g\x1b",
               detail="no code")
    side.event(START + 60 * MS, GC, "major", 20 * MS, detail="heap is full")
    side.event(START + 70 * MS, CACHE_FLUSH, address=slot(1))
    side.release_code(START + 70 * MS, 1, slot(1), 64)
    side.event(START + 81 * MS, OWN_KIND, "<b>linking", MS, WORKER)
    side.event(START + 200 * MS, GC, "after the recording", MS)
    side.write(folder)
    recording = recording_of(dump, folder)
    recording.comm(20, "worker", tid=WORKER)
    recording.fork(21, CHILD)
    recording.sample(START, slot(1))
    recording.sample(START + 50 * MS, slot(1), pid=CHILD)
    for time in 65, 100:
        recording.sample(START + time * MS, slot(1), tid=WORKER)
    return recording.write(folder / "perf.data")
