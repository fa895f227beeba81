# make fuzz                                        every libFuzzer target in tests/fuzz, in turn
# make fuzz FUZZ="cfi jitdump" FUZZ_SECONDS=3600   some of them, each for an hour
# Corpora, logs and failing inputs stay in $(BUILD)/fuzz/runs; `$(BUILD)/fuzz/NAME FILE` replays one.

FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_CFLAGS ?= -O1 -gline-tables-only
FUZZ_SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_PROGRAMS := $(addprefix $(BUILD)/fuzz/,$(FUZZ_NAMES))
FUZZ_WRAPPED := open64 openat64 readlink calloc mmap64 munmap

fuzz_objects = $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(1))

.PHONY: fuzz fuzz-programs

fuzz-programs: $(FUZZ_PROGRAMS) $(BUILD)/examples/minijit

# The short runs in `make test SANITIZE=1` gain little from coverage, so they reuse the objects of
# that build. They must repeat exactly, but the measured depth of the stack varies with its address.
ifdef SANITIZE
FUZZ_SANITIZERS += -fno-sanitize-coverage=stack-depth
test-programs: fuzz-programs
fuzzed_objects = $(call objects,$(1))
else
fuzzed_objects = $(call fuzz_objects,$(1))
endif

fuzz: fuzz-programs
	@BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B -m fuzz $(FUZZ_SECONDS) $(FUZZ)

$(BUILD)/obj/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(CPPFLAGS) $(FUZZ_CFLAGS) $(FUZZ_SANITIZERS) -MMD -MP -c -o $@ $<

# CORE_SOURCES comes from a fragment that is read after this one.
.SECONDEXPANSION:
$(BUILD)/fuzz/core.a: $$(call fuzzed_objects,$$(CORE_SOURCES)) \
	$$(call fuzz_objects,tests/fuzz/dumps.c tests/fuzz/functions.c agent/gdb/elf_symbols.c \
	$$(addprefix agent/v8/engine/,positions.c safepoints.c script_files.c) \
	agent/v8/vm_events/exit_note.c agent/jvmti/options.c agent/jvmti/hotspot/vmstructs.c \
	$$(addprefix libjitdump/,support/buffer.c support/fault.c unwind/eh_frame.c))
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $^

$(FUZZ_PROGRAMS): $(BUILD)/fuzz/%: $(call fuzz_objects,tests/fuzz/%_fuzzer.c tests/fuzz/harness.c) \
	$(BUILD)/fuzz/core.a
	$(FUZZ_CC) $(LDFLAGS) $(FUZZ_SANITIZERS) -fsanitize=fuzzer $(FUZZ_WRAPPED:%=-Wl,--wrap=%) \
		-o $@ $^ $(CORE_LIBS)
