# The program whose steps become an Intel PT recording. MINIJIT_COMPILER comes from examples.mk.

test-programs bench-programs: $(BUILD)/tests/intel_pt/stepper

$(call objects,tests/intel_pt/stepper.c): tests/intel_pt/stepped.mini

$(BUILD)/tests/intel_pt/stepper: $(call objects,tests/intel_pt/stepper.c) $(MINIJIT_COMPILER) \
	$(BUILD)/libjitdump.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZERS) -o $@ $^ -lZydis -pthread -ldl
