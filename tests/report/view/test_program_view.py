"""How stacks are folded, and that every view and export agrees on it."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Dict, List, Sequence, Tuple

import pytest

from report.profiles import cells, inlined_recording
from support.dumps import NO_CALLER, Dump
from support.perf import jitperf
from support.script import jitperf_script
from support.side_files import SideFile
from support.synth import BASIC, CONTEXT_KERNEL, CONTEXT_USER, KERNEL, USER, Event
from support.tmux import terminal
from support.tools import Argument, run
from support.views import recording_of, slot, spaced_functions

BUILD_ID = bytes(range(20))
IN_KERNEL = 0xffff_ffff_8100_0000
START = "libc.so.6!start_thread;"
F, G = "f /app/a.js:1:1", "g /app/a.js:9:1"
LOADER = "JS:~Module._load node:internal/modules/cjs/loader:1:1"
GC = "node!v8::internal::Heap::CollectGarbage"

# For each thread's name: a stack, outermost first, and what the program view makes of it. A frame
# is generated code, or FILE!SYMBOL, or the kernel.
CASES: Dict[str, Tuple[str, str]] = {
    "builtin": (f"node!node::Start;{LOADER};JS:*{F};Builtin:JsonParse;node!v8::Parse;"
                "libc.so.6!memcpy", F),
    "callback": (f"JS:~{F};Builtin:ArrayMap;JS:^{G}", f"{F};{G}"),
    "node-module": (f"JS:^{F};JS:*writeSync node:fs:1:1;libuv.so.1!uv_fs_write;kernel;kernel",
                    f"{F};[kernel]"),
    "gc": (f"JS:*{F};Builtin:CEntry;{GC};libc.so.6!memcpy", f"{F};[GC]"),
    "gc-faults": (f"{GC};kernel", "[GC];[kernel]"),
    "loads": (f"JS:~{F};{LOADER};node!node::Read", f"{F};[module loading]"),
    "loop": ("libuv.so.1!uv_run;node!node::Read", "[event loop]"),
    "timer-set": (f"JS:*{F};JS:*insert node:internal/timers:1:1;Builtin:LoadIC", F),
    "timer-runs": ("JS:*processTimers node:internal/timers:1:1;Builtin:LoadIC", "[event loop]"),
    "microtasks": ("node!node::Start;Builtin:RunMicrotasks", "[event loop]"),
    "regexp": (f"JS:*{F};Builtin:RegExpReplace;RegExp:a+b", F),
    "bun": ("JSC-DFG: f (/a.js);JSC-DFG: join (node:path)", "f /a.js"),
    "postgres": ("postgres!ExecScan;llvmjit.so!llvm_compile_expr", "ExecScan;[JIT compiler]"),
    "numba": ("py::f:/a.py;cpython::a::g[abi:v1];a::g[abi:v1];numba::np::sum[abi:v2];NRT_decref",
              "f /a.py;a::g"),
    "qemu": ("qemu-arm!cpu_exec;qemu-arm!tb_gen_code", "[JIT compiler]"),
    "qemu-img": ("qemu-img!img_convert", "img_convert"),
    # The program's functions may have the names of the runtime's symbols.
    "python-name": ("py::visit_reachable:/a.py", "visit_reachable /a.py"),
    "php-name": ("php!php_execute_script;JIT$compile_file", "compile_file"),
    "php-compiles": ("php!compile_file", "[bytecode compiler]"),
    "ruby-compiles": ("libruby.so.3.4!vm_exec_core;[JIT] f@a.rb:1;libruby.so.3.4!pm_parse",
                      "f a.rb:1;[bytecode compiler]"),
    "erlang-name": ("garbage_collector:run/1", "garbage_collector:run/1"),
    "llvm-name": ("lli!llvm::MCJIT::runFunction;main;call_stub", "main;call_stub"),
    "java-handle": ("a.B.g() [tier 3];"
                    "java.lang.invoke.DirectMethodHandle.allocateInstance(Object) [tier 4]",
                    "a.B.g()"),
    "unnamed": (f"JS:*{F};{LOADER};Builtin:InterpreterEntryTrampoline;Builtin:LoadIC",
                f"{F};[interpreter]"),
    "addon": (f"JS:*{F};node!v8::Call;sharp.node!resize.part.0;libc.so.6!memcpy",
              f"{F};resize;memcpy"),
    "addon-calls": (f"JS:*{F};sharp.node!resize;node!napi_call;libc.so.6!memcpy", f"{F};resize"),
    "other": ("node!node::Start;libc.so.6!memcpy", "[runtime]"),
    "java": ("libjvm.so!JavaCalls::call;java.lang.Thread.run() [tier 3];"
             "a.B$$Lambda$1/0x01.run() [tier 4];a.B.f(int) [tier 4];itable stub", "a.B.f(int)"),
    "jdk": ("a.B.f(int) [tier 3];java.util.HashMap.get(Object) [tier 4]",
            "a.B.f(int);java.util.HashMap.get(Object)"),
    "jdk-native": ("a.B.g() [interpreted];java.lang.String.intern() [native]", "a.B.g()"),
    "class": ("a.B.f(int) [tier 3];java.lang.ClassLoader.loadClass(String) [tier 3];"
              "java.util.HashMap.get(Object) [tier 4];libzip.so!inflate",
              "a.B.f(int);[class loading]"),
    "own-loader": ("java.lang.ClassLoader.loadClass(String) [tier 3];a.B.f(int) [tier 3]",
                   "a.B.f(int)"),
    "jni": ("a.B.n() [native];libown.so!Java_a_B_n;libz.so.1!inflate",
            "a.B.n();Java_a_B_n;inflate"),
    "C2 CompilerThre": ("libjvm.so!stripped", "[JIT compiler]"),
    "python": ("python3.13!Py_RunMain;py::_run_code:<frozen runpy>;py::f:/a.py;"
               "python3.13!_PyEval_EvalFrameDefault;lib-dynload/zlib.so!compress;"
               "libz.so.1!inflate", "f /a.py"),
    "numpy": ("py::f:/a.py;python3.13!PyNumber_Add;_multiarray.so!array_add",
              "f /a.py;array_add"),
    "python-old": ("python3.13!_PyEval_EvalFrameDefault;python3.13!PyNumber_Add", "[interpreter]"),
    "c": ("a.out!work;libc.so.6!memcpy;kernel", "work;memcpy;[unknown]"),
    "c-starts": ("libc.so.6!clone3", "[start-up and exit]"),
}


def write_cases(folder: Path, cases: Dict[str, Tuple[str, str]], event: Event = Event()) -> Path:
    """Each case is one sample in a process of its own, which maps only the files that it names."""
    stacks = {name: (START + stack).split(";") for name, (stack, _) in cases.items()}
    frames = list(dict.fromkeys(frame for stack in stacks.values() for frame in stack))
    symbols = list(dict.fromkeys(frame.split("!")[1] for frame in frames if "!" in frame))
    (folder / "code.s").write_text("".join(
        f'.type "{name}",@function\n"{name}": .fill 16,1,0x90\n.size "{name}",16\n'
        for name in symbols))
    run("gcc", "-shared", "-nostdlib", "-Wl,-Ttext=0x1000,-z,noexecstack",
        f"-Wl,--build-id=0x{BUILD_ID.hex()}", "-o", folder / "code.so", folder / "code.s")
    generated = [frame for frame in frames if "!" not in frame and frame != "kernel"]
    recording = recording_of(spaced_functions(*generated, cfi=NO_CALLER), folder, [event])
    (folder / "lib-dynload").mkdir()
    for pid, (name, stack) in enumerate(stacks.items(), 200):
        recording.fork(pid * 10, pid)
        recording.comm(pid * 10 + 1, name, pid=pid)
        user, kernel = [], [IN_KERNEL] * stack.count("kernel")
        for index, frame in enumerate(stack[:len(stack) - len(kernel)], 1):
            if "!" not in frame:
                user.append(slot(generated.index(frame) + 1) + 8)
                continue
            file, symbol = frame.split("!")
            (folder / file).write_bytes((folder / "code.so").read_bytes())
            recording.mmap(pid * 10 + 2, index << 32, 0x4000, folder / file, pid=pid,
                           build_id=BUILD_ID)
            user.append((index << 32) + 0x1000 + 16 * symbols.index(symbol) + 8)
        recording.sample(pid * 10 + 3, (kernel or user)[-1], pid=pid, period=1,
                         mode=KERNEL if kernel else USER,
                         chain=([CONTEXT_KERNEL, *kernel] if kernel else []) +
                         [CONTEXT_USER, *reversed(user)])
    return recording.write(folder / "perf.data")


@pytest.fixture(scope="module")
def recording(module_scratch: Path) -> Path:
    return write_cases(module_scratch, CASES)


def output(recording: Path, *words: Argument) -> str:
    return jitperf(*words, cwd=recording.parent).stdout


def folded(recording: Path, *options: Argument) -> List[str]:
    return output(recording, "export", "--format", "folded", *options).splitlines()


def test_what_is_folded(recording: Path) -> None:
    assert sorted(folded(recording, "--view", "program")) == sorted(
        f"{name};{program} 1" for name, (_, program) in CASES.items())


def test_script_folds_each_sample_as_a_profile_does(recording: Path) -> None:
    assert [";".join(reversed(sample.symbols))
            for sample in jitperf_script(recording, "--view", "program")] == [
        program for _, program in CASES.values()]
    text = output(recording, "script", "--view", "program")
    assert "jitted-" not in text and f" {F} ([program])\n" in text


def test_versions_share_a_row_and_totals_are_kept(recording: Path) -> None:
    rows = {view: cells(recording, "--view", view, "--no-children", "-n", "-s", "dso,symbol")
            for view in ("program", "machine")}
    assert [sum(int(row[1]) for row in table) for table in rows.values()] == [len(CASES)] * 2
    assert [row[1:] for row in rows["program"] if "a.B.f" in row[3]] == [
        ["2", "[program]", "[.] a.B.f(int)"]]


@pytest.mark.parametrize("name", ["folded", "pprof", "firefox", "svg"])
def test_only_exports_for_people_open_on_the_program(recording: Path, scratch: Path,
                                                     name: str) -> None:
    def export(*options: str) -> bytes:
        output(recording, "export", "--format", name, "-o", scratch / "out", *options)
        data = (scratch / "out").read_bytes()
        return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data

    program, machine = export("--view", "program"), export("--view", "machine")
    assert b"[GC]" in program and b"CollectGarbage" not in program
    assert b"[GC]" not in machine and b"CollectGarbage" in machine
    assert export() == (program if name == "svg" else machine)


def test_sqlite(recording: Path, scratch: Path) -> None:
    output(recording, "export", "--view", "program", "-o", scratch / "out.db")
    with closing(sqlite3.connect(scratch / "out.db")) as database:
        leaves = [name for name, in database.execute(
            "SELECT name FROM samples JOIN symbols ON symbols.id = symbol_id "
            "WHERE samples.id ORDER BY time")]
    assert leaves == [program.split(";")[-1].replace("[unknown]", "unknown")
                      for _, program in CASES.values()]


@pytest.mark.parametrize("words", [
    "--stdio", "-s dso", "--no-children", "-g none", "-G", "-n", "-t ,", "-q", "--group",
    "--percent-limit 1", "--show-total-period", "-d node", "-S memcpy", "--header"])
def test_a_layout_option_keeps_perfs_table(recording: Path, words: str) -> None:
    assert output(recording, "report", *words.split()) == output(
        recording, "report", "--stdio", "--view", "machine", *words.split())


def test_diff(recording: Path) -> None:
    for words, is_folded in ("", True), ("--view machine", False), ("-p", False):
        table = output(recording, "diff", recording, recording, *words.split())
        assert ("[GC]" in table, "LoadIC" in table) == (is_folded, not is_folded)


@pytest.mark.parametrize("children", ["--children", "--no-children"])
def test_diff_has_the_shares_of_report(recording: Path, children: str) -> None:
    options = ["--view", "program", children, "-s", "function"]
    table = output(recording, "diff", recording, recording, "-qt|", *options)
    assert {row[-1]: row[0].strip(" %") for line in table.splitlines()
            if len(row := line.split("|")) > 1} == {
        row[-1]: row[0].strip("%") for row in cells(recording, *options)}


def test_a_filter_takes_the_names_of_either_view(recording: Path) -> None:
    for name in "[GC]", GC.split("!")[1]:
        assert folded(recording, "--view", "program", "-S", name) == [
            f"gc;{F};[GC] 1", "gc-faults;[GC];[kernel] 1"]


def test_inlined_calls_are_frames_unless_they_are_the_runtimes(scratch: Path) -> None:
    assert folded(inlined_recording(scratch), "--view", "program") == [
        "jit;main;holder;middle;inner 1"]
    dump = spaced_functions("JS:*emit node:events:1:1", cfi=NO_CALLER)
    side = SideFile(dump)
    side.inlined_calls(1, 32, f"JS:*{F}", "JS:*join node:path:1:1")
    side.write(scratch)
    recording = recording_of(dump, scratch)
    recording.sample(100, slot(1) + 8)
    assert folded(recording.write(scratch / "perf.data"), "--view", "program") == [f"jit;{F} 1"]


def parsing(folder: Path, threads: Sequence[str] = ("jit",)) -> Path:
    """Each thread has 60 samples below the call on line 3, 30 on line 2, and 10 in the loader."""
    dump = Dump()
    dump.load(10, "JS:*größe /app/lib/a.js:1:1", slot(1), code=b"\x90\xe8\0\0\0\0\xc3",
              lines=[(0, "/app/lib/a.js", 2), (1, "/app/lib/a.js", 3)], cfi=NO_CALLER)
    dump.load(10, "Builtin:JsonParse", slot(2), cfi=NO_CALLER)
    dump.load(10, "JS:~compile node:internal/modules/cjs/loader:1:1", slot(3), cfi=NO_CALLER)
    recording = recording_of(dump, folder)
    chains = [[slot(2), slot(1) + 6]] * 60 + [[slot(1)]] * 30 + [[slot(3)]] * 10
    for tid, name in enumerate(threads, 100):
        recording.comm(50, name, tid=tid)
    for tid, _ in enumerate(threads, 100):
        for chain in chains:
            recording.sample(100, chain[0], tid=tid, chain=chain, period=10**6)
    return recording.write(folder / "perf.data")


def test_the_summary(scratch: Path) -> None:
    recording = parsing(scratch, ["app", "pool-1", "pool-2", "pool-3"])
    assert output(recording, "report") == output(recording, "report", "--summary") == """\
