"""Uses of Node, Deno, Bun and the JVM that a careless set-up breaks. Each is the command itself,
and is also started two levels down by a name that no script holds."""

from dataclasses import replace
from pathlib import Path

import pytest

from runtimes.harmless.compare import Compare, Comparison, Program, two_levels_down
from runtimes.harmless.programs import (AS_NOBODY, JAVA, SPIN_JAR, needs_root, node, program,
                                        runtime, script)
from runtimes.harmless.sandbox import Sandbox
from support.tools import run

SPAWN = """
const spawn = (args, options) => console.log('status', require('child_process').spawnSync(
    process.execPath, args, {stdio: 'inherit', ...options}).status);
const spin = require('path').resolve('src/spin.cjs');
"""


@pytest.fixture(name="compare", params=["command", "two-levels-down"])
def fixture_compare(request: pytest.FixtureRequest, scratch: Path) -> Compare:
    return lambda given: Comparison(
        given if request.param == "command" else two_levels_down(given), scratch)


def node_text(text: str, prints: str, version: str = "node") -> Program:
    return program(runtime(version), "main.cjs", prints=prints, files={"main.cjs": SPAWN + text})


def test_node_options_that_are_parsed_and_written_again(compare: Compare) -> None:
    """Next.js does this, and turns `-r x` into `--r=x`, which Node refuses."""
    compare(node_text(r"""
        const options = (process.env.NODE_OPTIONS || '').replace(/(^| )-(\w) /g, '$1--$2=');
        spawn([spin, 'in_child'], {env: {...process.env, NODE_OPTIONS: options}});
        """, "in_child ran")).assert_named("in_child")


def test_jitperf_inside_a_project_of_es_modules(compare: Compare) -> None:
    compare(program(*node(), prints="in_node ran", files={"package.json": '{"type": "module"}'})
            ).assert_named("in_node")


@pytest.mark.parametrize("version", ["node", "node26"])
def test_a_child_with_restricted_permissions(compare: Compare, version: str) -> None:
    compare(node_text("""
        const flag = ['--', '--experimental-'].map(start => start + 'permis' + 'sion').find(
            name => process.allowedNodeEnvironmentFlags.has(name));
        spawn([...flag ? [flag, '--allow-fs-read=*'] : [], '--no-warnings', spin, 'in_child']);
        """, "in_child ran", version)).assert_named_or_explained(in_child="node")


@pytest.mark.parametrize("version", ["node", "node26"])
def test_code_caches(compare: Compare, version: str) -> None:
    """One that was made alone is accepted under `record`, and the reverse."""
    text = """
        const {Script} = require('vm'), fs = require('fs'), source = '(() => 42)()';
        const cachedData = process.argv[2] ? Buffer.from(process.argv[2], 'hex')
                                           : fs.readFileSync('cache');
        console.log('rejected:', new Script(source, {cachedData}).cachedDataRejected);
        fs.writeFileSync('cache', new Script(source, {filename: 'new'}).createCachedData());
        require(spin)('in_node');"""
    path = runtime(version)
    made = run(path, "-p", "new vm.Script('(() => 42)()').createCachedData().toString('hex')",
               env={"NODE_OPTIONS": ""}).stdout.strip()
    compare(replace(node_text(text, "(?s)rejected: false.*rejected: false"), varying="cache",
                    command=[path, "main.cjs", made],
                    afterwards=lambda sandbox: sandbox.run(path, "main.cjs").stdout)
            ).assert_named("in_node")


@pytest.mark.parametrize("version", ["node", "node26"])
def test_a_snapshot_runs_later(compare: Compare, version: str) -> None:
    start = [runtime(version), "--snapshot-blob", "app.blob"]
    text = "require('v8').startupSnapshot.setDeserializeMainFunction(() => console.log('woke'))"
    compare(program(*start, "--build-snapshot", "app.js", prints="woke", files={"app.js": text},
                    varying="blob", afterwards=lambda sandbox: str(sandbox.run(*start)))
            ).assert_same(may_warn=True)


@needs_root
@pytest.mark.parametrize("version", ["node", "node26"])
def test_a_child_in_a_folder_that_it_cannot_write(compare: Compare, version: str) -> None:
    if run(*AS_NOBODY, runtime(version), "-v", status=None).returncode:
        pytest.skip("other users cannot run this Node")
    compare(replace(node_text("spawn([spin, 'in_child'], {cwd: '/'})", "in_child ran", version),
                    prefix=AS_NOBODY)).assert_named("in_child")


@pytest.mark.parametrize("version", ["node", "node18", "node26"])
def test_workers(compare: Compare, version: str) -> None:
    compare(program(runtime(version), "src/workers.cjs", prints="own_options ran")
            ).assert_named("plain", "own_env", "own_options")


@pytest.mark.parametrize("name, options", [("deno", []), ("deno", ["-A"]), ("bun", [])])
def test_other_javascript_runtimes(compare: Compare, name: str, options: list[str]) -> None:
    """Deno obeys NODE_OPTIONS, and would ask for the permissions that a loader needs."""
    compare(program(runtime(name), "run", *options, "app.js", prints="app ran",
                    files={"app.js": "console.log('app ran')"}, ignored=r"home/\.cache/deno/.",
                    env={"DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"})
            ).assert_same()


@pytest.mark.parametrize("version, options", [
    ("java", ["-XX:ArchiveClassesAtExit=app.jsa"]),
    ("jdk25", ["-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=app.jsa"])])
def test_a_class_data_archive_is_written(compare: Compare, version: str,
                                         options: list[str]) -> None:
    def use_archive(sandbox: Sandbox) -> str:
        return str(sandbox.run(runtime(version), "-Xshare:on", "-XX:SharedArchiveFile=app.jsa",
                               *SPIN_JAR))

    compare(program(runtime(version), *options, *SPIN_JAR, prints="returncode=0", varying="jsa",
                    afterwards=use_archive)).assert_named_or_explained(in_java="java")


def test_a_script_reads_the_version_of_java(compare: Compare) -> None:
    compare(script("java -version 2>&1 | head -1 | grep version || exit", " ".join(JAVA),
                   prints="in_java ran")).assert_named("in_java")


def test_a_jit_that_closes_every_descriptor(compare: Compare) -> None:
    compare(program("bin/closes-all", prints="own.txt has 12 bytes", varying="jit-")
            ).assert_same()
