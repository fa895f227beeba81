# Formatters and static checks. `make lint/PATH.c` checks one C file. `make lint` gives clang-tidy a
# folder at a time, as lint/FOLDER/all, which takes a third less time than a run for each file.

SOURCE_DIRS := $(CORE_DIRS) agent cli examples fallback include libjitdump
C_FILES := $(shell find $(SOURCE_DIRS) tests -name '*.[ch]')
CXX_EXAMPLES := $(wildcard examples/*/*.cc)
C_CHECKS := $(addprefix lint/,$(filter %.c,$(C_FILES)))
FOLDER_CHECKS := $(addsuffix all,$(sort $(dir $(C_CHECKS))))
CPPCHECKS := $(addprefix lint-cppcheck/,$(filter-out include,$(SOURCE_DIRS)))
SHELL_FILES = $(shell grep -lE '^(\#!.*sh$$|\# shellcheck shell)' -r scripts .ci)
PYTHON_SCRIPTS = $(shell grep -lE '^\#!.*python3$$' -r scripts)

# The static analyzer leaves a function after this many steps. Nearly all of lint's time goes to
# the few functions whose paths never run out. `make lint ANALYZER_NODES=225000` is clang's default.
ANALYZER_NODES ?= 8000

# Checks the files $(1) with the compiler's flags $(2), and is silent if it finds nothing.
tidy = out=$$(clang-tidy --quiet $(1) -- $(2) -Xclang -analyzer-config \
	-Xclang max-nodes=$(ANALYZER_NODES) 2>&1) || { echo "$$out"; false; }

.PHONY: lint lint-format lint-includes lint-cppcheck lint-shell lint-python lint-cxx format
.PHONY: $(C_CHECKS) $(FOLDER_CHECKS) $(CPPCHECKS)

lint: lint-format lint-includes lint-cppcheck lint-shell lint-python lint-cxx $(FOLDER_CHECKS)

lint-format:
	clang-format --dry-run --Werror $(C_FILES) $(CXX_EXAMPLES)

lint-includes:
	$(PYTHON) scripts/check-includes

# clang's warnings are errors here, and gcc's are errors in CI's build; see .ci/run.
$(C_CHECKS): lint/%:
	@$(call tidy,$*,$(LANGUAGE) $(WARNINGS))

$(FOLDER_CHECKS): lint/%/all:
	@$(call tidy,$(wildcard $*/*.c),$(LANGUAGE) $(WARNINGS))

lint-cxx:
	@$(call tidy,$(CXX_EXAMPLES),-std=c++11 -Iinclude -Wall -Wextra)

lint-cppcheck: $(CPPCHECKS)

# cppcheck's analysis across files grows faster than their number, so it takes one top folder at a
# time. With a folder for its results, it does not slow down from one file to the next.
$(CPPCHECKS): lint-cppcheck/%:
	@mkdir -p $(BUILD)/cppcheck/$*
	@cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --std=c11 \
		--cppcheck-build-dir=$(BUILD)/cppcheck/$* \
		--inline-suppr -D__GNUC__ -D__x86_64__ -DJNICALL= -DJNIEXPORT= $(DESCRIPTOR_DEFINES) \
		'-DElfW(type)=Elf64_##type' -I. -Iinclude $(addprefix -i,$(CXX_EXAMPLES)) $*

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python:
	$(PYTHON) -m flake8 tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m mypy --scripts-are-modules tests $(PYTHON_SCRIPTS)

format:
	clang-format -i $(C_FILES) $(CXX_EXAMPLES)
