"""CPU time in short threads and privileged programs is sampled, or shown as [unsampled]."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, Dict, Iterator, List, Tuple

import pytest

from support.machines import jitperf_on, record_as_user
from support.perf import jitperf, perf
from support.recorder import PLAIN, first_line, need_sampling, record_plainly, samples_said, started
from support.tools import BUILD, Argument

BRIEF = BUILD / "tests/brief"
UNSAMPLED = "[unsampled]"
CLOCK = ["-e", "cpu-clock"]
# A rate that the user chose is kept to, so short threads get no samples.
FIXED_RATE = [*CLOCK, "-F", "999"]
FOUR_FIFTHS_SHORT = ["serial", "100", "threads", "400"]


def rows(folder: Path, keys: str = "sym", *options: Argument) -> "Counter[str]":
    """The samples of each row; at 999 Hz, its milliseconds."""
    text = jitperf("report", "-f", "--stdio", "--no-children", "-g", "none", "-n", "-t", "|",
                   "-s", keys, *options, cwd=folder).stdout
    found: "Counter[str]" = Counter()
    for line in text.splitlines():
        if line.strip() and not line.startswith("#"):
            _, samples, *names = (cell.strip() for cell in line.split("|"))
            found[" ".join(re.sub(r"^\[.\] ", "", name) for name in names)] += int(samples)
    return found


def findings(folder: Path) -> Dict[str, Any]:
    text = jitperf("check", "-f", "--json", "perf.data", cwd=folder, status=None).stdout
    return {finding["cause"]: finding for finding in json.loads(text)["findings"]}


@pytest.mark.parametrize("kind", ["threads", "processes"])
@pytest.mark.parametrize("is_ordinary_user", [False, True])
def test_short_lives_are_sampled(scratch: Path, kind: str, is_ordinary_user: bool) -> None:
    # Small samples leave the rings room for the fast clock on any machine.
    words = [*CLOCK, "-g", "./brief" if is_ordinary_user else str(BRIEF),
             "serial", "100", kind, "800", "serial", "100"]
    if is_ordinary_user:
        record_as_user(scratch, BRIEF, *words)
    else:
        record_plainly(*words, cwd=scratch)
    found = rows(scratch)
    assert found["worker"] / (found["worker"] + found["serial"]) == pytest.approx(0.8, abs=0.04)
    periods = perf("script", "-f", "-G", "-F", "period", cwd=scratch).stdout.split()
    assert set(periods) == {str(10**9 // 999)}


@pytest.fixture(name="missed", scope="module")
def record_short_threads(module_scratch: Path) -> Tuple[Path, int, int]:
    """The folder, the real samples, and those that stand for unsampled time."""
    messages = record_plainly(*FIXED_RATE, BRIEF, *FOUR_FIFTHS_SHORT, cwd=module_scratch).stderr
    return module_scratch, samples_said(messages), rows(module_scratch)[UNSAMPLED]


def test_the_report_adds_up_to_the_cpu_time(missed: Tuple[Path, int, int]) -> None:
    folder, real, unsampled = missed
    found = rows(folder)
    assert found["serial"] == pytest.approx(100, rel=0.15)
    assert 380 < found["worker"] + unsampled < 600 and unsampled > 250
    assert sum(found.values()) == real + unsampled
    assert rows(folder, "comm,dso")[f"brief {UNSAMPLED}"] == unsampled
    assert rows(folder, "tier")["unsampled"] == unsampled


@pytest.mark.parametrize("words", [
    "report --stdio", "report --stdio -g callee", "report --stdio -s srcline",
    "report --stdio -s function", "report --stdio -s pid,sym", "diff perf.data perf.data",
    "export --format svg -o -"])
def test_views_show_it(missed: Tuple[Path, int, int], words: str) -> None:
    result = jitperf(*words.split(), cwd=missed[0])
    assert UNSAMPLED in result.stdout and "warning" not in result.stderr


def test_exports_have_it(missed: Tuple[Path, int, int]) -> None:
    folder, real, unsampled = missed
    for name in ("out.folded", "out.html", "out.pprof", "out.json", "out.db"):
        jitperf("export", "-o", name, cwd=folder)
    weights = dict(line.rsplit(" ", 1) for line in (folder / "out.folded").read_text().splitlines())
    share = int(weights[f"brief;{UNSAMPLED}"]) / sum(map(int, weights.values()))
    assert share == pytest.approx(unsampled / (real + unsampled))
    assert UNSAMPLED.encode() in gzip.decompress((folder / "out.pprof").read_bytes())
    assert UNSAMPLED in (folder / "out.json").read_text()
    assert UNSAMPLED in (folder / "out.html").read_text()
    with closing(sqlite3.connect(folder / "out.db")) as database:
        assert database.execute("SELECT count(*) FROM samples_view WHERE symbol = ?",
                                [UNSAMPLED]).fetchone() == (unsampled,)


def test_lists_of_samples_have_only_real_ones(missed: Tuple[Path, int, int]) -> None:
    folder, real, _ = missed
    assert len(jitperf("script", "-G", "-F", "tid", cwd=folder).stdout.split()) == real
    theirs = perf("script", "-G", "-F", "tid", cwd=folder)
    assert len(theirs.stdout.split()) == real and not theirs.stderr
    assert "serial" in perf("report", "--stdio", "-g", "none", cwd=folder).stdout


def test_it_survives_injection(missed: Tuple[Path, int, int]) -> None:
    folder, _, unsampled = missed
    jitperf("inject", "--jit", "-i", "perf.data", "-o", "injected.data", cwd=folder)
    assert rows(folder, "sym", "-i", "injected.data")[UNSAMPLED] == unsampled


def test_check_names_the_cause(missed: Tuple[Path, int, int]) -> None:
    assert "amiss" not in jitperf("check", "perf.data", cwd=missed[0], status=None).stdout
    [place] = findings(missed[0])["unsampled-threads"]["places"]
    assert place["file"] == "brief" and place["unsampled"] > 250


def test_filters_apply_to_it(scratch: Path) -> None:
    record_plainly(*FIXED_RATE, BRIEF, "serial", "200", "processes", "200", cwd=scratch)
    times = [line.split(":")[0].strip() for line in jitperf(
        "script", "-G", "-F", "time,ip,sym", cwd=scratch).stdout.splitlines() if "serial" in line]
    assert rows(scratch, "sym", "--comms", "child")[UNSAMPLED] > 120
    assert UNSAMPLED not in rows(scratch, "sym", "--symbols", "serial")
    assert UNSAMPLED not in rows(scratch, "sym", "--time", f"{times[0]},{times[-1]}")
    assert rows(scratch, "sym", "--time", f"{times[-1]},")[UNSAMPLED] > 120


def test_cycles_are_accounted_too(scratch: Path) -> None:
    jitperf_on({}, {"CORE_PMUS": "4 4"}, *PLAIN, "-e", "cycles", BRIEF, *FOUR_FIFTHS_SHORT,
               cwd=scratch)
    assert "cycles" in perf("evlist", cwd=scratch).stdout
    found = rows(scratch)
    assert 380 < found["worker"] + found[UNSAMPLED] < 600


def test_top_shows_it(scratch: Path) -> None:
    need_sampling()
    text = jitperf("top", "--stdio", *FIXED_RATE, "--", BRIEF, "threads", "300", cwd=scratch).stdout
    shares = [float(line.split("%")[0]) for line in text.splitlines() if UNSAMPLED in line]
    assert shares and max(shares) > 50


def test_a_running_process(scratch: Path) -> None:
    with started(BRIEF, "forever", cwd=scratch) as process:
        assert first_line(process) == "ready"
        record_plainly(*FIXED_RATE, "-p", process.pid, BRIEF, "serial", "500", cwd=scratch)
    found = rows(scratch, "comm,sym")
    assert found[f"brief {UNSAMPLED}"] > sum(found.values()) / 2


def test_what_a_process_uses_after_the_recording_is_not_missing(scratch: Path) -> None:
    """It runs on while the recorder keeps its large binary."""
    node = shutil.copy(shutil.which("node") or pytest.skip("node is not installed"), scratch)
    with started(node, "-e", "console.log('ready'); for (;;);", cwd=scratch) as process:
        assert first_line(process) == "ready"
        record_plainly("-p", process.pid, "--duration", "200ms", cwd=scratch)
    found = rows(scratch)
    assert found and UNSAMPLED not in found


@pytest.fixture(name="privileged")
def make_privileged_copy() -> Iterator[Path]:
    """The kernel also takes the events from a program that its user may not read."""
    with tempfile.TemporaryDirectory(prefix="jitperf-") as folder:
        path = Path(shutil.copy(BRIEF, Path(folder) / "hidden"))
        if os.geteuid():
            path.chmod(0o111)
        else:
            os.chown(path, 65534, 65534)
            path.chmod(0o4755)
        yield path


@pytest.mark.parametrize("script, sampled", [
    ('"$0" serial 400; "$1" serial 100', 100), ('exec "$0" serial 400', 0)])
def test_a_privileged_program(scratch: Path, privileged: Path, script: str, sampled: int) -> None:
    record_plainly(*CLOCK, "sh", "-c", script, privileged, BRIEF, cwd=scratch)
    found = rows(scratch, "comm,sym")
    assert found[f"hidden {UNSAMPLED}"] == pytest.approx(400, rel=0.1)
    assert found["brief serial"] == pytest.approx(sampled, rel=0.15)
    causes = findings(scratch)
    assert causes["unsampled-privileged"]["places"][0]["file"] == "hidden"
    assert "no-samples" not in causes


def test_unsampled_time_alone_is_no_empty_recording(scratch: Path, privileged: Path) -> None:
    record_plainly("-e", "cpu-clock:u", privileged, "serial", "200", cwd=scratch)
    assert set(rows(scratch)) == {UNSAMPLED}
    for words in (["report", "--stdio"], ["export", "--format", "folded"]):
        assert not jitperf(*words, cwd=scratch).stderr


@pytest.mark.parametrize("options, work", [
    ("-e cpu-clock", "serial 300"),
    ("-e cpu-clock -F 5000", "serial 100 kernel 100"),
    ("-e cpu-clock:u", "serial 50 kernel 250"),
    ("-e cpu-clock -F 999", "threads 3"),
    ("-e cpu-clock -F 999 -i", "serial 50 threads 100"),
    ("-e cpu-clock --duration 300ms", "serial 60000"),
    ("-e page-faults -c 7", "processes 100")])
def test_nothing_is_made_up(scratch: Path, options: str, work: str) -> None:
    record_plainly(*options.split(), BRIEF, *work.split(), cwd=scratch)
    assert UNSAMPLED not in rows(scratch)
    assert not [cause for cause in findings(scratch) if cause.startswith("unsampled")]


@pytest.mark.parametrize("options", [[], ["--all-user"]])
def test_time_in_the_kernel_is_called_that(scratch: Path, options: List[str]) -> None:
    record_as_user(scratch, BRIEF, *CLOCK, *options, "./brief", "serial", "50", "kernel", "250")
    was_denied = not options and ":u" in perf("evlist", "-f", cwd=scratch).stdout
    assert UNSAMPLED not in rows(scratch)
    assert ("kernel-time" in findings(scratch)) == was_denied
