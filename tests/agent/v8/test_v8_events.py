"""The agent's events, judged by --trace-gc and --trace-deopt in the same run."""

import re
from pathlib import Path

from agent.v8.nodes import Node
from report.export.readers import export, query
from support.perf import WORKLOADS, jitperf
from support.recorder import need_sampling

SCRIPT = WORKLOADS / "events.js"


def line_with(comment: str) -> int:
    return next(number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1)
                if line.endswith(f"// {comment}"))


def test_collections_and_deoptimisations(node: Node, scratch: Path) -> None:
    need_sampling()
    said = jitperf("record", "--", node.path, "--allow-natives-syntax", "--expose-gc", "--trace-gc",
                   "--trace-deopt", SCRIPT, 3000, cwd=scratch).stdout
    database = export(scratch / "perf.data", scratch / "p.db")

    # V8 may collect before the agent starts, so the main thread's last collections are compared.
    ours = query(database, "SELECT name, duration / 1e6, detail FROM jit_events_view "
                 "WHERE kind = 'GC' AND tid = pid ORDER BY time")
    traced = re.findall(r"\[\d+:(\w+)\].* ms: (?:Incremental )?(Scavenge|Mark)\b.*? ([\d.]+) / ",
                        said)
    theirs = [(name, float(time)) for isolate, name, time in traced if isolate == traced[0][0]]
    assert len(theirs) - 2 <= len(ours) <= len(theirs) and len(ours) >= 3
    pairs = list(zip(ours, theirs[-len(ours):]))
    assert all(our[0].startswith(their[0].lower()) for our, their in pairs)
    assert min(abs(our[1] - their[1]) for our, their in pairs) < 0.5
    assert [name for name, _, detail in ours if detail == "forced"] == ["mark-compact"]

    rows = query(database, "SELECT tid = pid, function, name, line FROM jit_events_view "
                 "WHERE kind = 'deoptimisation' ORDER BY time")
    assert sorted(row[2] for row in rows) == sorted(
        "lazy" if kind == "lazy" else reason
        for kind, reason in re.findall(r"\[bailout \(kind: deopt-(\w+), reason: (.*?)\): ", said))
    known = {"area": "wrong map", "next": "not a Smi", "caller": "lazy"}
    assert [(is_main, function.split()[0], name, line) for is_main, function, name, line in rows
            if function.startswith(tuple(f"{name} {SCRIPT}" for name in known))] == [
        (is_main, function, reason, line_with(reason))
        for is_main in (1, 0) for function, reason in known.items()]
