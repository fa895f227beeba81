"""Profiles through the V8 agent, as jitperf shows them and as stock perf does after inject."""

import platform
import re
from pathlib import Path
from typing import Callable, List, Sequence

import pytest

from agent.v8.nodes import HERE, LOADER, Node, bare, checked_dump, quoted
from support.perf import WORKLOADS, inject, jitperf, perf, record
from support.script import FIELDS, Sample, jitperf_script, perf_script
from support.shares import assert_share
from support.tools import Argument

DWARF = "dwarf,16384"
CHAIN = ["hot_leaf", "level2", "level1", "main"]
# Stock perf, and stacks of frame pointers, name interpreted functions only with this.
NATIVE = "--interpreted-frames-native-stack"
# Elsewhere the agent writes no CFI, so code without a frame hides its caller.
HAS_CFI = platform.machine() in ("x86_64", "aarch64")


def profile(node: Node, folder: Path, call_graph: str, *arguments: Argument) -> List[List[Sample]]:
    flags = node.without("turbo-inlining", "maglev-inlining", "wasm-inlining")
    recording = record(*node.with_agent(NATIVE, *flags, *arguments), cwd=folder,
                       call_graph=call_graph)
    return [jitperf_script(recording), perf_script(inject(recording))]


def names(sample: Sample) -> List[str]:
    return [bare(symbol) for symbol in sample.symbols]


def functions(sample: Sample) -> List[str]:
    """Leaves out builtins and the wrappers around WebAssembly."""
    return [bare(symbol) for symbol in sample.symbols if bare(symbol) != symbol and
            "wasm" not in bare(symbol)]


def assert_most(least: float, samples: Sequence[Sample], holds: Callable[[Sample], bool]) -> None:
    assert len(samples) >= 50
    assert_share(least, map(holds, samples),
                 [sample.symbols for sample in samples if not holds(sample)][:3])


def in_leaf(samples: Sequence[Sample]) -> List[Sample]:
    return [sample for sample in samples if bare(sample.leaf) == "hot_leaf"]


def reaches(sample: Sample, root: str = "node::Start") -> bool:
    return bool(re.search(root, " ".join(sample.symbols)))


def is_whole_chain(sample: Sample, root: str = "node::Start") -> bool:
    return functions(sample)[:4] == CHAIN and reaches(sample, root)


@pytest.mark.parametrize("call_graph", ["fp", DWARF])
@pytest.mark.parametrize("script, size", [(WORKLOADS / "chain.js", 6000), (HERE / "wasm.js", 400)],
                         ids=["js", "wasm"])
def test_chain_is_whole(node: Node, scratch: Path, script: Path, size: int,
                        call_graph: str) -> None:
    for samples in profile(node, scratch, call_graph, script, size):
        assert_most(0.98, in_leaf(samples), is_whole_chain)


def test_samples_fall_on_the_lines_of_the_loop(node: Node, scratch: Path) -> None:
    loop = {f"chain.js:{line}" for line in (4, 5, 6)}
    flags = node.without("turbo-inlining", "maglev-inlining")
    recording = record(*node.with_agent(*flags, WORKLOADS / "chain.js", 15000), cwd=scratch,
                       call_graph=None, frequency=499)
    fields = FIELDS + ",srcline"
    injected = inject(recording)
    # perf takes many seconds to find lines in Node itself.
    dsos = ",".join({each.frames[0].dso or "" for each in in_leaf(jitperf_script(injected))})
    for samples in (jitperf_script(recording, fields=fields),
                    perf_script(injected, "--dsos", dsos, fields=fields)):
        assert_most(0.9, in_leaf(samples), lambda each: each.frames[0].srcline in loop)


def test_workers_are_whole(node: Node, scratch: Path) -> None:
    (scratch / "app.js").write_text(
        f"""for (let i = 0; i < 2; i++) new (require('worker_threads').Worker)(
            {quoted(WORKLOADS / 'chain.js')}, {{ argv: [3000] }});""")
    views = profile(node, scratch, "dwarf,32768", "app.js")  # the event loop takes 12 KB
    # Stock perf cannot cross some builds of libuv.so, with or without generated code.
    for samples, root in zip(views, ["Worker::Run", "MessagePort::OnMessage"]):
        assert len({sample.tid for sample in in_leaf(samples)} - {samples[0].pid}) == 2
        assert_most(0.98, in_leaf(samples), lambda each: is_whole_chain(each, root))


def has_true_callers(sample: Sample) -> bool:
    """These are the only chains of functions that mixed.js has."""
    return bool(re.match(r"(((tiny_\w+ )?step_\w+ )?work )?main", " ".join(functions(sample))))


@pytest.mark.parametrize("call_graph, tiers_off", [
    ("fp", []), (DWARF, []), (DWARF, ["opt", "maglev"]), (DWARF, ["opt", "maglev", "sparkplug"])],
    ids=["fp", "optimized", "baseline", "interpreted"])
