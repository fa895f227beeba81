"""The runtimes' events in report --jit and the exports. The page's are in test_page.py."""

import re
from pathlib import Path
from typing import Dict, Tuple

import pytest

from report.export.readers import export, load_firefox, query
from report.jit.events import CHILD, MS, START, WORKER, write_events
from support.perf import inject, jitperf
from support.side_files import GC, SideFile
from support.synth import PID
from support.tools import Argument
from support.views import recording_of, slot, spaced_functions


@pytest.fixture(name="recording", scope="module")
def make_recording(module_scratch: Path) -> Path:
    return write_events(module_scratch)


def tables(recording: Path, *options: Argument) -> str:
    text = jitperf("report", "-i", recording, "--jit", *options, cwd=recording.parent).stdout
    return text.partition("# Events that the runtime reported, ")[2]


def collections(recording: Path, *options: Argument) -> Dict[str, Tuple[int, float]]:
    rows = re.findall(r"(?m)^ +(\d+) +([\d.]+) .* GC: (.*)", tables(recording, *options))
    return {name: (int(count), float(total)) for count, total, name in rows}


def test_the_report(recording: Path) -> None:
    assert tables(recording) == tables(inject(recording)) == """\
in 0.100 s
#
#    Count      Total ms     Share    Mean ms  Longest ms  Event
         1        20.000    20.00%     20.000      20.000  GC: major
         2        12.000    12.00%      6.000      10.000  GC: minor
         2             -         -          -           -  deoptimisation: guard
         1             -         -          -           -  deoptimisation
         1             -         -          -           -  cache flush
         1         1.000     1.00%      1.000       1.000  <b>linking

# Functions deoptimised most often
#
#    Count  Function: reasons
         2  f a.js:1:1: guard at a.js:7 x2
         1  <i>g\\x1b: no code

"""


def test_filters(recording: Path) -> None:
    assert collections(recording, "--time", "1.015,1.050") == {"minor": (2, 7), "major": (1, 10)}
    assert "in 0.035 s" in tables(recording, "--time", "1.015,1.050")
    assert collections(recording, "--time", "1.020,1.024") == {}
    for option, value in ("--tid", str(WORKER)), ("--comms", "worker"):
        assert collections(recording, option, value) == {"minor": (1, 2), "major": (1, 20)}
    for option in "--pid", "--tid":
        assert tables(recording, option, CHILD) == ""


def test_firefox_markers(recording: Path) -> None:
    profile = load_firefox(export(recording, recording.with_name("p.json")))
    found = {}
    for thread in profile["threads"]:
        columns = map(thread["markers"].get, ["name", "startTime", "endTime", "data"])
        found[thread["tid"]] = [(thread["stringArray"][name], start, end, *list(data.values())[1:])
                                for name, start, end, data in zip(*columns)
                                if data["type"] == "RuntimeEvent"]
        assert thread["showMarkersInTimeline"] == bool(found[thread["tid"]])
    assert found == {
        PID: [("GC", 10, 20, "minor"),
              *(("deoptimisation", time, None, "guard", "f a.js:1:1", "a.js:7")
                for time in (30, 31)),
              ("deoptimisation", 32, None, "<i>g\\x1b", "no code")],
        WORKER: [("GC", 25, 27, "minor"), ("GC", 40, 60, "major", "heap is full"),
                 ("cache flush", 70, None, "f a.js:1:1"), ("<b>linking", 80, 81, "<b>linking")],
        CHILD: []}


def test_sqlite(recording: Path) -> None:
    database = export(recording, recording.with_name("p.db"))
    assert query(database, "PRAGMA user_version") == [(1,)]
    rows = query(database, "SELECT * FROM jit_events_view")
    assert len(rows) == 8
    assert rows[2] == (3, START + 30 * MS, 0, PID, PID, "deoptimisation", "guard", "f a.js:1:1",
                       "a.js", 7, "")
    assert rows[5] == (6, START + 40 * MS, 20 * MS, PID, -1, "GC", "major", "", "unknown", 0,
                       "heap is full")
    assert query(database, "SELECT DISTINCT y.name FROM jit_events e JOIN symbols y ON y.id = "
                 "e.symbol_id WHERE y.id") == [("JS:*f a.js:1:1",)]


def test_a_damaged_event_and_an_unknown_kind(scratch: Path) -> None:
    dump = spaced_functions("f")
    side, recording = SideFile(dump), recording_of(dump, scratch)
    side.event(30, GC, "backwards", -5)
    side.event(40, 99, "of a later version")
    side.write(scratch)
    for time in 20, 50:
        recording.sample(time, slot(1))
    recording.write(scratch / "perf.data")
    said = jitperf("report", "--jit", cwd=scratch)
    assert "-  of a later version\n" in said.stdout and "backwards" not in said.stdout
    fault = "has an event that ends before it starts"
    assert f"jit-100.inlines: the record at offset 24 {fault}, so it is left out" in said.stderr
    assert fault in jitperf("check", "jit-100.dump", cwd=scratch, status=1).stdout
