# The jitperf command, and the unit tests of its parts.

CORE_SOURCES := $(filter-out runtimes/preload/% $(ABSENT_SOURCES),\
	$(shell find $(CORE_DIRS) -name '*.c')) $(FALLBACK_SOURCES) \
	agent/common/imports.c agent/common/java_name.c libjitdump/support/descriptor.c
CLI_SOURCES := $(shell find cli -name '*.c')
CORE_LIBS := -ldw -lelf -lcrypto -llzma -lzstd -liberty -lz $(OPTIONAL_LIBS) -pthread -ldl
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out tests/libjitdump/%,\
	$(shell find tests -name '*_test.c')))

all: $(BUILD)/jitperf

$(BUILD)/core.a: $(call objects,$(CORE_SOURCES)) $(BUILD)/absent-libraries
	@rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/jitperf: $(call objects,$(CLI_SOURCES)) $(BUILD)/core.a
	$(LINK) $(SANITIZERS) $(CORE_LINK_FLAGS) -o $@ $^ $(CORE_LIBS)

test-programs: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/core.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZERS) $(CORE_LINK_FLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		-lcmocka $(CORE_LIBS)
