"""Compares derived rules with the compiler's CFI, at every instruction of some binaries."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Dict, Optional

from support.tools import BUILD, run

NAMES = ("libc.so.6", "libstdc++.so.6", "node")
# The cross compiler's libraries, or the host's own on AArch64.
AARCH64_NAMES = ("libc.so.6", "libstdc++.so.6")
RIGHT_TARGET, WRONG_LIMIT = 0.97, 0.001


@dataclass
class Tally:
    functions: int
    right: int
    declined: int
    wrong: int

    @property
    def total(self) -> int:
        return self.right + self.declined + self.wrong

    @property
    def meets_targets(self) -> bool:
        return self.right >= RIGHT_TARGET * self.total and self.wrong < WRONG_LIMIT * self.total

    def __str__(self) -> str:
        shares = (count / self.total for count in (self.right, self.declined, self.wrong))
        return f"{self.functions:10}{self.total:14}" + "".join(f"{each:10.3%}" for each in shares)


def find(name: str) -> Optional[Path]:
    """Some builds of node keep all its code in a library."""
    if name != "node":
        return Path(run("gcc", f"-print-file-name={name}").stdout.strip())
    program = shutil.which(name)
    if not program:
        return None
    libraries = [word for word in run("ldd", program, status=None).stdout.split()
                 if "/libnode.so" in word]
    return Path(libraries[0] if libraries else program)


def find_aarch64(name: str) -> Optional[Path]:
    if not shutil.which("aarch64-linux-gnu-g++"):
        return None
    return Path(run("aarch64-linux-gnu-g++", f"-print-file-name={name}").stdout.strip())


def compare(path: Path, stride: int = 1) -> Dict[str, Tally]:
    """The tallies of "compiled" functions, and of those that are evidently "assembly"."""
    lines = run(BUILD / "tests/cfi/compare", "-n", stride, path).stdout.splitlines()
    return {kind: Tally(*map(int, counts)) for kind, *counts in map(str.split, lines)}


def main() -> int:
    print(f"{'':26}{'functions':>10}{'instructions':>14}{'right':>10}{'declined':>10}{'wrong':>10}")
    missed = False
    binaries = {name: find(name) if name in NAMES and not Path(name).is_file() else Path(name)
                for name in sys.argv[1:] or NAMES}
    if not sys.argv[1:]:
        binaries.update({f"arm64 {name}": find_aarch64(name) for name in AARCH64_NAMES})
    for name, path in binaries.items():
        if not path:
            print(f"{name:26}not installed")
            continue
        tallies = compare(path)
        if not tallies["compiled"].total:
            sys.exit(f"{path}: no function has an FDE in .eh_frame, so there is nothing to compare")
        print(f"{Path(name).name:26}{tallies['compiled']}")
        if tallies["assembly"].total:
            print(f"{'  its assembly':26}{tallies['assembly']}")
        missed |= not tallies["compiled"].meets_targets
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
