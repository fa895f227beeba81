"""The agent's events, judged by the JVM's own log of the same run."""

import re
from pathlib import Path

from agent.jvmti.jdks import COMPILE_COMMANDS, Jvm, checked_dump, listing
from report.export.readers import export, query
from support.perf import WORKLOADS, jitperf
from support.recorder import need_sampling


def line_with(comment: str) -> int:
    lines = (WORKLOADS / "Events.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


def test_pauses_and_deoptimisations(jvm: Jvm, scratch: Path) -> None:
    need_sampling()
    command = jvm.command("-XX:+UseSerialGC", "-Xmn4m", "-Xlog:gc", "-Xbatch", *COMPILE_COMMANDS,
                          "-XX:-TieredCompilation", "Events", 4000, agent=None)
    said = jitperf("record", "--", *command, cwd=scratch).stdout
    database = export(scratch / "perf.data", scratch / "p.db")
    ours = query(database, "SELECT name, detail, duration / 1e6, tid FROM jit_events_view "
                 "WHERE kind = 'GC' ORDER BY time")
    theirs = re.findall(r"Pause (\w+) \((.*)\) \S+ ([\d.]+)ms", said)
    assert len(ours) == len(theirs) >= 10
    for (name, cause, duration, tid), (generation, logged_cause, logged) in zip(ours, theirs):
        assert name in {"Young": ("Copy", "Serial young collection"),
                        "Full": ("MSC", "Serial full collection")}[generation]
        assert (cause, tid) == (logged_cause, -1) and duration >= float(logged) - 0.001
    assert min(our[2] - float(their[2]) for our, their in zip(ours, theirs)) < 0.5
    assert query(database, "SELECT function, name, line FROM jit_events_view WHERE kind = "
                 "'deoptimisation' AND function LIKE 'Events.%' ORDER BY time") == [
        ("Events.keptBranch(int)", "unstable_if", line_with("unstable_if")),
        ("Events.keptCaller(Events$Shape, boolean)", "invalidated", line_with("invalidated"))]


def test_counters_that_were_overwritten(jvm: Jvm, scratch: Path) -> None:
    """Two JVMs in containers that share /tmp may use one file for their counters."""
    jvm.run("-XX:+UseSerialGC", "Overwrite", cwd=scratch)
    assert re.search(r" kind=GC\n(?! +name=)", listing(checked_dump(scratch)))


def test_unloaded_methods_and_no_counters(jvm: Jvm, scratch: Path) -> None:
    jvm.run("-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xbatch", "-XX:TieredStopAtLevel=1", "Unload",
            cwd=scratch)
    text = listing(checked_dump(scratch))
    assert len(re.findall(r" kind=GC\n(?! +name=)", text)) >= 10
    released = re.findall(r" CODE_RELEASE .* address=(\w+)", text)
    # The JVM may end between the two records of a method.
    unloaded = re.findall(r" address=(\w+) kind=cache flush\n +name=method unloaded\n", text)
    assert released and unloaded[:len(released)] == released
