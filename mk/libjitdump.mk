# make libjitdump     the shared and the static library, which need libc alone
# make amalgamation   $(BUILD)/amalgamation/jitdump.c and jitdump.h, to vendor

LIBJITDUMP_SONAME := libjitdump.so.1
LIBJITDUMP_STUBS := libjitdump/stubs/stubs.c
LIBJITDUMP_SOURCES := $(filter-out $(LIBJITDUMP_STUBS), \
	$(sort $(wildcard libjitdump/*.c libjitdump/*/*.c))) \
	$(addprefix cfi/eh_frame/,decoder.c reader.c writer.c)
LIBJITDUMP_OBJECTS := $(call objects,$(LIBJITDUMP_SOURCES))
AMALGAMATION := $(BUILD)/amalgamation/jitdump.c $(BUILD)/amalgamation/jitdump.h
# Both are part of libc from glibc 2.34.
LIBJITDUMP_LIBS := -pthread -Wl,--push-state,--as-needed -ldl -Wl,--pop-state

.PHONY: libjitdump amalgamation

all: libjitdump
libjitdump: $(BUILD)/libjitdump.so $(BUILD)/libjitdump.a
amalgamation: $(AMALGAMATION)

$(LIBJITDUMP_OBJECTS): COMPILE += -fPIC -fno-semantic-interposition

$(BUILD)/$(LIBJITDUMP_SONAME): $(LIBJITDUMP_OBJECTS) libjitdump/libjitdump.map
	$(LINK) $(SANITIZERS) -shared -Wl,-soname,$(LIBJITDUMP_SONAME),-z,defs,-Bsymbolic-functions \
		-Wl,--version-script,libjitdump/libjitdump.map -o $@ $(LIBJITDUMP_OBJECTS) \
		$(LIBJITDUMP_LIBS)

$(BUILD)/libjitdump.so: $(BUILD)/$(LIBJITDUMP_SONAME)
	ln -sf $(<F) $@

$(BUILD)/amalgamation/jitdump.c: scripts/amalgamate $(LIBJITDUMP_SOURCES) $(LIBJITDUMP_STUBS) \
	$(wildcard libjitdump/*.h libjitdump/*/*.h include/*.h base/*.h cfi/eh_frame/*.h)
	@mkdir -p $(@D)
	scripts/amalgamate $(LIBJITDUMP_SOURCES) >$@

$(BUILD)/amalgamation/jitdump.h: include/jitdump.h
	@mkdir -p $(@D)
	cp $< $@

# The archive holds the amalgamation, so that it too has no global symbol but jitdump_*.
$(BUILD)/amalgamation/jitdump.o: $(AMALGAMATION)
	$(COMPILE) $(SANITIZERS) -fPIC -fno-semantic-interposition -c -o $@ $<

$(BUILD)/libjitdump.a: $(BUILD)/amalgamation/jitdump.o
	rm -f $@
	$(AR) rcs $@ $<
