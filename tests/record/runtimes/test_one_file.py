"""A recording holds its dumps and text maps, whatever becomes of the files and processes."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import List

import pytest

from record.runtimes.recorder import MINIJIT, NODE_CHAIN, Recorder, need, needs_root, script
from support.forms import zstd
from support.perf import JITPERF, inject, jitperf, perf
from support.script import jitperf_script, perf_script
from support.tools import BUILD, ROOT, Argument, run

JIT: List[Argument] = [MINIJIT, ROOT / "examples/fib.mini", 32]
RELEASED = Path(__file__).parent / "released"
RUNTIMES = Path(os.environ.get("RUNTIMES_DIR", ROOT / "build/runtimes"))


def samples_in(recording: Path, function: str) -> int:
    return sum(any(function in symbol for symbol in sample.symbols)
               for sample in jitperf_script(recording))


def optional(path: str) -> Path:
    if not (RUNTIMES / path).exists():
        pytest.skip(f"{path} is not installed")
    return RUNTIMES / path


def compiled(recorder: Recorder, source: str) -> Path:
    (recorder.top / "program.c").write_text(source)
    run("cc", "-O1", "-I", ROOT / "include", "program.c", "-o", "program", cwd=recorder.top)
    return recorder.top / "program"


def forget_own_dumps(recorder: Recorder) -> None:
    for path in recorder.own.iterdir():
        path.unlink()


def test_copies_and_injected_files_outlast_later_runs(recorder: Recorder) -> None:
    said = recorder.record(*JIT).stderr
    assert f"{recorder.recording.stat().st_size / 1e6:.2f} MB" in said
    copy = Path(shutil.copy(recorder.recording, recorder.top / "before.data"))
    named = samples_in(copy, "fib")
    injected = inject(copy).rename(recorder.top / "injected-before.data")
    assert list((recorder.top / "injected.data.dsos").glob("jitted-*.so"))
    notes = recorder.work / "perf.data.jit/notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    for _ in range(2):
        recorder.record(*JIT, is_tidy=False)
        inject(Path(shutil.copy(recorder.recording, recorder.top / "later.data")))
    inject(copy, "--layout", "distant")
    forget_own_dumps(recorder)
    assert named > 10 and notes.read_text() == "mine"
    assert samples_in(copy, "fib") == samples_in(injected, "fib") == named
    assert sum("fib" in sample.symbols for sample in perf_script(injected)) == named
    assert samples_in(recorder.work / "perf.data.old", "fib") > 10


def test_the_closing_line_counts_the_dumps(recorder: Recorder) -> None:
    said = recorder.record(need("node"), "-e", "1").stderr
    size = recorder.recording.stat().st_size
    assert f"{size / 1e6:.2f} MB" in said
    assert 100_000 < size < sum(path.stat().st_size for path in recorder.kept())


@pytest.mark.parametrize("options", [[], ["-z0"]], ids=["compressed", "plain"])
def test_stock_perf_passes_over_attachments(recorder: Recorder, options: List[str]) -> None:
    recorder.record(*options, "--call-graph", "none", *JIT)
    run("sh", "-c", '"$0" record -z0 --call-graph none -o - "$@" >piped.data', JITPERF, *JIT,
        cwd=recorder.top)
    for recording in recorder.recording, recorder.top / "piped.data":
        count = len(jitperf_script(recording))
        assert len(perf_script(recording)) == count > 10
        for view in ["report", "--stdio", "--header"], ["report", "-D"], ["buildid-list"]:
            assert "unknown" not in perf(*view, "-i", recording, cwd=recorder.top).stderr
    if options:
        perf("inject", "-b", "-i", recorder.recording, "-o", "theirs.data", cwd=recorder.top)
        theirs = perf_script(recorder.top / "theirs.data")
        assert len(theirs) == len(perf_script(recorder.recording))


def test_extracted_files_are_the_originals(recorder: Recorder) -> None:
    recorder.record(*JIT)
    originals = {path.name: path.read_bytes() for path in recorder.own.iterdir()}
    assert {path.name: path.read_bytes() for path in recorder.kept()} == originals
    assert len(originals) == 2
    again = jitperf("dump", "-x", recorder.folder, cwd=recorder.work, status=1)
    assert "name an empty folder" in again.stderr


@pytest.mark.parametrize("reader", ['"$0" report --stdio', 'cat >../saved; "$0" script -i ../saved',
                                    '"$0" inject --jit -o ../out; "$0" script -i ../out'])
def test_a_pipe_holds_the_dump_and_nothing_is_left(recorder: Recorder, reader: str) -> None:
    report = run("sh", "-c", f'"$0" record -o - "$@" | ({reader})', JITPERF, need("node"),
                 *NODE_CHAIN, 1000, cwd=recorder.work, env={"TMPDIR": str(recorder.tmp)})
    assert "hot_leaf" in report.stdout
    assert not [*recorder.work.iterdir(), *recorder.tmp.iterdir()]


def test_files_and_descriptors_go_while_the_recording_goes_on(recorder: Recorder) -> None:
    """The script ends only when the recorder neither has nor holds a dump."""
    recorder.record(script(recorder.top / "build", f"""
        {need("node")} -e 1; {need("node")} -e 1
        while ls -lR $TMPDIR/.jitperf-* /proc/$PPID/fd | grep -q 'jit-[0-9]'; do :; done"""))
    assert len(recorder.kept("*.dump")) == 2


@pytest.mark.parametrize("together", [";", "&"])
def test_processes_with_one_pid_keep_their_dumps(recorder: Recorder, together: str) -> None:
    isolate = "unshare --map-root-user --pid --fork"
    if run(*isolate.split(), "true", status=None).returncode:
        pytest.skip("the kernel forbids namespaces")
    first, second = (f"{isolate} {need('node')} -e 'function {name}() "
                     f"{{ for (let i = 0; i < 2e8; i++); }} {name}()'"
                     for name in ("in_first", "in_second"))
    recorder.record("sh", "-c", f"{first} {together} {second}; wait")
    assert [path.name for path in recorder.kept("*.dump")] == ["jit-1.dump"] * 2
    pids = [{sample.pid for sample in jitperf_script(recorder.recording)
             if any(name in symbol for symbol in sample.symbols)}
            for name in ("in_first", "in_second")]
    assert len(pids[0]) == len(pids[1]) == 1 and pids[0] != pids[1]


LIVES = """
import os, sys
life = int(sys.argv[1])
exec(f"def life_{life}(): sum(range(1_500_000))\\nlife_{life}()")
if life < 3:
    os.execv(sys.executable, [sys.executable, "-S", __file__, str(life + 1)])
