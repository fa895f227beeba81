"""The analysis against an independent truth. `make compare-cfi` takes all of node."""

import sys
from pathlib import Path

import pytest

from cfi.binaries import AARCH64_NAMES, NAMES, Tally, compare, find, find_aarch64
from support.tools import ROOT, run


def check(tally: Tally) -> None:
    assert tally.total > 100_000
    assert tally.meets_targets, str(tally)


@pytest.mark.parametrize("name", NAMES)
def test_derived_rules_agree_with_the_compilers(name: str) -> None:
    path = find(name)
    if not path:
        pytest.skip("Node is not installed")
    check(compare(path, stride=13 if name == "node" else 1)["compiled"])


@pytest.mark.parametrize("name", AARCH64_NAMES)
def test_derived_rules_agree_with_the_aarch64_compilers(name: str) -> None:
    path = find_aarch64(name)
    assert path
    check(compare(path)["compiled"])


def test_every_rule_of_the_aarch64_idioms_is_right(scratch: Path) -> None:
    source = Path(__file__).with_name("aarch64_idioms.s")
    run("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", "-o", "idioms.so", source, cwd=scratch)
    tally = compare(scratch / "idioms.so")["compiled"]
    assert tally.functions == source.read_text().count("\nfunction ")
    assert (tally.declined, tally.wrong) == (1, 0), "only the literal has no rule"


def test_a_file_is_compared_even_if_it_has_the_name_of_the_hosts(scratch: Path) -> None:
    (scratch / "empty.s").write_text("ret\n")
    run("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", "-o", "libc.so.6", "empty.s", cwd=scratch)
    result = run(sys.executable, "-B", "-m", "cfi.binaries", "libc.so.6", cwd=scratch, status=1,
                 env={"PYTHONPATH": str(ROOT / "tests")})
    assert result.stderr.startswith("libc.so.6: no function has an FDE")
