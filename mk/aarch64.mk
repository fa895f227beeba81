# make test-aarch64    records programs in an emulated arm64 machine; see docs/internals/aarch64.md
#   AARCH64_DIR    where Debian's arm64 packages and kernels are, or get unpacked
#   ONLY           beginnings of the rows' or cases' names: ONLY="4k/node views"
#   KEEP           a folder that keeps the recordings; those already there are only judged again
# make cross-aarch64   jitperf, the library, the agents and the example for AArch64, in AARCH64_BUILD
#   GOALS          other goals of the cross build

AARCH64_DIR ?= build/aarch64
AARCH64_BUILD ?= build/aarch64/build
AARCH64_ROOT := $(abspath $(AARCH64_DIR))/root
AARCH64_CC := aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT) -mbranch-protection=standard

.PHONY: cross-aarch64 test-aarch64 guest-programs

cross-aarch64:
	@tests/aarch64/fetch "$(AARCH64_DIR)"
	@$(MAKE) --no-print-directory BUILD=$(AARCH64_BUILD) CC='$(AARCH64_CC)' \
		AR=aarch64-linux-gnu-ar JDK=$(AARCH64_ROOT)/usr/lib/jvm/default-java $(GOALS)

test-aarch64: GOALS := guest-programs
test-aarch64: all cross-aarch64
	@BUILD=$(abspath $(BUILD)) AARCH64_BUILD=$(abspath $(AARCH64_BUILD)) PYTHONPATH=tests \
		AARCH64_DIR="$(AARCH64_DIR)" $(PYTHON) -B -m aarch64 $(if $(KEEP),--keep "$(KEEP)") $(ONLY)

# The cross build makes these.
guest-programs: all $(addprefix $(BUILD)/,tests/waiting tests/stacks examples/minijit-unsigned)

$(BUILD)/examples/minijit-unsigned: $(wildcard examples/*.c) $(BUILD)/libjitdump.a
	$(CC) $(LANGUAGE) -O0 -mbranch-protection=none -o $@ $^ -pthread -ldl