os._exit(0)
"""


def test_each_short_life_of_a_python_that_executes_itself_has_names(recorder: Recorder) -> None:
    (recorder.top / "lives.py").write_text(LIVES)
    recorder.record("/usr/bin/python3", "-S", recorder.top / "lives.py", 0)
    assert all(samples_in(recorder.recording, f"py::life_{life}") for life in range(4))


def test_a_recorder_inside_another_leaves_it_the_dump(recorder: Recorder) -> None:
    inner = recorder.top / "inner.data"
    recorder.record(JITPERF, "record", "-o", inner, need("node"), *NODE_CHAIN, 300)
    assert samples_in(inner, "hot_leaf") and samples_in(recorder.recording, "hot_leaf")


# It waits until the recording has grown, and so until the recorder has seen what it did.
WAITING = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static void let_rounds_pass(void) {
    struct stat before, now;
    for (int i = 0; i < 3 && !stat("perf.data", &before); i++)
        while (!stat("perf.data", &now) && now.st_size == before.st_size) continue;
}
"""
CHANGING = WAITING + """
int main(int count, char **words) {
    char path[999];
    sprintf(path, "%s/jit-%d-%d-Ab3xYz", getenv("JITDUMPDIR"), gettid(), getpid());
    FILE *dump = fopen(path, "w+");
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    fprintf(dump, "%-64s", "header");
    fflush(dump);
    fputs("buffered", dump);
    let_rounds_pass();
    if (!strcmp(words[1], "killed")) _exit(0);
    if (!strcmp(words[1], "rewritten")) {
        fflush(dump); let_rounds_pass(); fseek(dump, 64, SEEK_SET);
    }
    if (!strcmp(words[1], "overtaken")) { write(fileno(dump), "other ", 6); let_rounds_pass(); }
    fputs(" end", dump);
}
"""


@pytest.mark.parametrize("fate, end", [("killed", b"buffered"), ("rewritten", b" endered"),
                                       ("overtaken", b"other buffered end")])
def test_a_dump_is_kept_as_its_writer_meant_it(recorder: Recorder, fate: str, end: bytes) -> None:
    """Its name is of the kind that Bun gives."""
    recorder.record(compiled(recorder, CHANGING), fate)
    assert [path.read_bytes() for path in recorder.kept()] == [b"header".ljust(64) + end]


def test_bun_has_names(recorder: Recorder) -> None:
    recorder.record(optional("bun/bin/bun"), "-e", """
        function hot_leaf(n) { let s = 0; for (let i = 0; i < n; i++) s = (s + i) % 9973; return s }
        for (let i = 0; i < 20; i++) hot_leaf(3e6)""", is_tidy=False,
                    env={"BUN_JSC_useJITDump": "1", "DO_NOT_TRACK": "1"})
    dump, = recorder.tmp.glob("jit-*")
    dump.unlink()
    assert samples_in(recorder.recording, "hot_leaf") > 20


