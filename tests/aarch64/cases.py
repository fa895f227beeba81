"""What is recorded in the guest, and what each recording must show."""

import re
from dataclasses import dataclass, replace
from typing import List, Sequence

from support.script import Sample

CHAIN = ("hot_leaf", "level2", "level1", "main")
FOREVER = 2 * 10**9


@dataclass(frozen=True)
class Program:
    command: str  # takes a count
    count: int  # for about 0.4 s in the guest
    pattern: str  # its group is the function's name in a symbol of the workload's
    chain: Sequence[str] = CHAIN
    is_for_perf: bool = True  # perf must show the chain too, after inject
    attach_options: str = ""
    is_compiled: bool = True  # the whole chain is, so perf can name all of it

    def names(self, sample: Sample) -> List[str]:
        """The workload's functions in the stack."""
        matches = (re.search(self.pattern, symbol) for symbol in sample.symbols)
        return [match[1] for match in matches if match]

    def is_hot(self, sample: Sample) -> bool:
        return self.names(sample)[:1] == [self.chain[0]]

    def shows_chain(self, sample: Sample) -> bool:
        return self.names(sample) == list(self.chain)


MINIJIT = Program("/opt/minijit /opt/chain.mini", 400, r"^(hot_leaf|call_back|level\d|main)$",
                  ("hot_leaf", "call_back", "level2", "level1", "main"))
JAVA_OPTIONS = ("-XX:-PreserveFramePointer -XX:CompileCommand=quiet "
                "-XX:CompileCommand=dontinline,Chain::* -cp /opt")
JAVA = Program(f"java {JAVA_OPTIONS} Chain", 6000, r"Chain.*\b(hot_leaf|level\d|main)\b")
# No call is inlined, so that each function of a chain has a frame to unwind.
PROGRAMS = {
    "minijit": replace(MINIJIT, command="/opt/minijit-unsigned /opt/chain.mini"),
    # The libunwind in Debian 12's perf cannot read the CFI of code that signs return addresses.
    "signed": replace(MINIJIT, is_for_perf=False),
    "node": Program("node --no-turbo-inlining /opt/chain.js", 2000,
                    r"^\w+:\S*?(hot_leaf|level\d|main) \S*chain", attach_options="--inspector"),
    "java": replace(JAVA, is_compiled=False),
    "xcomp": replace(JAVA, command=f"java {JAVA_OPTIONS} -Xcomp "
                                   "-XX:CompileCommand=compileonly,Chain::* Chain"),
    "python": Program("python3 /opt/chain.py", 50, r"^py::(hot_leaf|level\d|main)\b",
                      is_for_perf=False),
}

# Each serves requests that sleep, read a socket, wait for a lock and compute.
WAITERS = {"c": "/opt/waiting request", "node": "node /opt/waiting.js",
           "java": "java -cp /opt Waiting", "python": "python3 /opt/waiting.py"}
ROUNDS = 15
PERF_FIELDS = "comm,pid,tid,time,event,ip,sym,dso"


def launched(program: Program) -> str:
    """The set-up has to reach a grandchild that has no environment."""
    script = ("jitperf record -z0 -- "
              f"env -i /bin/sh -c '{program.command} {program.count}; exit'\n")
    if program.is_for_perf:
        script += ("jitperf annotate --stdio hot_leaf >annotate.txt\n"
                   "jitperf inject --jit -i perf.data -o injected.data\n"
                   f"perf script -i injected.data -F {PERF_FIELDS} --no-inline >perf.txt\n"
                   "rm -rf injected.data injected.data.dsos\n")
    return script


def attached(program: Program) -> str:
    """Attaches once the program has run for a second."""
    return (f"{program.command} {FOREVER} &\ntrap 'kill $!' EXIT\n"
            "until [ $(cut -d ' ' -f 14 /proc/$!/stat) -ge 100 ]; do sleep 0.2; done\n"
            f"jitperf record -p $! {program.attach_options} --duration 0.4\n")


SCRIPTS = {
    **{name: launched(program) for name, program in PROGRAMS.items()},
    **{f"{name}-attached": attached(PROGRAMS[name]) for name in ("node", "java", "python")},
    **{f"{name}-waits": f"jitperf record --off-cpu -- {command} {ROUNDS} >output.txt\n"
       for name, command in WAITERS.items()},
    "c-kinds": "sleep 2 | jitperf record --off-cpu -- /opt/waiting kinds\n",
    "c-stacks": "jitperf record -- /opt/stacks 60\n",
    "python-seccomp": "jitperf record -- python3 /opt/filtered.py >output.txt\n",
}


def is_possible(name: str, pages: str) -> bool:
    """The kernel with pages of 64 KB is small. It lacks the scheduler's statistics, which the
    programs that measure their waits print."""
    return pages != "64k" or not name.endswith("-waits")
