"""Wall time and waiting: how switches and stacks become time, in every view and export."""

import json
import random
import re
from collections import Counter
from pathlib import Path
from typing import Dict, List, Tuple

import pytest

from report.export.readers import export, load_pprof, query
from support.browser import chromium
from support.dumps import NO_CALLER
from support.perf import jitperf
from support.synth import (BASIC, CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, IDENTIFIER, KERNEL,
                           MMAP, PID, RAW, SAMPLE, USER, Event, Recording)
from support.views import ARENA, ARENA_SIZE, slot, spaced_functions
from support.waits import (ACCEPT, BEGIN, CHILD, END, EPOLL, FILE, FUTEX, GO_ON, LOST, MS,
                           ON_PIPE, ON_SOCKET, OUT, POLL, PREEMPTED, READ, SLEEP,
                           SwitchRecording)

NAMES = ["nap", "query", "take_lock", "compute", "rest"]
NAP, QUERY, TAKE_LOCK, COMPUTE, REST = (slot(index + 1) + 8 for index in range(len(NAMES)))
START = 1000 * MS
IDLE = PID + 1
Times = Dict[str, int]


def add_code(recording: Recording, folder: Path, names: List[str] = NAMES) -> None:
    recording.comm(1, "app")
    recording.mmap(2, ARENA, ARENA_SIZE, "//anon", offset=ARENA, prot=7)
    recording.marker(3, spaced_functions(*names, cfi=NO_CALLER).write(folder))


def begin(folder: Path) -> SwitchRecording:
    """The main thread runs from START on."""
    recording = SwitchRecording()
    add_code(recording, folder)
    recording.mark(START, BEGIN)
    recording.switch(START)
    return recording


def finish(recording: SwitchRecording, time: int, folder: Path) -> Path:
    recording.mark(time, END)
    return recording.write(folder / "perf.data")


def times(path: Path, *options: str) -> Times:
    """Nanoseconds by folded stack."""
    text = jitperf("export", "-i", path, "--format", "folded", *options, cwd=path.parent).stdout
    return {stack: int(weight) for stack, _, weight in
            (line.rpartition(" ") for line in text.splitlines())}


@pytest.fixture(scope="module")
def requests(module_scratch: Path) -> Path:
    """Ten requests of 100 ms, and a thread that is blocked from before the start to the end."""
    recording, time = begin(module_scratch), START
    recording.comm(4, "pool-1", tid=IDLE)
    recording.switch(START, OUT, IDLE)
    recording.wait_stack(START + 1, REST, FUTEX, tid=IDLE)
    for _ in range(10):
        time = recording.wait(time, 50 * MS, NAP)
        time = recording.wait(time, 30 * MS, QUERY, READ, ON_SOCKET)
        time = recording.wait(time, 15 * MS, TAKE_LOCK, FUTEX)
        time = recording.run(time, 5, COMPUTE)
    return finish(recording, time, module_scratch)


WAITS = {"app;nap;[sleep]": 500 * MS, "app;query;[network]": 300 * MS,
         "app;take_lock;[lock]": 150 * MS}
RUNNING = {"app;compute": 50 * MS}


@pytest.mark.parametrize("view", ["machine", "program"])
def test_each_measure_has_its_exact_times(requests: Path, view: str) -> None:
    assert times(requests, "--view", view) == WAITS | RUNNING
    assert times(requests, "--view", view, "--measure", "wait") == WAITS
    assert times(requests, "--view", view, "--measure", "cpu", "--weight", "period") == RUNNING


def test_a_thread_that_only_waited_is_counted_and_can_be_shown(requests: Path) -> None:
    resting = {"pool-1;rest;[lock]": 1000 * MS}
    note = jitperf("report", "--stdio", cwd=requests.parent).stderr
    assert "left out 1 thread that only waited; add --idle-threads" in note
    assert times(requests, "--idle-threads") == WAITS | RUNNING | resting
    assert times(requests, "--comms", "pool-1") == times(requests, "--tid", str(IDLE)) == resting


def test_the_agents_own_threads_are_in_no_view(scratch: Path) -> None:
    """The program is stuck, so its own waiting thread stays."""
    recording = begin(scratch)
    recording.comm(4, "jitdump-lease", tid=IDLE)
    for tid in PID, IDLE:
        recording.switch(START, OUT, tid)
        recording.wait_stack(START + 1, REST, FUTEX, tid=tid)
    path = finish(recording, START + 1000 * MS, scratch)
    assert times(path) == times(path, "--idle-threads") == {"app;rest;[lock]": 1000 * MS}
    assert "left out" not in jitperf("report", cwd=scratch).stdout


