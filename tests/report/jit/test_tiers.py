"""Source functions and tiers: report --sort function and tier, and report --jit."""

import re
import shutil
from pathlib import Path
from typing import Dict, List, Sequence, Set, Tuple

import pytest

from report.profiles import cells, jit_recording, report
from support.dumps import Dump
from support.perf import inject, jitperf, node, record
from support.synth import KERNEL, Recording
from support.tools import Argument, run, shared
from support.views import ARENA, ARENA_SIZE, recording_of, slot, spaced_functions

F, GET, RUN = "f /a b/c.js:2:18", "a.Map.get(Object, int[])", "A.B`1[T]::Run(int32) [App]"
DOTNET = "instance class X`1<string> [App] A.B`1[T]::Run(int32)"
# The runtime's name, its function ("" for the same), and its tier.
NAMES = [
    *((f"JS:{mark}{F}", F, tier) for mark, tier in [
        ("~", "interpreted"), ("", "interpreted"), ("^", "baseline"), ("+", "optimised"),
        ("+'", "optimised"), ("o+'", "optimised"), ("*", "optimised"), ("*'", "optimised"),
        ("o*", "optimised")]),
    (f"LazyCompile:*{F}", F, "optimised"), (f"Function:^{F}", F, "baseline"),
    (f"InterpretedFunction:{F}", F, "interpreted"),
    ("JS:*f /a b/c.js:9:1", "f /a b/c.js:9:1", "optimised"),
    ("JS:open d.js:1:1", "open d.js:1:1", "interpreted"),
    ("JS:^get size node:x:3:4", "get size node:x:3:4", "baseline"),
    ("Eval:~ d.js:1:1", "(anonymous) d.js:1:1", "interpreted"),
    ("JS:* d.js:7:3", "(anonymous) d.js:7:3", "optimised"),
    ("JS:w-3-liftoff", "w-3", "baseline"), ("Function:w-3-turbofan", "w-3", "optimised"),
    ("JS:wasm-to-js:i:i-0-turbofan", "", "stub"), ("BytecodeHandler:Add", "", "interpreted"),
    ("Builtin:InterpreterEntryTrampoline", "", "interpreted"), ("Builtin:LoadIC", "", "stub"),
    ("RegExp.< src: 'a.b(c)' flags: 'g'", "", "jit"), ("RegExp:a.b(c)", "", "jit"),
    (f"{GET} [tier 3]", GET, "baseline"), (f"{GET} [tier 4 OSR]", GET, "optimised"),
    (f"{GET} [native]", GET, "stub"), (GET, GET, "jit"),
    ("La/Map;get(Ljava/lang/Object;[I)V", GET, "jit"),
    ("java.lang.Object a.Map.get(java.lang.Object, int[])", GET, "jit"),
    ("RegExps.f() [tier 4]", "RegExps.f()", "optimised"),
    ("Interpreter", "", "jit"), ("itable stub", "", "stub"),
    (DOTNET + "[QuickJitted]", RUN, "baseline"), (DOTNET + "[PreJIT]", RUN, "baseline"),
    (DOTNET + "[OptimizedTier1OSR]", RUN, "optimised"), (DOTNET, RUN, "jit"),
    ("int32 [A] D::op_Explicit(D)[Optimized]", "D::op_Explicit(D) int32 [A]", "optimised"),
    ("stub<12> Make<PRECODE_STUB>", "Make<PRECODE_STUB>", "stub"),
    ("py::C.f:/a.py", "C.f /a.py", "interpreted"),
    ("m:f/2", "m:f/2", "jit"), ("$m:f/2-CodeInfoPrologue", "m:f/2", "jit"),
    ("global::call_bif", "", "stub"),
    ("Interpreter: f (/a b/c.js:2:18)", F, "interpreted"),
    ("Baseline: f (/a b/c.js:2:18)", F, "baseline"), ("Ion: f (/a b/c.js:2:18)", F, "optimised"),
    ("Ion: d.js:7:3", "(anonymous) d.js:7:3", "optimised"), ("BaselineIC: Call", "", "stub"),
    ("JSC-DFG: g", "g", "optimised"), ("JIT$g", "g", "jit"), ("TRACE-1$g$7", "g", "jit"),
    ("[JIT] block in g@a.rb:3", "block in g a.rb:3", "jit"), ("[JIT] A#g", "A#g", "jit"),
    ("[JIT] -@@a.rb:3", "-@ a.rb:3", "jit"), ("zjit::g@a.rb:3", "g a.rb:3", "jit"),
    ("zjit::ZJIT entry trampoline", "", "stub"), ("(wrapper alloc) object:Alloc (int)", "", "stub"),
    ("(wrapper dynamic-method) object:g (int)", "object:g(int)", "jit"),
    ("julia_sum_all!_12", "sum_all!", "jit"), ("japi1_g_3", "g", "jit"), ("julia_set", "", "jit"),
    ("__ufunc__._ZN3app1gB2v1B2c8Ed", "app::g", "jit"), ("__ufunc__._ZN99g", "", "jit"),
    ("__gufunc__._ZN1a24__numba_parfor_gufunc_0xB2v6E", "(parallel loop v6)", "jit"),
    ("guest:main", "main", "jit"), ("JSC-FTL: g#Dw8RD6", "g#Dw8RD6", "optimised"),
    ("app::g[abi:v2][abi:c8tJ]", "app::g", "jit"), ("cpython::app::g[abi:v2]", "", "stub"),
    ("sum_array", "", "jit"), ("JS:", "(anonymous)", "interpreted"), ("(", "", "jit"),
]


