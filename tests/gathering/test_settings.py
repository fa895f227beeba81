"""What the recorder adds to a command's environment."""

import os
import shutil
from pathlib import Path
from typing import Dict

import pytest

from gathering.recorder import Recorder, install_agents, need, script
from support.tools import BUILD, Argument

ALL_FLAGS = "--perf-prof --perf-prof-unwinding-info --interpreted-frames-native-stack"


def added(recorder: Recorder, *words: Argument, **own: str) -> Dict[str, str]:
    """The environment of a command that also has these words."""
    result = recorder.record("--", "sh", "-c", "env -0", *words, env=own)
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0")[:-1])


def test_it_says_all_that_it_sets(recorder: Recorder) -> None:
    plain = recorder.record("--no-runtime-setup", "env")
    result = recorder.record("env")
    before, after = (set(run.stdout.splitlines()) for run in (plain, result))
    assert "set for the runtimes" not in plain.stderr and "JITDUMPDIR" not in plain.stdout
    assert {"PYTHON_PERF_JIT_SUPPORT=1", "DOTNET_PerfMapEnabled=1", "ENABLE_JITPROFILING=1",
            "DOTNET_PerfMapStubGranularity=2"} <= after
    assert before <= after
    for name, value in (entry.split("=", 1) for entry in after - before):
        assert value in result.stderr and (name in result.stderr or name.startswith("ERL_OTP"))
    assert not recorder.folder.exists()


def test_the_users_settings_stay(recorder: Recorder) -> None:
    need("node"), need("java")
    own = {"JITDUMPDIR": "/mine", "DOTNET_PerfMapEnabled": "3", "ENABLE_JITPROFILING": "0",
           "COMPlus_PerfMapStubGranularity": "0", "PYTHONPERFSUPPORT": "1",
           "ERL_FLAGS": "+JPperf map"}
    found = added(recorder, NODE_OPTIONS='--title "a b"', JAVA_TOOL_OPTIONS="-Da='b c'", **own)
    assert own.items() <= found.items()
    assert not {"DOTNET_PerfMapStubGranularity", "PYTHON_PERF_JIT_SUPPORT",
                "ERL_OTP27_FLAGS"} & found.keys()
    assert found["NODE_OPTIONS"].endswith('/jitdump-v8.js --title "a b"')
    assert found["JAVA_TOOL_OPTIONS"].endswith("/libjitdump-jvmti.so -Da='b c'")


def test_a_dump_that_the_user_turned_on_gets_no_rival(recorder: Recorder) -> None:
    found = added(recorder, "--perf-prof", f"-agentpath:{BUILD}/libjitdump-jvmti.so=notiers",
                  "-X", "perf")
    assert not {"NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "PYTHON_PERF_JIT_SUPPORT"} & found.keys()


@pytest.mark.parametrize("answer, expected", [
    (f"9999 {ALL_FLAGS}", ALL_FLAGS), ("64 --perf-prof", "--perf-prof"), ("57", "-r ")])
def test_a_node_without_an_addon_gets_the_flags_that_it_allows(
        recorder: Recorder, answer: str, expected: str) -> None:
    node = script(recorder.top / "other/bin/node", f"echo {answer}")
    launcher = script(recorder.top / "launch", f'echo "$NODE_OPTIONS" # {node}')
    options = recorder.record(launcher).stdout.strip()
    assert options == expected or (expected == "-r " and options.startswith(expected))


@pytest.mark.parametrize("start", ['export PATH="/none:{}:$PATH"', "npm test"])
def test_the_node_is_sought_as_the_command_would(recorder: Recorder, start: str) -> None:
    node = script(recorder.top / "other/bin/node", "echo 9999 --perf-prof")
    (recorder.work / "package.json").write_text(f'{{"scripts": {{"test": "{node} a.js"}}}}')
    result = recorder.record("sh", "-c", f"echo $NODE_OPTIONS # {start.format(node.parent)}",
                             is_tidy=False)
    assert result.stdout == "--perf-prof\n"


def test_a_jvm_for_another_machine_gets_no_agent(recorder: Recorder) -> None:
    java = recorder.top / "jdk/bin/java"
    java.parent.mkdir(parents=True)
    header = bytearray(Path(need("true")).read_bytes())
    header[18] ^= 1
    java.write_bytes(header)
    java.chmod(0o755)
    options = added(recorder, JAVA_HOME=str(java.parents[1]))["JAVA_TOOL_OPTIONS"]
    assert "agentpath" not in options and "DumpPerfMapAtExit" in options
    assert options.startswith("-XX:+IgnoreUnrecognizedVMOptions")


@pytest.mark.parametrize("emulator, has_jit", [("%s/jit-%d.dump", True), ("interprets", False)])
def test_only_an_erlang_with_a_jit_is_asked(recorder: Recorder, emulator: str,
                                            has_jit: bool) -> None:
    root = recorder.top / "otp [1]"
    script(root / "bin/erl", "")
    script(root / "erts-15/bin/beam.smp", emulator)
    found = added(recorder, PATH=f"{root}/bin:{os.environ['PATH']}")
    assert found.get("ERL_OTP27_FLAGS") == ("+JPperf true" if has_jit else None)
    assert not {"ERL_FLAGS", "ERL_OTP23_FLAGS"} & found.keys()


def test_agents_are_found_when_installed(recorder: Recorder) -> None:
    need("java")
    prefix = recorder.top / "prefix"
    link = recorder.top / "link"
    link.symlink_to(install_agents(prefix, ["libjitdump-jvmti.so"], "bin/jitperf"))
    recorder.program = link
    assert added(recorder)["JAVA_TOOL_OPTIONS"].endswith("/libjitdump-jvmti.so")
    elsewhere = shutil.move(prefix / "lib", recorder.top / "elsewhere")
    assert "agentpath" not in added(recorder)["JAVA_TOOL_OPTIONS"]
    found = added(recorder, JITPERF_AGENTDIR=f"{elsewhere}/jitperf")
    assert "agentpath" in found["JAVA_TOOL_OPTIONS"]
