"""Other projects' recordings, from many versions of perf and other recorders."""

import csv
from pathlib import Path
from typing import Dict, List

from support.perf import jitperf, perf
from support.tools import shared
from views.profiles import counts

# With PERF_SAMPLE_READ, perf makes a sample of each counter. hiperf names its events in a feature
# of its own format, which perf skips.
READ_DIFFERENTLY = ["simpleperf/perf_with_add_counter.data", "hiperf/report_test.data"]


def plain_files() -> List[Dict[str, str]]:
    with open(shared("corpus/INDEX.tsv")) as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t")
                if row["form"] == "file" and "COMPRESSED" not in row["records"]]
    assert len(rows) > 30
    return rows


def test_record_counts_and_reports(scratch: Path) -> None:
    for row in plain_files():
        path = shared("corpus") / row["file"]
        expected: Dict[str, int] = {}
        for name, count in (entry.split("=") for entry in row["records"].split()):
            for key in ("TOTAL", "UNKNOWN" if name.isdigit() else name):
                expected[key] = expected.get(key, 0) + int(count)
        stats = jitperf("report", "--stats", "-i", path, cwd=scratch).stdout
        assert counts(stats) == expected, path
        text = jitperf("report", "--header", "-i", path, cwd=scratch).stdout
        assert ("# Samples:" in text) == ("SAMPLE" in expected), path


def test_samples_equal_perfs(scratch: Path) -> None:
    compared = 0
    for row in plain_files():
        command = ["script", "-f", "-G", "-F", "comm,pid,tid,time,event,period,ip", "-i",
                   str(shared("corpus") / row["file"])]
        perfs = perf(*command, "--no-itrace", cwd=scratch, status=None)
        if perfs.returncode == 0 and row["file"] not in READ_DIFFERENTLY:
            ours = jitperf(*command, cwd=scratch)
            assert ours.stdout.split("\n") == perfs.stdout.split("\n"), row["file"]
            compared += 1
    assert compared > 25
