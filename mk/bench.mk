# make bench                           every benchmark in tests/bench
# make bench BENCH="--runs 9 churn"    some of them, more often
# Other fragments add what their benchmarks need as prerequisites of bench-programs.

.PHONY: bench bench-programs

bench-programs: all

bench: bench-programs
	@BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m bench $(BENCH)
