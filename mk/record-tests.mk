# What the recorder's tests sample. It has no sanitizers, which would move its frames.

test-programs: $(BUILD)/tests/stacks

$(BUILD)/tests/stacks: tests/record/stacks.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g -fno-omit-frame-pointer -o $@ $< -pthread
