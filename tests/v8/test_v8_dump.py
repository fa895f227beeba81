"""What the V8 agent writes, and how it behaves as a guest. Nothing here needs sampling."""

import re
import shutil
import signal
from pathlib import Path
from typing import Dict, List, Set, Tuple

import pytest

from libjitdump.strict_dump import Dump
from support.perf import WORKLOADS
from support.tools import BUILD, ROOT, run
from v8.agent import (LOADER, NODE, bare, checked_dump, find_addon, quoted, run_in, versions_of,
                      with_agent, without)

CHAIN = WORKLOADS / "chain.js"
OPTIMIZE = """
function optimize(f) { %PrepareFunctionForOptimization(f); f(1); f(2);
                       %OptimizeFunctionOnNextCall(f); f(3); }
"""
IN_WORKERS = """
const { Worker, isMainThread } = require('worker_threads');
if (isMainThread) for (let i = 0; i < 2; i++) new Worker(__filename);
else console.log('worked');
"""


def places(dump: Dump, name: str) -> Set[Tuple[str, int]]:
    return {(file, line) for function in versions_of(dump, name)
            for _, line, file in function.lines}


def test_frame_analysis() -> None:
    assert "PASSED" in run(BUILD / "tests/v8/frames_test").stderr


def test_dump_is_all_that_it_leaves_and_goes_to_the_current_folder(scratch: Path) -> None:
    result = run_in(scratch, "env", "-u", "JITDUMPDIR", *with_agent(CHAIN, 2000))
    assert (result.stdout, result.stderr) == (run(NODE, CHAIN, 2000).stdout, "")
    assert len(list(scratch.iterdir())) == 1
    dump = checked_dump(scratch)
    assert places(dump, "main") >= {(str(CHAIN), 12)}
    assert all(versions_of(dump, name) for name in ("level1", "level2", "hot_leaf"))
    assert any(function.name == "Builtin:JSEntry" for function in dump.functions.values())


def test_jitdumpdir_holds_the_dump_and_a_kill_loses_nothing(scratch: Path) -> None:
    (scratch / "dumps").mkdir()
    run_in(scratch, *with_agent("-e", "(function last() { process.kill(process.pid, 9) })()"),
           env={"JITDUMPDIR": "dumps"}, status=-signal.SIGKILL)
    assert versions_of(checked_dump(scratch / "dumps"), "last")


def test_a_running_program_gets_its_existing_code_once(scratch: Path) -> None:
    (scratch / "app.js").write_text(f"""function early(x) {{ return x * 3; }}
        {OPTIMIZE} optimize(early);
        require({quoted(LOADER)});
        for (const file in require.cache) delete require.cache[file];
        require({quoted(LOADER)});
        eval('(function late() {{}})()');""")
    assert not run_in(scratch, NODE, "--allow-natives-syntax", "app.js").stderr
    dump = checked_dump(scratch)
    assert ["*" in function.name for function in versions_of(dump, "early")] == [True]
    assert places(dump, "early") == {(str(scratch / "app.js"), 1)}
    assert len(versions_of(dump, "late")) == 1


@pytest.mark.parametrize("file", ["a b:7.js", "für 𝛑 100%.mjs"])
def test_file_names_and_lines(scratch: Path, file: str) -> None:
    (scratch / file).write_text(f"""// 𝛑
        const object = {{ 'get twö'(x) {{
            return Math.sqrt(x) +
                Date.now(); }} }};
        {OPTIMIZE} optimize(object['get twö']);
        eval('\\n(function evaluated() {{}})()\\n//# sourceURL=made-up.js');
        /a\\n\0b/.test('x'.repeat(2000));""")
    run_in(scratch, *with_agent("--allow-natives-syntax", file))
    dump = checked_dump(scratch)
    *_, optimized = (each for each in dump.functions.values() if "get twö" in each.name)
    assert {(Path(path), line) for _, line, path in optimized.lines} == {
        (scratch / file, line) for line in (2, 3, 4)}
    assert places(dump, "evaluated") == {("made-up.js", 2)}


def test_a_function_inlined_from_another_file_brings_no_false_lines(scratch: Path) -> None:
    (scratch / "other.js").write_text("\n" * 200 + "module.exports = (x) => Date.now() + x;")
    (scratch / "app.js").write_text(
        "const other = require('./other.js');\nfunction outer(x) { return other(x) + 1; }" +
        "\n" * 300 + OPTIMIZE + "%PrepareFunctionForOptimization(other); optimize(outer);")
    result = run_in(scratch, *with_agent("--allow-natives-syntax", "--trace-turbo-inlining",
                                         "app.js"))
    assert re.search("^Inlining .*outer", result.stdout, re.MULTILINE)
    assert places(checked_dump(scratch), "outer") == {(str(scratch / "app.js"), 2)}


@pytest.mark.parametrize(
    "flag", ["--no-interpreted-frames-native-stack", "--jitless", "--freeze-flags-after-init"])
