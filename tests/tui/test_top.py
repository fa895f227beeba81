"""jitperf top, on a real terminal and as text."""

import os
import re
import signal
from pathlib import Path
from typing import List

import pytest

from support.perf import JITPERF, jitperf
from support.puppet import PUPPET, order
from support.recorder import need_sampling, started, wait_until
from support.tmux import terminal

TOP = f"top -d 0.1 -e cpu-clock:u -- {PUPPET} orders"
UNNAMED = "JIT code without a name"


@pytest.fixture
def folder(scratch: Path) -> Path:
    need_sampling()
    order(scratch, "run first")
    return scratch


def row(name: str) -> str:
    return rf"^ *[\d.]+% +[\d.]+%  {name}$"


def first_row(name: str) -> str:
    return r"Self +Total.*\n" + row(name)


def names(rows: List[str]) -> List[str]:
    return [each.split("%  ")[-1] for each in rows if re.match(r" *[\d.]+%", each)]


def self_share(name: str, text: str) -> float:
    match = re.search(rf"^ *([\d.]+)% .*%  {name}$", text, re.MULTILINE)
    return float(match[1]) if match else 0


def test_names_come_as_code_is_compiled_and_rows_fade(folder: Path) -> None:
    with terminal(folder, TOP) as top:
        top.wait(first_row("first"))
        order(folder, "run second")
        assert "first" in names(top.wait(first_row("second")))
        order(folder, "hide")
        top.wait(first_row(rf"\[{UNNAMED}\]"))
        # No sample comes after the name, so all that it has were moved there.
        order(folder, "name late", "idle")
        top.wait(lambda text: self_share("late", text) > 20 and UNNAMED not in text)
        top.press("z", "No recent samples")
        stale = top.text().splitlines()[0]
        top.wait(lambda text: text.splitlines()[0] != stale)
        order(folder, "exit 7")
        assert "# " in top.wait_for_end(7)
    assert [path.suffix for path in folder.glob("**/jit*")] == [".dump"]  # the program's own


def test_keys(folder: Path) -> None:
    with terminal(folder, TOP) as top:
        top.wait(first_row("first"))
        assert "_start" not in names(top.press("t", "^the program's functions by total"))
        top.press("V", "^the program's lines")
        top.press("v", "^lines")
        top.press("t V V", "^functions by self")
        order(folder, "run JS:~work app.js:3:1")
        top.wait(first_row("work app.js:3:1"))
        # A sample may have hit the program's first instructions; it must fade before the pause.
        top.wait(lambda text: "app.js" in text and "_start" not in names(text.splitlines()))
        order(folder, "run JS:*work app.js:3:1")
        top.press("V", first_row(r"optimised +jitted-\S+ +JS:\*work app.js:3:1"))
        assert any(re.search(r"interpreted .*JS:~work", each)
                   for each in top.press("p", "^PAUSED"))
        paused = re.findall(r"\d+ samples", top.text())
        top.press("V", first_row("puppet.src:42 +work app.js:3:1"))
        top.press("V", r"Address +Symbol\n.*[0-9a-f]{8} \(\+\w+\) +JS:")
        by_self = names(top.press("V", "functions by self"))
        assert by_self[0] == "work app.js:3:1" and by_self.count(by_self[0]) == 1
        assert "_start" not in by_self
        assert re.search(r"0.00% +(9\d|100)\.\d\d%  _start", "\n".join(top.press("t", "by total")))
        by_name = names(top.press("s", "sorted by"))
        assert by_name == sorted(by_name) and len(by_name) > 3
        assert names(top.press("/ WORK Enter", "only 'WORK'(.|\n)*q quit")) == by_self[:1]
        top.press("Escape", "_start")
        top.press("s", r"by total \|")
        top.press("?", "pause the table")
        top.press("q", "^PAUSED")
        assert paused and paused == re.findall(r"\d+ samples", top.text())
        top.press("p", lambda text: "PAUSED" not in text and paused[0] not in text)
        top.resize(20, 3)
        top.wait(lambda text: "Self" not in text and text.count("%") >= 3)
        top.resize(80, 24)
        top.press("q", "status")
        top.wait_for_end(0)


def test_the_command_and_its_names_cannot_wreck_the_screen(folder: Path) -> None:
    order(folder, "noise", "run a\033[2J\nb\udcff")
    with terminal(folder, TOP) as top:
        assert "noise" not in "".join(top.wait(first_row(r"a\\x1b\[2J\\x0ab\\xff")))
        shown = top.press("o", "noise on errors")
        assert shown[1] == r"\x1b[2;1Hnoise on output; input gave -1"
        order(folder, "exit 0")
        left = top.wait_for_end(0)
    assert "noise on errors" in left and "noise on the terminal" not in left


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGXCPU])
def test_a_signal_leaves_the_terminal_in_order(folder: Path, number: int) -> None:
    with terminal(folder, TOP.replace("--", "--no-runtime-setup --"), "ulimit -c 0;") as top:
        top.wait(first_row("first"))
        if number == signal.SIGINT:
            top.tmux("send-keys", "C-c")
        else:
            top.kill(number)
        top.wait_for_end(128 + number)


