# What both agents are built from, besides their own folders. All of it needs libc alone.

FRAME_ANALYSIS_SOURCES := base/arch.c cfi/decoders.c cfi/hinted.c agent/common/frame_rule.c \
	$(addprefix cfi/analysis/,convention.c flow.c rule.c state.c) \
	$(wildcard cfi/x86/*.c cfi/aarch64/*.c)
AGENT_SOURCES := $(sort $(wildcard agent/common/*.c libjitdump/*.c) \
	$(filter-out libjitdump/stubs/%,$(wildcard libjitdump/*/*.c)) \
	$(addprefix cfi/eh_frame/,decoder.c reader.c writer.c) $(FRAME_ANALYSIS_SOURCES))

# The agents' hints for the frame analysis need no runtime, and are also tested alone.
JVM_FRAMES_TESTS := $(addprefix $(BUILD)/tests/agent/jvmti/,frames_test aarch64_test)
V8_FRAMES_TESTS := $(addprefix $(BUILD)/tests/agent/v8/,frames_test aarch64_test)
FRAMES_TESTS := $(JVM_FRAMES_TESTS) $(V8_FRAMES_TESTS)

$(JVM_FRAMES_TESTS): $(call objects,agent/jvmti/describe/frames.c \
	$(wildcard agent/jvmti/machine/*.c))
$(V8_FRAMES_TESTS): $(call objects,agent/v8/describe/frames.c agent/v8/engine/machine.c)
$(FRAMES_TESTS): $(call objects,tests/agent/rules.c $(FRAME_ANALYSIS_SOURCES)) $(BUILD)/libjitdump.a
$(FRAMES_TESTS): CORE_LIBS += $(LIBJITDUMP_LIBS) \
	-Wl,--wrap=describe_frame_rule,--wrap=calloc,--wrap=realloc,--wrap=malloc

$(BUILD)/tests/agent/v8/listener_test: $(call objects,agent/v8/engine/heap.c \
	agent/v8/vm_events/deoptimisations.c)
$(BUILD)/tests/agent/v8/positions_test: $(call objects,agent/v8/engine/positions.c)
$(BUILD)/tests/agent/jvmti/gc_counters_test: $(call objects,agent/jvmti/events/gc_counters.c)