def test_time_filter_cuts_the_waits_at_its_ends(requests: Path) -> None:
    assert times(requests, "--time", "1.045,1.059999999 1.040,1.050") == {
        "app;nap;[sleep]": 10 * MS, "app;query;[network]": 10 * MS}


def test_summary_shows_each_thread_by_kind_and_function(requests: Path) -> None:
    result = jitperf("report", cwd=requests.parent)
    assert result.stderr == "" and "1.00 s of wall time" in result.stdout
    assert re.search(r"Idle +left out 1 thread .*pool-\*", result.stdout)
    assert re.findall(r"(?m)^ *([\d.]+)%  (\S+) +(\w+)$", result.stdout) == [
        ("50.0", "[sleep]", "nap"), ("30.0", "[network]", "query"),
        ("15.0", "[lock]", "take_lock"), ("5.0", "running", "compute")]


def test_script_lists_the_waits_in_order_from_their_start(requests: Path) -> None:
    lines = jitperf("script", "-G", "-F", "time,period,event,ip,sym", cwd=requests.parent).stdout
    rows = [line.split() for line in lines.splitlines()]
    assert rows[:2] == [["1.000000:", "50000000", "wall-time:", "0", "[sleep]"],
                        ["1.050000:", "30000000", "wall-time:", "0", "[network]"]]
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)


def test_annotate_diff_and_check_weigh_by_time(requests: Path) -> None:
    folder = requests.parent
    listing = jitperf("annotate", "--stdio", "--show-total-period", "query", cwd=folder).stdout
    assert re.search(r"(?m)^ *300000000 :", listing)
    table = jitperf("diff", "--measure", "wait", requests, requests, cwd=folder).stdout
    assert table.count("'wait-time', 0.950 s") == 2
    found = json.loads(jitperf("check", "--json", cwd=folder).stdout)
    assert found["waiting_ns"] == found["whole_waiting_ns"] == 950 * MS
    assert found["estimated_waiting_ns"] == 0


def test_exports_have_units_of_time(requests: Path, scratch: Path) -> None:
    profile = load_pprof(export(requests, scratch / "p.pb.gz"))
    strings = profile["string_table"]
    kind = profile["sample_type"][1]
    assert (strings[kind["type"]], strings[kind["unit"]]) == ("wall", "nanoseconds")
    assert sum(sample["value"][1] for sample in profile["sample"]) == 1000 * MS
    samples = json.loads(export(requests, scratch / "p.json").read_text())["threads"][0]["samples"]
    assert samples["weightType"] == "tracing-ms" and sum(samples["weight"]) == 1000
    assert sum(samples["threadCPUDelta"]) == 50_000
    assert query(export(requests, scratch / "p.db"),
                 "SELECT v.event, v.symbol, sum(s.period) FROM samples_view v JOIN samples s "
                 "USING (id) WHERE id GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 1") == [
        ("wall-time", "[sleep]", 500 * MS)]
    assert "0.300 s, 30.00%" in export(requests, scratch / "p.svg").read_text()


def test_page_switches_measures_and_shows_lanes(requests: Path, scratch: Path) -> None:
    with chromium() as browser:
        browser.open(export(requests, scratch / "p.html"))
        summaries = []
        for _ in range(3):
            summaries.append(browser.text("#summary").partition(" over ")[0])
            browser.press("w")
        assert summaries == ["1 s of wall time", "50 ms of CPU time", "950 ms of waiting"]
        assert browser.text("#summary").endswith("left out 1 thread that only waited")
        assert browser.texts("#lane-legend li") == ["running", "[sleep]", "[lock]", "[network]"]
        assert browser.evaluate(
            "page.timeline.lanes.describe(65, 1, 1000)[0].textContent") == "app: [network] 100%"
        browser.evaluate("page.history.change({range: '0.04-0.06'})")
        assert browser.text("#summary").startswith("20 ms of wall time")
        assert browser.faults == []


def test_system_call_and_descriptor_give_the_kind(scratch: Path) -> None:
    cases: List[Tuple[int, int, str]] = [
        (EPOLL, 0, "[idle event loop]"), (POLL, ON_SOCKET, "[network]"), (FILE, 0, "[disk]"),
        (READ, ON_PIPE, "[pipe or terminal]"), (CHILD, 0, "[child process]"),
        (READ, 0, "[other wait]")]
    recording, time = begin(scratch), START
    for call, on, _ in cases:
        time = recording.wait(time, 10 * MS, NAP, call, on)
    assert times(finish(recording, time, scratch)) == {
        f"app;nap;{name}": 10 * MS for _, _, name in cases}


