"""The JIT code of a process is freed soon after it has exited, and only if it is surely gone."""

from pathlib import Path
from typing import Dict

from fuzz.parts import attach
from session.queue.test_jobs import same_at_any_jobs
from support import synth
from support.dumps import Dump

CODE, SECOND, SHELL = 0x1000_0000, 10**9, 50
GONE, CHILD, FORKS, THREADS, LOSES, REUSED, UNFORKED, MISCOUNTED = range(200, 208)


def start(recording: synth.Recording, time: int, pid: int, name: str) -> None:
    """Runs a program whose dump is in the recording."""
    dump, attachment = Dump(pid=pid), f"dump/{pid}-{time}/jit-{pid}.dump"
    dump.load(time + 3, name, CODE)
    dump.load(time + 3, "unsampled", CODE + 64)
    recording.fork(time, pid, SHELL)
    recording.comm(time + 1, name, pid, exec=True)
    attach(recording, attachment, dump.to_bytes())
    path = f"/gone/jit-{pid}.dump"
    recording.marker(time + 2, path, pid)
    attach(recording, f"marker/{pid}-{time + 2}-{recording.inodes[path]}",
           attachment.encode() + b"\0")


def test_code_stays_while_a_process_may_still_run(scratch: Path) -> None:
    recording = synth.Recording()
    attach(recording, "", b"")
    start(recording, 100, LOSES, "loses")
    recording.lost(110, 1)
    for pid, name in (GONE, "gone"), (FORKS, "forks"), (THREADS, "threads"), (REUSED, "first"):
        start(recording, 200, pid, name)
    recording.fork(300, CHILD, FORKS)
    recording.fork(300, THREADS, THREADS, tid=999)
    # A recording of some CPUs lacks the forks on the others, and a loss is reported late.
    start(recording, 310, UNFORKED, "unforked")
    recording.sample(350, CODE, pid=UNFORKED, tid=998, chain=[CODE])
    start(recording, 360, MISCOUNTED, "miscounted")
    recording.fork(370, MISCOUNTED, MISCOUNTED, tid=997)
    recording.exit(380, MISCOUNTED, tid=996)
    recording.fork(385, GONE, GONE, tid=995)
    recording.exit(390, GONE, tid=995)
    for pid in GONE, FORKS, THREADS, LOSES, REUSED, UNFORKED, MISCOUNTED:
        recording.exit(400, pid)
    for pid in GONE, REUSED:
        recording.sample(500, CODE, pid=pid, chain=[CODE])
    recording.fork(SECOND, SHELL + 2, SHELL)
    recording.exit(SECOND + 1, SHELL + 2)
    start(recording, 2 * SECOND, REUSED, "second")
    for pid in GONE, CHILD, THREADS, LOSES, REUSED, UNFORKED, MISCOUNTED:
        recording.sample(3 * SECOND, CODE, pid=pid, chain=[CODE])
    text = same_at_any_jobs(recording.write(scratch / "perf.data"),
                            ["script", "-F", "pid,ip,sym,dso"])[0].decode()
    names: Dict[int, str] = {}
    for sample in text.strip().split("\n\n"):
        pid_text, _, name, path = sample.split()[:4]
        names[int(pid_text)] = f"{names.get(int(pid_text), '')} {name} {Path(path[1:-1]).name}"
    assert names == {
        GONE: f" gone jitted-{GONE}-1.so [unknown] [unknown]",
        CHILD: f" forks jitted-{FORKS}-1.so",
        THREADS: f" threads jitted-{THREADS}-1.so",
        LOSES: f" loses jitted-{LOSES}-1.so",
        UNFORKED: f" unforked jitted-{UNFORKED}-1.so" * 2,
        MISCOUNTED: f" miscounted jitted-{MISCOUNTED}-1.so",
        REUSED: f" first jitted-{REUSED}-1.so second jitted-{REUSED}-1-1.so"}