def test_builtins_and_every_tier_are_whole(node: Node, scratch: Path, call_graph: str,
                                           tiers_off: List[str]) -> None:
    views = profile(node, scratch, call_graph, *node.without(*tiers_off), HERE / "mixed.js", 800)
    for samples in views:
        busy = [index for index, sample in enumerate(samples) if "work" in names(sample)]
        generated = [sample for sample in samples[busy[0]:busy[-1]] if sample.tid == sample.pid and
                     sample.frames and "jit" in str(sample.frames[0].dso)]
        assert len(generated) > (busy[-1] - busy[0]) / 3
        assert_most(0.99, generated, reaches)
        if call_graph == DWARF and HAS_CFI:
            # These builtins have no frame. work() reads no property, so it never calls them.
            loads = [each for each in generated if re.search("LoadIC|GetNamedProperty", each.leaf)]
            assert_most(0.98, loads, lambda each: functions(each)[:1] != ["work"])
            assert_most(0.98, generated, has_true_callers)


def without_v8_flag(node: Node, folder: Path, *arguments: Argument) -> List[Sample]:
    flags = node.without("turbo-inlining", "maglev-inlining")
    return jitperf_script(record(node.path, *flags, *arguments, cwd=folder, call_graph=DWARF))


@pytest.mark.parametrize("tiers_off", [[], ["opt", "maglev", "sparkplug"]],
                         ids=["optimized", "interpreted"])
def test_interpreted_frames_are_named_from_their_bytecode(node: Node, scratch: Path,
                                                          tiers_off: List[str]) -> None:
    samples = without_v8_flag(node, scratch, "-r", LOADER, *node.without(*tiers_off),
                              HERE / "mixed.js", 500)
    busy = [each for each in samples if "work" in names(each)]
    assert len(busy) > len([each for each in samples if each.tid == each.pid]) / 3
    assert_most(0.99, busy, lambda each: "InterpreterEntry" not in " ".join(each.symbols[1:]))
    if HAS_CFI:
        assert_most(0.98, busy, has_true_callers)


def test_bytecode_that_is_older_than_the_agent_or_moves_keeps_its_name(node: Node,
                                                                       scratch: Path) -> None:
    (scratch / "app.js").write_text(f"""
        (function early() {{ require({quoted(LOADER)});
                             require({quoted(HERE / 'moves.js')}); }})()""")
    flags = ["--expose-gc", "--stress-compaction", *node.without("opt", "maglev", "sparkplug")]
    kept = [each for each in without_v8_flag(node, scratch, *flags, "app.js")
            if "BytecodeHandler" in each.leaf and "kept_" in "".join(functions(each)[:2])]
    assert " BYTECODE_MOVES " in jitperf("dump", *scratch.glob("jit-*.dump"), cwd=scratch).stdout
    assert_most(0.98, kept, lambda each: is_called_by_its_caller(each) and "early" in names(each))


def test_a_loop_that_was_optimized_before_the_agent_is_named(node: Node, scratch: Path) -> None:
    samples = without_v8_flag(node, scratch, "--no-concurrent-recompilation", HERE / "loop.js", 400,
                              LOADER)
    last = [each for each in samples if each.tid == each.pid][len(samples) // 2:]
    assert_most(0.9, last, lambda each: is_whole_chain(each, "node::Start"))


def is_called_by_its_caller(sample: Sample) -> bool:
    return functions(sample)[1:2] == [functions(sample)[0].replace("kept", "caller")]


def test_moved_code_keeps_its_name(node: Node, scratch: Path) -> None:
    flags = ["--expose-gc", "--stress-compaction", *node.without("opt", "maglev")]
    views = profile(node, scratch, "fp", *flags, HERE / "moves.js")
    moved = {bare(each.name) for each in checked_dump(scratch).functions.values() if each.moves}
    assert any(name.startswith("caller_") for name in moved)
    for samples in views:
        kept = [each for each in samples if "".join(functions(each)[:1]).startswith("kept_")]
        assert_most(0.98, kept, is_called_by_its_caller)


def test_frame_pointers_alone_suit_the_inject_of_stock_perf(node: Node, scratch: Path) -> None:
    # perf 6.12 stops in libnode.so when V8 maps it a second time, which only our inject mends.
    flags = node.without("turbo-inlining", "maglev-inlining", "short-builtin-calls")
    recording = record(*node.with_agent(NATIVE, *flags, WORKLOADS / "chain.js", 3000), cwd=scratch,
                       call_graph=DWARF, frequency=999, env={"JITDUMP_V8_UNWIND": "fp"})
    perf("inject", "--jit", "-i", recording, "-o", "stock.data", cwd=scratch)
    # A stripped libnode.so has no symbol for Invoke.
    assert_most(0.98, in_leaf(perf_script(scratch / "stock.data")),
                lambda each: is_whole_chain(each, "::Invoke|node::Start"))
