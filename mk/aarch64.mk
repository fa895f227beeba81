# make cross-aarch64   jitperf, the library, the agents and the example for AArch64, in AARCH64_BUILD
#   GOALS          only these goals of the cross build
#   AARCH64_DIR    where Debian's arm64 packages and kernels are, or get unpacked

AARCH64_DIR ?= build/aarch64
AARCH64_BUILD ?= build/aarch64/build
AARCH64_ROOT := $(abspath $(AARCH64_DIR))/root
# The compiler looks in the root only after its own copy of the C library.
AARCH64_CC := aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT) -mbranch-protection=standard

.PHONY: cross-aarch64

cross-aarch64:
	@tests/aarch64/fetch "$(AARCH64_DIR)"
	@$(MAKE) --no-print-directory BUILD=$(AARCH64_BUILD) CC='$(AARCH64_CC)' \
		AR=aarch64-linux-gnu-ar JDK=$(AARCH64_ROOT)/usr/lib/jvm/default-java $(GOALS)
