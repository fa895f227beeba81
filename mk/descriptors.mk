# The runtimes' descriptors, and the library that `record` preloads to run their set-up.

DESCRIPTORS := $(sort $(wildcard runtimes/*.c))
SETUP_STEM := $(BUILD)/libjitperf-setup
SETUP_LIBRARY := $(SETUP_STEM).so
SETUP_OBJECTS := $(patsubst %.c,$(BUILD)/obj/setup/%.o,$(DESCRIPTORS) \
	$(wildcard runtimes/setup/*.c runtimes/deno/*.c runtimes/preload/*.c) agent/common/imports.c \
	libjitdump/support/descriptor.c)

DESCRIPTOR_DEFINES := -DRUNTIMES='$(patsubst runtimes/%.c,RUNTIME(%),$(DESCRIPTORS))' \
	-DSETUP_LIBRARY_PATH='"$(SETUP_LIBRARY)"'
both_objects = $(call objects,$(1)) $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(1))
LISTING_OBJECTS := $(call both_objects,runtimes/descriptor/registry.c) \
	$(BUILD)/obj/setup/runtimes/preload/hooks.o
EMBEDDING_OBJECTS := $(call both_objects,record/dumps/agents.c)

$(LISTING_OBJECTS): $(DESCRIPTORS)
$(EMBEDDING_OBJECTS): $(SETUP_LIBRARY)
$(LISTING_OBJECTS) $(EMBEDDING_OBJECTS): private LANGUAGE += $(DESCRIPTOR_DEFINES)
lint/runtimes/% lint/record/dumps/%: LANGUAGE += $(DESCRIPTOR_DEFINES)

# Objects of its own, without sanitizers. Its dlsym() needs a tail call, whatever CFLAGS say, and
# _FORTIFY_SOURCE would rename the functions that it replaces.
$(SETUP_OBJECTS): $(BUILD)/obj/setup/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -O2 -foptimize-sibling-calls -U_FORTIFY_SOURCE -fPIC -fvisibility=hidden \
		-ffunction-sections -fdata-sections -fno-delete-null-pointer-checks -c -o $@ $<

# Only the descriptors' set-up is kept. It is linked against no C library, so it asks for no symbol
# version that an older one lacks; the first link only checks that nothing is missing.
$(SETUP_LIBRARY): $(SETUP_OBJECTS)
	$(CC) -shared -Wl,--gc-sections,-z,defs -o $@ $^
	$(CC) -shared -nostdlib -Wl,--gc-sections,--strip-debug,-z,relro,-z,lazy -o $@ $^ -lgcc

# The loader replaces $PLATFORM in LD_PRELOAD with one of these; see runtimes/setup/launch.c.
HOST_MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ifeq ($(HOST_MACHINE),x86_64)
SETUP_LINKS := $(foreach name,x86_64 haswell xeon_phi,$(SETUP_STEM)-$(name).so)
SETUP_STUBS := $(SETUP_STEM)-i686.so
else
SETUP_LINKS := $(SETUP_STEM)-$(HOST_MACHINE).so
endif

$(SETUP_LINKS): | $(SETUP_LIBRARY)
	ln -sf $(notdir $(SETUP_LIBRARY)) $@

$(SETUP_STEM)-i686.so:
	@mkdir -p $(@D)
	$(CC) -m32 -shared -nostdlib -Wl,-z,noexecstack -xc -o $@ /dev/null

$(BUILD)/jitperf: | $(SETUP_LINKS) $(SETUP_STUBS)