@pytest.mark.parametrize("file, function, call, kind", [
    ("libjvm.so", "java.lang.Thread.sleep(long)", FUTEX, "[sleep]"),
    ("libjvm.so", "java.util.concurrent.ThreadPoolExecutor.getTask()", FUTEX, "[idle thread]"),
    ("libjvm.so", "java.util.concurrent.ThreadPoolExecutor.getTask()", FILE, "[disk]"),
    ("node", "JS:~spawnSync node:internal/child_process:1:1", EPOLL, "[child process]"),
    ("python3.12", "py::_worker:/lib/concurrent/futures/thread.py", FUTEX, "[idle thread]")])
def test_a_runtimes_functions_refine_the_kind(scratch: Path, file: str, function: str, call: int,
                                              kind: str) -> None:
    recording = SwitchRecording()
    add_code(recording, scratch, [function])
    recording.mmap(4, 0x1000, 0x1000, scratch / file)
    (stack,) = times(finish(recording, recording.wait(START, MS, NAP, call), scratch))
    assert stack.endswith(";" + kind)


def test_the_kernels_frames_give_the_kind_and_are_folded_into_it(scratch: Path) -> None:
    text, symbols = 0xffffffff81000000, scratch / "kallsyms"
    symbols.write_text("".join(f"{text + 0x100 * number:x} T {name}\n" for number, name in
                               enumerate(["_text", "schedule", "sk_wait_data", "_etext"])))
    recording = SwitchRecording(perf_events("context-switches", 1, 3), off_cpu=False)
    add_code(recording, scratch)
    recording.mmap(0, text, 0x1000, "[kernel.kallsyms]_text", text, -1, kind=MMAP, mode=KERNEL)
    recording.sample(START, text + 0x110, event=1, mode=KERNEL,
                     chain=[CONTEXT_KERNEL, text + 0x110, text + 0x210, CONTEXT_USER, QUERY])
    recording.wait(START, MS, None)
    path = recording.write(scratch / "perf.data")
    assert times(path, "--kallsyms", str(symbols)) == {
        "app;query;sk_wait_data;schedule;[network]": MS}
    assert times(path, "--kallsyms", str(symbols), "--view", "program") == {
        "app;query;[network]": MS}