def test_a_running_process_is_left_running(folder: Path) -> None:
    with started(PUPPET, "orders", cwd=folder) as puppet:
        wait_until(lambda: list(folder.glob("jit-*.dump")))
        with terminal(folder, f"top -d 0.1 -p {puppet.pid} -s comm,tid,symbol") as top:
            top.wait(first_row(f"puppet +{puppet.pid}:puppet +first"))
            top.press("q", "status")
            top.wait_for_end(0)
        assert puppet.poll() is None and list(folder.glob("jit-*.dump"))


def test_names_outlast_a_renewal_and_text_maps_are_read_again(folder: Path) -> None:
    """The churn is more than a session may grow by, and a changed map renews it too."""
    log = folder / "log"

    def await_table(pattern: str) -> None:
        start = log.stat().st_size
        wait_until(lambda: re.search(pattern, log.read_text()[start:], re.MULTILINE))

    # With small samples, the kernel drops none while a busy machine holds up a renewal.
    words = TOP.replace("top", "top -z --call-graph dwarf,1024").split()
    with open(log, "w") as file, started(JITPERF, *words, cwd=folder, stdout=file) as top:
        await_table(first_row("first"))
        order(folder, "churn 4000", "run second")
        await_table(first_row("second"))
        order(folder, "hide", "map listed")
        await_table(first_row("listed"))
        order(folder, "run third", "churn 4000")
        await_table(r"^# ([3-9]|\d\d+)\.\d s.*\n.*" + first_row("third"))
        order(folder, "run fourth")
        await_table(first_row("fourth"))
        order(folder, "exit 3")
        assert top.wait() == 3 and top.stderr and "warning" not in top.stderr.read()
    dump, = folder.glob("jit-*.dump")
    Path(f"/tmp/perf-{dump.stem[4:]}.map").unlink()  # the program's own
    assert "\033" not in log.read_text()


def test_a_blocked_thread_keeps_its_stack_through_a_renewal(folder: Path) -> None:
    """`cat` waits for the puppet all the time. The churn forces a renewal after a second."""
    log, waiting = folder / "log", r"\[pipe or terminal\]"

    def await_rows(*patterns: str) -> None:
        start = log.stat().st_size
        wait_until(lambda: any(all(re.search(row(each), table, re.MULTILINE) for each in patterns)
                               for table in log.read_text()[start:].split("\n\n")))

    words = "top -z -d 0.1 -e cpu-clock:u --measure wall --idle-threads -E 99 -- sh -c".split()
    with open(log, "w") as file, started(JITPERF, *words, f"{PUPPET} orders | cat", cwd=folder,
                                         stdout=file) as top:
        await_rows("first", waiting)
        order(folder, "churn 4000", "run second")
        await_rows("second")
        wait_until(lambda: re.search(r"(?m)^# ([2-9]|\d\d+)\.\d s", log.read_text()))
        order(folder, "run last")
        await_rows("last", waiting)
        order(folder, "exit 0")
        assert top.wait() == 0


def test_text_for_node(scratch: Path) -> None:
    need_sampling()
    result = jitperf("top", "--stdio", "-d", "0.5", "-E", "3", "-n", "--duration", "30", "--",
                     "node", "-e", "function spin() { let x = 0; for (let i = 0; i < 1e5; i++) "
                     "x ^= i; return x } for (let i = 0; i < 6000; i++) spin(); console.log('own')",
                     cwd=scratch)
    tables = result.stdout.strip().split("\n\n")
    assert "own\n" in result.stdout and len(names(tables[-1].splitlines())) == 3
    assert re.search(r"% +\d+  spin ", tables[-1]) and not os.listdir(scratch)


def test_a_buffered_dump_gives_names_before_it_is_written(folder: Path) -> None:
    with terminal(folder, TOP) as top:
        top.wait(first_row("first"))
        order(folder, "hide", "hold held_back")
        top.wait(first_row("held_back"))
        assert b"held_back" not in next(folder.glob("jit-*.dump")).read_bytes()


def test_text_ends_with_its_reader_or_its_time(folder: Path) -> None:
    result = jitperf("top", "--duration", "0.3", "--call-graph", "none", "--", PUPPET, "orders",
                     cwd=folder)
    assert re.search(r"^#   Self  Function\n", result.stdout, re.MULTILINE)
    with started(JITPERF, *TOP.split(), cwd=folder) as top:
        assert top.stdout and top.stdout.readline().startswith("# ")
        top.stdout.close()
        assert top.wait() == 0


@pytest.mark.parametrize("words, status, message", [
    ("", 2, "name a command"), ("-d 0 true", 2, "is not a time"),
    ("-s colour true", 2, "'colour' is not supported"), ("-K true", 2, "-K"),
    ("no-such-program", 127, "cannot run it")])
def test_refusals(scratch: Path, words: str, status: int, message: str) -> None:
    assert message in jitperf("top", *words.split(), cwd=scratch, status=status).stderr
