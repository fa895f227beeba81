# make agent-gdb    the agent for Numba, which reads GDB's JIT interface. It needs libc alone.

GDB_AGENT := $(BUILD)/libjitdump-gdb.so
# Objects of its own, without sanitizers: their runtime cannot be loaded into Python.
GDB_OBJECTS := $(patsubst %.c,$(BUILD)/obj/gdb/%.o,$(wildcard agent/gdb/*.c) \
	$(filter libjitdump/% cfi/eh_frame/%,$(AGENT_SOURCES)))

.PHONY: agent-gdb

all: agent-gdb
agent-gdb: $(GDB_AGENT)

$(GDB_OBJECTS): $(BUILD)/obj/gdb/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden -DJITDUMP_API= -c -o $@ $<

$(GDB_AGENT): $(GDB_OBJECTS)
	$(LINK) -shared -Wl,-z,defs,-z,nodelete -o $@ $^ $(LIBJITDUMP_LIBS)