@pytest.mark.parametrize("lengths", [(900, 50, 50, 50), (1000, 550), (40, 40), (3000, 20, 200)])
def test_sampled_stacks_get_unbiased_weights(scratch: Path, lengths: Tuple[int, ...]) -> None:
    """A wait of these microseconds is seen if a tick, about every millisecond, falls into it."""
    generator, recording, time, tick = random.Random(1), begin(scratch), START, START
    truth: Times = Counter()
    while time < START + 2000 * MS:
        for number, mean in enumerate(lengths):
            length = round(mean * generator.uniform(950, 1050))
            while tick < time:
                tick += generator.randrange(MS // 2, 3 * MS // 2)
            seen = (QUERY if number else NAP) if tick < time + length else None
            time = recording.wait(time, length, seen)
            truth["app;query;[sleep]" if number else "app;nap;[sleep]"] += length
    found = times(finish(recording, time, scratch))
    assert sum(found.values()) == time - START
    for stack, length in truth.items():
        assert abs(found[stack] - length) < 0.03 * (time - START)


def test_time_without_a_stack_is_shown_as_such(scratch: Path) -> None:
    recording = begin(scratch)
    time = recording.wait(START, 2 * MS, NAP)
    time = recording.wait(time, 100 * MS, None)  # far longer than any wait that was seen
    time = recording.run(time, 10, COMPUTE) + 90 * MS  # the rest has no samples
    recording.mark(time, LOST)
    recording.switch(time + 40 * MS)
    path = finish(recording, time + 40 * MS, scratch)
    assert times(path) == {"app;nap;[sleep]": 2 * MS, "app;[unknown stack];[other wait]": 140 * MS,
                           "app;compute": 10 * MS, "app;[unsampled]": 90 * MS}
    assert "[stackless-waits]" in jitperf("check", cwd=scratch).stdout


def test_waits_too_brief_to_be_seen_borrow_from_delayed_ones(scratch: Path) -> None:
    recording = begin(scratch)
    time = recording.wait(recording.wait(START, 100_000, QUERY), 5 * MS, NAP)
    for _ in range(100):
        time = recording.wait(time, 4000, None)
    assert times(finish(recording, time, scratch)) == {"app;query;[sleep]": 500_000,
                                                       "app;nap;[sleep]": 5 * MS}
    found = json.loads(jitperf("check", "--json", cwd=scratch).stdout)
    assert (found["whole_waiting_ns"], found["estimated_waiting_ns"]) == (5_500_000, 400_000)


def test_a_preempted_thread_is_where_it_was_seen_last_or_next(scratch: Path) -> None:
    recording = begin(scratch)
    time = recording.run(START, 3, COMPUTE)
    for length in (20 * MS, 7 * MS):
        recording.switch(time, OUT | PREEMPTED)
        recording.switch(time + length)
        time = recording.wait(time + length, 10 * MS, NAP)
    assert times(finish(recording, time, scratch)) == {
        "app;compute": 3 * MS, "app;compute;[runnable]": 20 * MS, "app;nap;[runnable]": 7 * MS,
        "app;nap;[sleep]": 20 * MS}


def test_a_thread_counts_from_its_fork_to_its_exit(scratch: Path) -> None:
    recording = begin(scratch)
    recording.switch(START, OUT)
    recording.fork(START + MS, PID, tid=PID + 1)
    recording.fork(START + MS, PID, tid=PID + 2)  # it is not followed, as under --no-inherit
    recording.switch(START + 3 * MS, tid=PID + 1)
    recording.comm(START + 3 * MS, "worker", tid=PID + 1)
    recording.exit(recording.wait(START + 3 * MS, 8 * MS, NAP, SLEEP, tid=PID + 1), tid=PID + 1)
    recording.mark(START + 50 * MS, GO_ON)  # the recorder was killed after this round
    assert times(recording.write(scratch / "perf.data"), "--idle-threads") == {
        "app;[unknown stack];[other wait]": 50 * MS, "worker;nap;[runnable]": 2 * MS,
        "worker;nap;[sleep]": 8 * MS}


def test_one_slow_call_is_not_idleness(scratch: Path) -> None:
    recording = begin(scratch)
    calls = {"query": READ, "timer": SLEEP, "shell": CHILD, "listener": ACCEPT, "joiner": FUTEX}
    for tid, (name, call) in enumerate(calls.items(), PID + 1):
        recording.comm(4, name, tid=tid)
        recording.exit(recording.wait(START, 90 * MS, QUERY, call, ON_SOCKET, tid), tid=tid)
    path = finish(recording, recording.run(START, 100, COMPUTE), scratch)
    assert times(path, "--measure", "wait") == {
        "query;query;[network]": 90 * MS, "timer;query;[sleep]": 90 * MS,
        "shell;query;[child process]": 90 * MS}


@pytest.mark.parametrize("work_after, shown", [(0, {}), (1, {"pool;query;[network]": 270 * MS})])
def test_a_pool_that_ends_with_its_process_is_idle(scratch: Path, work_after: int,
                                                   shown: Times) -> None:
    recording = begin(scratch)
    for tid in range(PID + 1, PID + 4):
        recording.comm(4, "pool", tid=tid)
        recording.exit(recording.wait(START, 90 * MS, QUERY, READ, ON_SOCKET, tid), tid=tid)
    time = recording.run(recording.run(START, 90, COMPUTE), work_after, COMPUTE)
    path = finish(recording, time, scratch)
    assert times(path) == {"app;compute": time - START} | shown


@pytest.mark.parametrize("work, shown", [(0, 30), (10, 29)])
def test_a_stuck_program_and_a_lightly_used_pool_are_shown(scratch: Path, work: int,
                                                           shown: int) -> None:
    recording = SwitchRecording()
    add_code(recording, scratch)
    for tid in range(PID, PID + 30):
        recording.switch(START, tid=tid)
        recording.switch(recording.run(START, work, COMPUTE, tid), OUT, tid)
        recording.wait_stack(START + 20 * MS, REST, FUTEX, tid=tid)
    finish(recording, START + 1000 * MS, scratch)
    assert len(set(jitperf("script", "-G", "-F", "tid", cwd=scratch).stdout.split())) >= shown


def test_waiting_for_work_does_not_drown_a_pools_work(scratch: Path) -> None:
    recording = SwitchRecording()
    add_code(recording, scratch, ["work", "java.util.concurrent.ThreadPoolExecutor.getTask()"])
    recording.mmap(4, 0x1000, 0x1000, scratch / "libjvm.so")
    for tid in range(PID + 1, PID + 11):
        recording.comm(5, "pool", tid=tid)
        time = recording.wait(START, 10 * MS, slot(1), tid=tid)
        recording.wait(time, 990 * MS, slot(2), FUTEX, tid=tid)
    path = finish(recording, START + 1000 * MS, scratch)
    assert times(path) == {"pool;work;[sleep]": 100 * MS}
    assert "left out 9.90 s of waiting for work" in jitperf("report", cwd=scratch).stdout
    assert sum(times(path, "--idle-threads").values()) == 10_000 * MS


def perf_events(name: str, type: int, config: int, more: int = 0) -> List[Event]:
    fields = BASIC | CALLCHAIN | IDENTIFIER
    return [Event(sample_type=fields, period=MS), Event(name, fields | more, type, config, 1)]


@pytest.mark.parametrize("name, type, config", [("context-switches", 1, 3),
                                                ("sched:sched_switch", 2, 316)])
def test_perfs_samples_of_switches_are_time(scratch: Path, name: str, type: int,
                                            config: int) -> None:
    recording = SwitchRecording(perf_events(name, type, config), off_cpu=False)
    add_code(recording, scratch)
    recording.switch(START)
    time = START
    for pc, length in [(NAP, 70 * MS), (QUERY, MS), (QUERY, MS), (QUERY, MS)]:
        time = recording.run(time, 2, COMPUTE)
        recording.sample(time, pc, event=1)
        time = recording.wait(time, length, None)
    path = recording.write(scratch / "perf.data")
    assert times(path, "--measure", "wait") == {"app;nap;[other wait]": 70 * MS,
                                                "app;query;[other wait]": 3 * MS}
    assert times(path)["app;compute"] == 8 * MS
    assert times(path, "--event", name) == {"app;nap": 1, "app;query": 3}
    assert name not in jitperf("script", "--measure", "cpu", cwd=scratch).stdout


@pytest.mark.parametrize("in_raw_data", [False, True])
def test_perfs_off_cpu_samples_are_time(scratch: Path, in_raw_data: bool) -> None:
    events = perf_events("offcpu-time", 1, 10, RAW * in_raw_data)
    recording = Recording(events=events)
    add_code(recording, scratch)
    recording.comm(4, "worker", tid=PID + 1)
    recording.sample(START, COMPUTE)
    for time, pc, length in [(2 * START, QUERY, 600 * MS), (2**64 - 2**32, NAP, 40 * MS)]:
        if in_raw_data:
            raw = recording.pack("6Q4x", PID << 32 | PID + 1, length, 2, CONTEXT_USER, pc, 0)
            recording.add(SAMPLE, recording.pack("6QI", 2, 0, 0, time, 1, 0, len(raw)) + raw, USER)
        else:
            recording.sample(time, pc, tid=PID + 1, event=1, period=length)
    assert times(recording.write(scratch / "perf.data")) == {
        "app;compute": MS, "worker;query;[other wait]": 600 * MS,
        "worker;nap;[other wait]": 40 * MS}


@pytest.mark.parametrize("samples, hints", [(100, True), (1500, False)])
def test_report_names_the_flag_if_the_threads_mostly_waited(scratch: Path, samples: int,
                                                            hints: bool) -> None:
    recording = Recording(events=[Event(period=MS)])
    add_code(recording, scratch)
    for number in range(samples):
        recording.sample(START + number * MS, COMPUTE)
    recording.exit(START + 2000 * MS)
    recording.write(scratch / "perf.data")
    assert ("record with --off-cpu" in jitperf("report", cwd=scratch).stderr) == hints
    assert "perf.data: it does not say when its threads waited" in jitperf(
        "report", "--measure", "wall", cwd=scratch, status=1).stderr


@pytest.mark.parametrize("only_user, lost, said", [
    (False, 0, "off the CPU, and ran for 0.10 of 2.00 s"), (False, 1400, ""),
    (True, 0, "off the CPU or in the kernel, and ran user code for 0.10 of 2.00 s")])
def test_the_hint_allows_for_time_without_samples(scratch: Path, only_user: bool, lost: int,
                                                  said: str) -> None:
    recording = Recording(events=[Event(period=MS, exclude_kernel=only_user)])
    add_code(recording, scratch)
    for number in range(100):
        recording.sample(START + number * MS, COMPUTE)
    recording.lost(START + 1900 * MS, lost)
    recording.exit(START + 2000 * MS)
    recording.write(scratch / "perf.data")
    hints = re.findall(r"mostly (.*?);", jitperf("report", cwd=scratch).stderr)
    assert hints == [said] * bool(said)