perf.data: 400 samples of cpu-clock, 0.40 s of CPU time

Time     program 90.0%, [module loading] 10.0%
Program  builtins 60.0%, optimised 30.0%
Threads  pool-* (3 threads) 75.0%, app 25.0%

  Self   Total  Function  Hottest line
 90.0%   90.0%  größe     lib/a.js:3

For callers, add --view program --stdio. For every frame, add --stdio.
"""
    assert "; the filters keep 100\n" in output(recording, "report", "--comms", "app")


def test_the_summary_says_what_is_doubtful(scratch: Path) -> None:
    path = parsing(scratch)
    (scratch / "jit-100.dump").unlink()
    assert " ".join(output(path, "report").split("Doubts")[1].split()).startswith(
        "100% of the time is in code without a name; 100% of the stacks are not whole; "
        "`jitperf check perf.data` says why")
    path = write_cases(scratch, {"gc": CASES["gc"], "old": CASES["python-old"]},
                       Event(sample_type=BASIC))
    text = output(path, "report")
    assert "so few samples" in text and "without stacks" in text and "Total" not in text


def test_the_summary_lists_kernel_functions_only_without_a_runtime(scratch: Path) -> None:
    for names, is_listed in (["c"], True), (["c", "builtin"], False):
        (folder := scratch / names[-1]).mkdir()
        path = write_cases(folder, {name: CASES[name] for name in names})
        assert ("[unknown]" in output(path, "report")) == is_listed


def test_annotate_counts_a_builtin_for_its_call(scratch: Path) -> None:
    text = output(parsing(scratch), "annotate", "--view", "program", "größe")
    assert [(words[0], words[3]) for line in text.splitlines()
            if len(words := line.split()) > 3 and words[2].endswith(":") and words[1] == ":"] == [
        ("33.33", "nop"), ("66.67", "call"), ("0.00", "ret")]


@pytest.mark.parametrize("words", ["--jit --view program", "-b --view program", "--summary -n",
                                   "--summary --view machine", "--view source"])
def test_refusals(scratch: Path, words: str) -> None:
    assert words.split()[0] in jitperf("report", *words.split(), cwd=scratch, status=2).stderr


def test_the_browser_opens_on_the_program_and_one_key_switches(scratch: Path) -> None:
    parsing(scratch)
    with terminal(scratch, "report") as report:
        rows = report.wait("q quit")
        assert "program view" in rows[0] and rows[1].startswith("Time     program 90.0%")
        assert rows[5].split()[-5:] == [
            "90.00%", "90.00%", "größe", "/app/lib/a.js:1:1", "lib/a.js:3"]
        assert rows[4].index("Hottest line") == rows[5].index("lib/a.js:3")
        assert "Time" not in "".join(report.press("v", "Builtin:JsonParse"))
        assert report.press("v", "program view") == rows
        report.press("V", r"JS:\*größe")
