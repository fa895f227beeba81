"""libjitdump writing a function, beside a bare writev of the same bytes"""

from bench.harness import Bench
from support.tools import BUILD, run


def benchmark(bench: Bench) -> None:
    for line in run(BUILD / "tests/write_bench", bench.folder).stdout.splitlines():
        print(f"  {line}")
