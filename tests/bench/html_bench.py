"""The page of `export`, with a million samples"""

import random
import time
from pathlib import Path
from typing import Dict

from bench.harness import Bench, print_ratio, print_times
from support.browser import Browser, chromium
from support.dumps import Dump
from support.perf import JITPERF
from support.synth import CONTEXT_USER, PID, SAMPLE, USER
from support.views import ARENA, recording_of

SAMPLES, FUNCTIONS, THREADS, DEPTH = 1_000_000, 10_000, 16, 30
LIMIT = 2.0  # seconds


def write_recording(folder: Path, distinct: int) -> Path:
    """Each stack leaves an earlier one some way down, and goes on through random functions."""
    dice = random.Random(1)
    dump = Dump()
    for index in range(FUNCTIONS):
        dump.load(10, f"JS:{'~^*'[index % 3]}function{index} /app/module{index % 97}.js:{index}:1",
                  ARENA + 64 * index, lines=[(0, f"/app/module{index % 97}.js", index + 1)])
    recording = recording_of(dump, folder)
    calls = [recording.pack("Q", ARENA + 64 * index + 8) for index in range(FUNCTIONS)]
    stacks = [b"".join(dice.choices(calls, k=DEPTH))]
    while len(stacks) < distinct:
        fresh = dice.randint(1, 9)
        stacks.append(b"".join(dice.choices(calls, k=fresh)) + dice.choice(stacks)[8 * fresh:])
    for index in range(SAMPLES):
        which = index if index < distinct else dice.randrange(distinct)
        recording.add(SAMPLE, stacks[which][:8] + recording.pack(
            "II4Q", PID, PID + which % THREADS, 100 + index * 250_000 + dice.randrange(9000),
            dice.randrange(900_000, 1_100_000), DEPTH + 1, CONTEXT_USER) + stacks[which], USER)
    return recording.write(folder / "perf.data")


def processor_time(browser: Browser) -> float:
    """Of the process that holds the page, with all its threads."""
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return next(float(metric["value"]) for metric in metrics if metric["name"] == "ProcessTime")


def time_page(browser: Browser, page: Path) -> Dict[str, float]:
    """Opening lasts from the navigation's start until the whole page has been painted."""
    start = processor_time(browser)
    browser.open(page)
    seconds = {"open": browser.evaluate("performance.now()") / 1000,
               "open, in processor time": processor_time(browser) - start}
    assert browser.text("#summary").startswith("1,000,000 samples") and not browser.faults
    for name, keys in [("invert", ["i"]), ("choose a range", ["i", "r", "ArrowRight"]),
                       ("search", ["0", "/", "7"])]:
        browser.press(*keys[:-1])
        browser.settle()
        start = time.perf_counter()
        browser.press(keys[-1])
        browser.settle()
        seconds[name] = time.perf_counter() - start
    return seconds


def benchmark(bench: Bench) -> None:
    page = bench.folder / "profile.html"
    blank = bench.folder / "blank.html"  # starts the process that then shows the page
    blank.write_text("<p>")
    for distinct in (10_000, SAMPLES):
        recording = write_recording(bench.folder, distinct)
        times = {"export": [
            bench.seconds([JITPERF, "export", "-i", recording, "-o", page], bench.folder)]}
        with chromium() as browser:
            browser.call("Performance.enable")
            browser.open(blank)
            for _ in range(bench.runs):
                for name, seconds in time_page(browser, page).items():
                    times.setdefault(name, []).append(seconds)
        print(f"  {distinct:,} distinct stacks: {page.stat().st_size / 2**20:.1f} MiB")
        print_times(times)
        print_ratio(f"{LIMIT:g} s against opening", [LIMIT] * bench.runs, times["open"], 1)
