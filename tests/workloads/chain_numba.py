"""Known chain: main -> level1 -> level2 -> hot_leaf. The first two are interpreted. Numba inlines
whatever it can, so hot_leaf is called through a pointer."""

import sys
from typing import Any

from numba import cfunc, njit  # type: ignore


@cfunc("int64(int64)")  # type: ignore
def hot_leaf(n: int) -> int:
    x = 1
    for _ in range(n):
        x = (x * 1103515245 + 12345) & 0xffffffff
        x ^= x >> 7
    return x


@njit  # type: ignore
def level2(leaf: Any, n: int) -> Any:
    return leaf(n) + 1


def level1(n: int) -> Any:
    return level2(hot_leaf, n) + 1


def main(count: int) -> int:
    total = 0
    for _ in range(count):
        total ^= level1(10_000_000)
    return total


print(main(int(sys.argv[1]) if len(sys.argv) > 1 else 60))