def periods(recording: Path, keys: str, *options: Argument) -> Dict[Tuple[str, ...], int]:
    rows = cells(recording, "--no-children", "--show-total-period", "-s", keys, *options)
    return {tuple(row[2:]): int(row[1]) for row in rows}


def text_mapped(folder: Path, names: Sequence[str]) -> Recording:
    (folder / "perf-100.map").write_text(
        "".join(f"{slot(index):x} 40 {name}\n" for index, name in enumerate(names, 1)))
    recording = Recording()
    recording.mmap(2, ARENA, ARENA_SIZE, "//anon", offset=ARENA, prot=7)
    for index in range(1, len(names) + 1):
        recording.sample(10 + index, slot(index), period=index)
    return recording


@pytest.mark.parametrize("source", ["dump", "dsos", "text map"])
def test_names(scratch: Path, source: str) -> None:
    names = [name for name, _, _ in NAMES]
    recording = text_mapped(scratch, names) if source == "text map" else jit_recording(
        scratch, [([name], index) for index, name in enumerate(names, 1)])
    path = recording.write(scratch / "perf.data")
    path = inject(path) if source == "dsos" else path
    for keys in ("function", "tier", "function,tier"):
        expected: Dict[Tuple[str, ...], int] = {}
        for index, (name, function, tier) in enumerate(NAMES, 1):
            row = tuple({"function": function or name, "tier": tier}[key]
                        for key in keys.split(","))
            expected[row] = expected.get(row, 0) + index
        assert periods(path, keys, "--jit-dir", scratch) == expected


def test_in_a_jvm_what_is_no_method_is_a_stub(scratch: Path) -> None:
    recording = text_mapped(scratch, ["dsin", "void a.B.f()", "La/B;::g", "Interpreter"])
    recording.mmap(3, 0x1000, 0x1000, "/jdk/libjvm.so")
    assert periods(recording.write(scratch / "perf.data"), "tier", "--jit-dir", scratch) == {
        ("stub",): 1, ("jit",): 5, ("interpreted",): 4}


def test_files_and_the_kernel(scratch: Path) -> None:
    names = ["Builtins_AddWideHandler", "Builtins_LoadIC", "plain"]
    (scratch / "a.s").write_text("".join(f".globl {name}\n{name}: nop\n" for name in names))
    run("gcc", "-shared", "-nostdlib", "-o", "a.so", "a.s", cwd=scratch)
    recording = Recording()
    recording.mmap(1, ARENA, ARENA_SIZE, scratch / "a.so")
    found = dict(re.findall(r"(\w+) T (\w+)", run("nm", scratch / "a.so").stdout))
    for address, name in found.items():
        recording.sample(5, ARENA + int(address, 16), period=names.index(name) + 1)
    recording.sample(6, 0xffffffff81000000, mode=KERNEL, period=4)
    recording.sample(7, 0x50, period=5)
    assert periods(recording.write(scratch / "perf.data"), "tier") == {
        ("interpreted",): 1, ("stub",): 2, ("native",): 3, ("kernel",): 4, ("unknown",): 5}
    functions = periods(scratch / "perf.data", "function")
    assert functions["BytecodeHandler:Add.Wide",] == 1 and functions["Builtin:LoadIC",] == 2


