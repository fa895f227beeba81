# make compare-cfi   derived rules beside the compiler's, at every instruction of libc, libstdc++
#                    and node; or of BINARIES="PATH..."

.PHONY: compare-cfi

test-programs: $(BUILD)/tests/derive/compare

$(BUILD)/tests/derive/compare: $(call objects,tests/derive/compare.c) $(BUILD)/core.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZERS) -o $@ $^ $(CORE_LIBS)

compare-cfi: $(BUILD)/tests/derive/compare
	@BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m derive.binaries $(BINARIES)
