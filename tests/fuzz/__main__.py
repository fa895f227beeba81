"""fuzz SECONDS [TARGET...] runs the targets in turn. Their corpora are kept for the next run."""

import resource
import sys

from fuzz import running, seeds
from support.tools import BUILD


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target: str, seconds: str) -> bool:
    folder = BUILD / "fuzz/runs" / target
    seeds.write_examples(target, folder / "corpus")
    before = processor_time()
    status = running.fuzz(target, folder, f"-max_total_time={seconds}")
    lines = (folder / "log").read_text(errors="replace").splitlines()
    if status:
        print(*lines[-60:], f"{target}: failed; see {folder}", sep="\n", flush=True)
    else:
        done = next(line for line in lines if line.startswith("Done "))
        print(f"{target}: {done}, {processor_time() - before:.0f} of them computing", flush=True)
    return not status


def main(seconds: str, *targets: str) -> None:
    if not seconds.isdigit() or not int(seconds) or set(targets) - set(seeds.TARGETS):
        sys.exit(f"usage: make fuzz FUZZ_SECONDS=N FUZZ='{' '.join(seeds.TARGETS)}'")
    sys.exit(not all([fuzz(target, seconds) for target in targets or seeds.TARGETS]))


main(*sys.argv[1:])
