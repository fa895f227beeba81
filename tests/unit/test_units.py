"""Runs each cmocka test of tests/unit as a test of its own."""

import re
from pathlib import Path

import pytest

from support.tools import BUILD, run

HERE = Path(__file__).parent
CASES = [
    (str(source.relative_to(HERE).with_suffix("")), name)
    for source in sorted(HERE.rglob("*_test.c"))
    for name in re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", source.read_text())
]


@pytest.mark.parametrize("program, name", CASES)
def test_unit(program: str, name: str, scratch: Path) -> None:
    result = run(BUILD / "tests/unit" / program, name, cwd=scratch)
    assert f"[       OK ] {name}" in result.stdout
