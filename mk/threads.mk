# make test-threads    runs the tests of parallel reading under ThreadSanitizer
# Only the folders whose data threads share are built again; the rest comes from the usual build.

THREAD_SOURCES := $(filter-out session/intel_pt/% session/archive/% session/search/%,\
	$(filter base/% os/% perfdata/read/% perfdata/format/record.c session/% report/profile/% \
	report/frames/% report/histogram/% report/script/script.c \
	report/export/firefox/% inject/%,$(CORE_SOURCES)))
THREAD_OBJECTS := $(patsubst %.c,$(BUILD)/obj/threads/%.o,$(THREAD_SOURCES))

.PHONY: test-threads

$(THREAD_OBJECTS): $(BUILD)/obj/threads/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) -O0 -g1 -pipe -fsanitize=thread -MMD -MP -c -o $@ $<

$(BUILD)/jitperf-threads: $(call objects,$(CLI_SOURCES)) $(THREAD_OBJECTS) $(BUILD)/core.a
	$(CC) $(LDFLAGS) -fsanitize=thread -o $@ $^ $(CORE_LIBS)

test-threads: $(BUILD)/jitperf $(BUILD)/jitperf-threads agent-v8
	BUILD=$(abspath $(BUILD)) THREAD_SANITIZER=1 $(PYTHON) -B -m pytest -q tests/session/queue
