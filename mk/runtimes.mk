# Stacks and lines in real runtimes; see docs/runtimes.md.
#   RUNTIMES_DIR   where the runtimes are, or get installed
#   ONLY           cases, or beginnings of their names: ONLY="lli python313"
#   KEEP           a folder that keeps the recordings; those already there are only judged again

RUNTIMES_DIR ?= build/runtimes

.PHONY: test-runtimes

test-runtimes: $(BUILD)/jitperf
	@BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m runtimes \
		--runtimes "$(RUNTIMES_DIR)" $(if $(KEEP),--keep "$(KEEP)") $(ONLY)
