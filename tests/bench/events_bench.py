"""what the agents' events cost a program that does nothing but collect garbage"""

import re
import shutil

from agent.jvmti.jdks import ALL_HOMES, compile_for_java_8
from agent.v8.nodes import NODE
from bench.harness import Bench, Command
from report.export.readers import export, query
from support.perf import JITPERF, WORKLOADS
from support.recorder import need_sampling

ARRAYS, TARGET_PERCENT = 300_000, 3
# The agents' callbacks, and the JVM's own work to call them.
WRITING = re.compile(r";(on_start|on_end|vm_events_on_pause\w*|JvmtiExport::post_garbage\w*)(;|$)")


def measure(bench: Bench, name: str, command: Command) -> None:
    """Counts samples, since two runs' times differ by more than the events add."""
    bench.seconds([JITPERF, "record", "-F", 4000, "--", *command], bench.folder)
    recording = bench.folder / "perf.data"
    stacks = export(recording, bench.folder / "stacks", "--format", "folded", "--view", "machine")
    rows = [line.rsplit(" ", 1) for line in stacks.read_text().splitlines()]
    share = 100 * sum(int(count) for stack, count in rows if WRITING.search(stack)) / sum(
        int(count) for _, count in rows)
    database = export(recording, bench.folder / "events.db")
    (count,), = query(database, "SELECT count(*) FROM jit_events WHERE kind = 'GC'")
    (seconds,), = query(database, "SELECT sum(period) / 1e9 FROM samples")
    print(f"  {f'{name}, {count / seconds:.0f} GCs a CPU second':44}{share:8.1f}%"
          f"{share * seconds * 1e4 / count:8.1f} us each  "
          f"   target {TARGET_PERCENT}%: {'met' if share <= TARGET_PERCENT else 'MISSED'}")


def benchmark(bench: Bench) -> None:
    need_sampling()
    if shutil.which(NODE):
        measure(bench, "Node", [NODE, "--max-semi-space-size=1", "--allow-natives-syntax",
                                "--expose-gc", WORKLOADS / "events.js", ARRAYS])
    for home in ALL_HOMES[:1]:
        compile_for_java_8(bench.folder, WORKLOADS / "Events.java")
        measure(bench, "Java", [home / "bin/java", "-XX:+UseSerialGC", "-Xmn1m", "-cp",
                                bench.folder, "Events", ARRAYS])