@pytest.mark.parametrize("dump, tiers", [
    ("dotnet", {"baseline", "optimised", "stub"}),
    ("nodejs", {"interpreted", "baseline", "optimised", "stub"})])
def test_real_dumps_leave_no_name_unread(scratch: Path, dump: str, tiers: Set[str]) -> None:
    listing = jitperf("dump", shared(f"corpus/parca-testdata/{dump}.dump"), cwd=scratch).stdout
    names = re.findall(r"CODE_LOAD .*? name=(.*)", listing)
    recording = text_mapped(scratch, names)
    recording.mmap(3, ARENA, 16 * ARENA_SIZE, "//anon", offset=ARENA, prot=7)
    path = recording.write(scratch / "perf.data")
    assert {tier for tier, in periods(path, "tier", "--jit-dir", scratch)} == tiers


def test_versions_merge_in_graphs_and_filters(scratch: Path) -> None:
    path = jit_recording(scratch, [
        (["JS:^f a.js:1:1", "JS:~g a.js:5:1"], 1), (["JS:*f a.js:1:1", "JS:*g a.js:5:1"], 2),
        (["JS:*f b.js:1:1"], 4), (["JS:*f a.js:1:1", "JS:^f a.js:1:1"], 8),
    ]).write(scratch / "perf.data")
    assert "3 f a.js:1:1;g a.js:5:1" in report(path, "--no-children", "-s", "function", "-g",
                                               "folded,0,period")
    assert cells(path, "-s", "function")[0] == ["73.33%", "73.33%", "f a.js:1:1"]
    assert periods(path, "comm,sym", "-S", "f a.js:1:1") == {
        ("jit", "[.] JS:^f a.js:1:1"): 1, ("jit", "[.] JS:*f a.js:1:1"): 10}
    assert sum(periods(path, "sym", "-S", "f").values()) == 15
    assert "JS:^f a.js:1:1" in jitperf("script", "-S", "f", cwd=scratch).stdout


def test_a_huge_name_keeps_the_columns(scratch: Path) -> None:
    huge = "begin<" + "é" * 3000 + ">::end"
    path = jit_recording(scratch, [([huge], 2), (["f"], 1)]).write(scratch / "perf.data")
    for key in ("sym", "function"):
        lines = jitperf("report", "-g", "none", "-s", f"{key},comm", cwd=scratch).stdout.split("\n")
        assert max(len(line.encode()) for line in lines) < 140
        rows = [line for line in lines if "%" in line]
        assert re.search(r"begin<é+\.\.\.é+>::end +jit", rows[0])
        assert len({row.encode().index(b"jit") for row in rows}) == 1
        assert cells(path, "-s", f"{key},comm")[0][2].endswith(huge)
        last = jitperf("report", "-g", "none", "-s", key, cwd=scratch).stdout.split("\n")
        assert [line[-len(huge):] for line in last if len(line) > 140] == [huge]


def tables(recording: Path, *options: Argument) -> List[List[str]]:
    text = jitperf("report", "--jit", "-i", recording, *options, cwd=recording.parent).stdout
    return [[" ".join(line.split()) for line in part.split("\n") if line and line[0] != "#"]
            for part in text.split("\n\n")[:4]]


