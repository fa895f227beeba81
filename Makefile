# make            jitperf, libjitdump, the agents and the example JIT, in build/
# make deps GOAL  install the Debian or Ubuntu packages that GOAL needs, then make it;
#                 `make deps` alone installs what building needs, and FOR="lint test" adds more
# make demo       profile the example JIT, print its call tree and draw its flame graph
# make install    under PREFIX; also uninstall, man, dist and deb; see docs/reference/install.md
# make libjitdump, make install-libjitdump    the library alone
# make amalgamation     the library as one C or C++ file, to vendor
#
# make test       every test; TESTS="-k name" picks some, SANITIZE=1 adds ASan and UBSan
# make test-threads     parallel reading under ThreadSanitizer
# make test-runtimes    stacks and lines in Node, CPython, Julia and others; see mk/runtimes.mk
# make test-aarch64     real programs in an emulated arm64 machine; see mk/aarch64.mk
# make test-readers     inject's output in other releases of perf, and in hotspot
# make compare-cfi      derived unwinding rules beside the compiler's
# make compare-builds   the output of every view beside another build's; see mk/compare.mk
# make lint       formatters and static checks; make format rewrites the sources
# make fuzz       every libFuzzer target for ten minutes; see mk/fuzz.mk
# make bench      speed beside perf, as ratios; see docs/internals/performance.md

VERSION := 0.1.0

ifdef SANITIZE
BUILD ?= build/sanitize
# Instrumented code takes three times as long to compile at -O2. Reports need only the lines.
CFLAGS ?= -Og -g1
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# The tests start jitperf thousands of times, and these halve the time that it takes to start.
CORE_LINK_FLAGS := -no-pie -static-libasan -static-libubsan -fuse-ld=lld
endif
BUILD ?= build

CFLAGS ?= -O2 -g
# The distribution's interpreter, which sees the packages that `make deps` installs.
PYTHON ?= /usr/bin/python3

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wundef -Wwrite-strings
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -Iinclude \
	-DJITPERF_VERSION='"$(VERSION)"'
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS)

# The folders that jitperf and its unit tests link. docs/internals/folders.md describes them all.
CORE_DIRS := base os procfs cfi genelf perfdata runtimes session inject report check record tui

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# The rules depend on what is installed, so a second make reads them once the packages are there.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))

.PHONY: $(MAKECMDGOALS)

deps:
	@scripts/install-deps $(OTHER_GOALS) $(FOR)
ifneq ($(OTHER_GOALS),)
	@$(MAKE) --no-print-directory $(OTHER_GOALS)

$(OTHER_GOALS): deps
	@:
endif

else

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all:

clean:
	rm -rf $(BUILD)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZERS) -c -o $@ $<

include $(wildcard mk/optional.mk) $(filter-out mk/optional.mk,$(sort $(wildcard mk/*.mk)))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
