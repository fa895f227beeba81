# make compare-cfi   derived rules beside the compiler's, at every instruction of libc, libstdc++
#                    and node; or of BINARIES="PATH..."
# make compare-cfi-aarch64   the same for Debian 12's arm64 builds of the three, which it fetches

.PHONY: compare-cfi compare-cfi-aarch64

test-programs: $(BUILD)/tests/cfi/compare

$(BUILD)/tests/cfi/compare: $(call objects,tests/cfi/compare.c) $(BUILD)/core.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZERS) -o $@ $^ $(CORE_LIBS)

compare-cfi: $(BUILD)/tests/cfi/compare
	@BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m cfi.binaries $(BINARIES)

compare-cfi-aarch64:
	@scripts/unpack-debian bookworm:arm64 $(BUILD)/arm64-libraries libstdc++6 libnode108
	@$(MAKE) --no-print-directory compare-cfi BINARIES="$(addprefix $(BUILD)/arm64-libraries/, \
		lib/aarch64-linux-gnu/libc.so.6 usr/lib/aarch64-linux-gnu/libstdc++.so.6 \
		usr/lib/aarch64-linux-gnu/libnode.so.108)"