def test_flags_that_rule_out_interpreted_frames(scratch: Path, flag: str) -> None:
    if flag.startswith("--freeze") and not without(flag[2:]):
        flag = "--jitless"  # an older V8
    run_in(scratch, *with_agent(flag, CHAIN, 1))
    assert not versions_of(checked_dump(scratch), "main")


def test_constant_flushing_and_reuse(scratch: Path) -> None:
    program = """for (let k = 0; k < 600; k++) {
        new Function(`return function fn_${k}() {}`)()();
        if (k % 30 == 0) gc(); }"""
    flags = ["--expose-gc", "--stress-flush-code", "--always-sparkplug", "--no-compilation-cache"]
    assert not run_in(scratch, *with_agent(*flags, "-e", program)).stderr
    made = [each for each in checked_dump(scratch).functions.values() if "fn_" in each.name]
    assert {bare(each.name) for each in made} >= {f"fn_{k}" for k in range(600)}
    assert len({each.address for each in made}) < len(made)


def test_workers_may_load_it_alone_end_early_or_outlive_the_program(scratch: Path) -> None:
    (scratch / "app.js").write_text(f"""
        const {{ Worker, isMainThread, parentPort, threadId }} = require('worker_threads');
        const next = () => new Promise((done) => {{
            const worker = new Worker(__filename).on('message', () => done(worker)); }});
        if (isMainThread) {{
            next().then((first) => first.terminate()).then(next).then(next)
                .then(() => process.exit(0));
        }} else {{
            require({quoted(LOADER)});
            eval(`(function in_${{threadId}}() {{}})()`);
            parentPort.postMessage(0);
            for (let k = 0; ; k++) eval(`(function again() {{ return ${{k}}; }})()`);
        }}""")
    assert not run_in(scratch, NODE, "app.js").stderr
    dump = checked_dump(scratch)
    assert len({versions_of(dump, f"in_{number}")[0].tid for number in (1, 2, 3)}) == 3


def test_a_child_process_has_its_own_dump(scratch: Path) -> None:
    (scratch / "app.js").write_text("if (!process.send) require('child_process').fork(__filename);")
    assert not run_in(scratch, *with_agent("app.js")).stderr
    assert len(list(scratch.glob("jit-*.dump"))) == 2


def assert_warns_once(folder: Path, command: List[str], cause: str, env: Dict[str, str]) -> None:
    (folder / "app.js").write_text(IN_WORKERS)
    result = run_in(folder, *command, "app.js", env=env)
    assert result.stdout == "worked\n" * 2
    assert re.fullmatch(f"jitdump-v8: .*{cause}.*\n", result.stderr)


def test_another_abi_warns_once_and_carries_on(scratch: Path) -> None:
    shutil.copy(LOADER, scratch)
    shutil.copy(find_addon(), scratch / "jitdump-v8-1.node")
    assert_warns_once(scratch, [NODE, "-r", "./jitdump-v8.js"], "make agent-v8 NODE=", {})


def test_a_damaged_addon_warns_once_and_carries_on(scratch: Path) -> None:
    shutil.copy(LOADER, scratch)
    (scratch / find_addon().name).write_text("no library")
    assert_warns_once(scratch, [NODE, "-r", "./jitdump-v8.js"], find_addon().name, {})


@pytest.mark.parametrize("flags, env, cause", [
    ([], {"JITDUMPDIR": "absent"}, r"absent/jit-\d+\.dump.*JITDUMPDIR"),
    ([], {"JITDUMP_V8_UNWIND": "dwarf"}, 'JITDUMP_V8_UNWIND is "dwarf"'),
    (["--perf-prof"], {}, "cannot create .*writer")])
def test_a_dump_that_cannot_be_made_warns_once(scratch: Path, flags: List[str],
                                               env: Dict[str, str], cause: str) -> None:
    assert_warns_once(scratch, [NODE, *flags, "-r", str(LOADER)], cause, env)


def test_a_size_limit_warns_once_and_leaves_a_valid_dump(scratch: Path) -> None:
    assert_warns_once(scratch, ["prlimit", "--fsize=100000", NODE, "-r", str(LOADER)],
                      "some code will be missing", {})
    assert checked_dump(scratch).functions


def test_the_addon_exports_only_its_entry_and_needs_no_libjitdump() -> None:
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", find_addon())
    assert re.fullmatch(r"node_register_module_v\d+\n", exported.stdout)
    assert not re.search("libjitdump|san", run("readelf", "--dynamic", find_addon()).stdout)


@pytest.mark.parametrize("setting, reason", [
    ("NODE=./absent", "./absent does not run"), ("NODE_INCLUDE=/", "/ lacks the headers")])
def test_make_says_why_it_skips(setting: str, reason: str) -> None:
    find_addon()
    result = run("make", "-s", f"BUILD={BUILD}", "agent-v8", setting, cwd=ROOT,
                 env={"MAKEFLAGS": ""})
    assert result.stdout.startswith(f"Skipping the V8 agent: {reason}")