def history(folder: Path) -> Path:
    dump = spaced_functions("JS:~hot a:1:1", "JS:^hot a:1:1", "JS:~stuck a:2:1", "JS:^cold a:3:1",
                            "BytecodeHandler:Add", "Builtin:InterpreterEntryTrampoline")
    for time in (20, 30, 40):
        last = dump.load(time, "JS:*hot a:1:1", slot(7), size=100)
    dump.move(50, last, slot(8))
    recording = recording_of(dump, folder)
    for time, chain, period in [(15, [2], 10), (45, [7], 20), (55, [8], 30), (56, [5, 3], 35),
                                (57, [5, 6, 4], 5)]:
        recording.sample(time, slot(chain[0]), chain=[slot(n) + (n != chain[0]) for n in chain],
                         period=period)
    return recording.write(folder / "perf.data")


def test_jit_report(scratch: Path) -> None:
    path = history(scratch)
    assert tables(path) == [
        ["40.00% 2 interpreted", "10.00% 1 baseline", "50.00% 2 optimised", "0.00% 0 stub",
         "0.00% 0 native", "0.00% 0 kernel"],
        ["4 60.00% hot a:1:1: Ignition, Sparkplug, TurboFan x3"],
        ["35.00% interpreted Ignition stuck a:2:1"],
        ["4 256 1 64 25.00% interpreted", "2 128 1 64 50.00% baseline",
         "3 300 1 100 33.33% optimised", "9 684 3 228 33.33% total"]]
    assert tables(path, "--time", "0.000000025,")[1] == ["2 55.56% hot a:1:1: TurboFan x2"]
    assert tables(path, "--percent-limit", "40")[2] == []
    assert tables(path, "--pid", "7")[3] == ["0 0 0 0 0.00% total"]


def test_jit_report_of_an_injected_recording(scratch: Path) -> None:
    def text(*options: Argument) -> str:
        return jitperf("report", "--jit", *options, cwd=scratch).stdout

    injected = inject(history(scratch))
    for options in (["-q"], ["--time", "0.000000025,"]):
        assert text("-i", injected, *options) == text(*options) and "Incomplete" not in text()
    raw, whole = text(), tables(injected)
    (scratch / "kept").mkdir()
    shutil.move(scratch / "jit-100.dump", scratch / "kept")
    assert "Incomplete: the dump behind jitted-100-" in text("-i", injected)
    assert tables(injected)[0] == whole[0] and tables(injected)[3] != whole[3]
    other_run = Dump()
    for index in range(1, 10):
        other_run.load(10, "other", slot(20 + index))
    other_run.write(scratch)
    assert "Incomplete" in text("-i", injected)
    assert text("-i", injected, "--jit-dir", "kept") == raw


def test_jit_report_of_a_text_map(scratch: Path) -> None:
    path = text_mapped(scratch, ["JS:^f a:1:1"]).write(scratch / "perf.data")
    assert "text map" in jitperf("report", "--jit", "--jit-dir", ".", cwd=scratch).stdout
    assert tables(path, "--jit-dir", ".")[2] == ["100.00% baseline Sparkplug f a:1:1"]


def test_code_that_a_jvm_reports_twice_counts_once(scratch: Path) -> None:
    dump = spaced_functions("Interpreter", "A.f() [tier 3]", "A.f() [tier 4]")
    dump.load(20, "A.f() [tier 3]", slot(2))
    recording = recording_of(dump, scratch)
    recording.mmap(4, 0x1000, 0x1000, "/jdk/libjvm.so")
    recording.sample(30, slot(3))
    assert tables(recording.write(scratch / "perf.data"))[1] == ["2 100.00% A.f(): C1, C2"]


def test_node(scratch: Path) -> None:
    path = record(*node("chain.js", 3000), cwd=scratch, call_graph="fp")
    by_symbol, by_function = periods(path, "sym"), periods(path, "function")
    versions = sum(period for (name,), period in by_symbol.items() if "hot_leaf " in name)
    assert [period for (name,), period in by_function.items() if "hot_leaf" in name] == [versions]
    assert tables(inject(path)) == tables(path)
    listing = jitperf("annotate", "-n", "hot_leaf", cwd=scratch).stdout
    samples = cells(path, "--no-children", "-n", "-s", "function", "-S", "hot_leaf")[0][1]
    assert sum(map(int, re.findall(r"^ +(\d+) : ", listing, re.MULTILINE))) == int(samples)
    assert listing == jitperf("annotate", "-n", "-i", "injected.data", "hot_leaf",
                              cwd=scratch).stdout