TAKING_TURNS = WAITING + """
static void run_for(void *code, clock_t ticks) {
    for (clock_t end = clock() + ticks; clock() < end;) ((void (*)(long))code)(1000000);
}
int main(int count, char **words) {
    char path[99];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\\x48\\xff\\xcf\\x75\\xfb\\xc3", 6); /* counts rdi down */
    for (int i = 0; i < 3; i++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        printf("%ld.%09ld\\n", now.tv_sec, now.tv_nsec);
        if (count > 2) {
            rewind(map);
            for (int j = 1; j < 40; j++) fprintf(map, "%x 6 stub%d\\n", j * 16, j);
        }
        fprintf(map, "%lx 6 turn%d\\n", (long)code, i);
        if (count > 1) fflush(map);
        run_for(code, CLOCKS_PER_SEC / 200);
        if (count == 1 && i == 2) let_rounds_pass();
        run_for(code, CLOCKS_PER_SEC / 4);
    }
    fclose(map);
    let_rounds_pass();
    unlink(path);
}
"""


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the code is x86-64's")
@pytest.mark.parametrize("arguments", [["flushes"], [], ["flushes", "anew"]],
                         ids=["flushed", "buffered", "rewritten"])
def test_lines_for_one_address_are_right_or_ambiguous(recorder: Recorder,
                                                      arguments: List[str]) -> None:
    starts = [float(line) for line in recorder.record(
        "-e", "cpu-clock:u", compiled(recorder, TAKING_TURNS), *arguments).stdout.split()]
    lines = jitperf("script", "-F", "time,ip,sym", "-G", cwd=recorder.work).stdout
    verdicts = [
        (float(time), "ambiguous" if mark else
         "right" if int(turn) == sum(start <= float(time) for start in starts) - 1 else "wrong")
        for time, turn, mark in re.findall(r"([\d.]+): +\w+ turn(\d)( \[ambiguous\])?", lines)]
    assert all(verdict != "wrong" for _, verdict in verdicts)
    # A line in the program's buffer has no file time, so a round of any length is in doubt. In its
    # last turn, the program waits for the end of that round.
    judged = Counter(verdict for time, verdict in verdicts if arguments or time > starts[-1])
    assert judged["right"] > 0.9 * sum(judged.values()) > 100


OWNED = WAITING + """
int main(int count, char **words) {
    char path[99];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    int map = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    fchown(map, 65534, 65534);
    dprintf(map, "1000 6 name\\n");
    seteuid(atoi(words[1]));
    mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    let_rounds_pass();
    unlink(path);
}
"""


@needs_root
@pytest.mark.parametrize("user, maps", [(65534, 1), (0, 0)], ids=["its-own", "another's"])
def test_root_takes_only_a_text_map_of_the_process_user(recorder: Recorder, user: int,
                                                        maps: int) -> None:
    recorder.record(compiled(recorder, OWNED), user)
    assert len(recorder.kept("*.map")) == maps


def test_released_recordings_and_archives_still_open(recorder: Recorder) -> None:
    shutil.copy(RELEASED / "fib.data", recorder.recording)
    shutil.copytree(RELEASED / "fib.data.jit", recorder.work / "perf.data.jit")
    archive = Path(shutil.copy(RELEASED / "archive.tar.zst", recorder.top))
    named = samples_in(recorder.recording, "fib")
    assert samples_in(archive, "fib") == named > 90
    recorder.record("true", is_tidy=False)
    assert samples_in(recorder.work / "perf.data.old", "fib") == named


def test_a_damaged_attachment_is_named_and_the_rest_is_used(recorder: Recorder) -> None:
    recorder.record(*JIT)
    forget_own_dumps(recorder)
    data = bytearray(recorder.recording.read_bytes())
    data[data.rindex(b".inlines\0") + 30] ^= 0xff
    recorder.recording.write_bytes(data)
    result = jitperf("script", cwd=recorder.work)
    assert "fib" in result.stdout and ".inlines is damaged after 0 bytes" in result.stderr


def test_what_dumps_share_is_stored_once(recorder: Recorder) -> None:
    """The programs load the agent themselves, so that the originals remain. Without the flag,
    chance decides whether V8 copies its builtins, which would make two kinds of dump."""
    runs = script(recorder.top / "runs", f"""
        run() {{ {need("node")} --no-short-builtin-calls -r {BUILD}/jitdump-v8.js -e "$1"; }}
        run 0 & run 'require("os").cpus()'; wait; {" ".join(map(str, JIT))}; run 1; run 2; run 3""")
    recorder.record("--no-runtime-setup", "-B", "-F", 1, runs)
    originals = {path.name: path.read_bytes() for path in recorder.own.iterdir()}
    assert {path.name: path.read_bytes() for path in recorder.kept()} == originals
    assert len(originals) == 12
    assert recorder.recording.stat().st_size < 3 * len(zstd(max(originals.values(), key=len)))

    data = bytearray(recorder.recording.read_bytes())
    for frame in re.finditer(rb"base/\d+\0\x28\xb5\x2f\xfd", bytes(data)):
        data[frame.end() + 8] ^= 0xff
    recorder.recording.write_bytes(data)
    result = jitperf("dump", "-x", recorder.top / "damaged", cwd=recorder.work)
    assert "is damaged after" in result.stderr
    for path in (recorder.top / "damaged").iterdir():
        assert originals[path.name].startswith(path.read_bytes())
