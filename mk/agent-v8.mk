# make agent-v8   $(BUILD)/jitdump-v8.js, and beside it the addon for the ABI of $(NODE)
# NODE=PATH picks another Node, and NODE_INCLUDE=FOLDER its headers. Addons of several ABIs coexist.
# Node runs without sanitizers, so the addon has none.

NODE ?= node
CXXFLAGS ?= -O2 -g

V8_OBJ := $(BUILD)/obj/v8
V8_C_SOURCES := agent/v8/frames.c agent/x86_decode.c
V8_C_OBJECTS := $(V8_C_SOURCES:%.c=$(V8_OBJ)/%.o) $(V8_OBJ)/jitdump.o
V8_PRIVATE := -fPIC -fno-omit-frame-pointer -fvisibility=hidden -DJITDUMP_API=
V8_LANGUAGE = -std=gnu++2a -fno-rtti -I. -Iinclude -isystem $(NODE_INCLUDE) \
	$(filter-out -Wstrict-prototypes -Wmissing-prototypes,$(WARNINGS))

# Makes the goal $(1) with NODE_ABI and NODE_INCLUDE set. `make deps` may bring the headers in the
# same run, so they are looked for late.
with_node_headers = if found=$$(scripts/find-node-headers '$(NODE)' '$(NODE_INCLUDE)'); then \
		$(MAKE) -s --no-print-directory NODE_ABI=$${found%% *} NODE_INCLUDE="$${found\#* }" $(1); \
	else echo "Skipping the V8 agent: $$found"; fi

.PHONY: agent-v8 v8-addon lint-v8 lint-v8-addon format-v8

all: agent-v8

agent-v8: $(BUILD)/jitdump-v8.js $(V8_C_OBJECTS) | $(AFTER_DEPS)
	+@$(call with_node_headers,v8-addon)

$(BUILD)/jitdump-v8.js: agent/v8/jitdump-v8.js
	@mkdir -p $(@D)
	cp $< $@

$(V8_OBJ)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(V8_PRIVATE) -c -o $@ $<

$(V8_OBJ)/jitdump.o: $(BUILD)/amalgamation/jitdump.c $(BUILD)/amalgamation/jitdump.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(V8_PRIVATE) -c -o $@ $<

ifdef NODE_ABI
v8-addon: $(BUILD)/jitdump-v8-$(NODE_ABI).node

$(V8_OBJ)/addon-$(NODE_ABI).o: agent/v8/addon.cc
	@mkdir -p $(@D)
	$(CXX) $(V8_LANGUAGE) $(CPPFLAGS) $(CXXFLAGS) $(V8_PRIVATE) -MMD -MP -c -o $@ $<

# Node unloads a worker's addons when it ends, and the dump must outlive it.
$(BUILD)/jitdump-v8-$(NODE_ABI).node: $(V8_OBJ)/addon-$(NODE_ABI).o $(V8_C_OBJECTS) agent/v8/addon.map
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -Wl,-z,nodelete,--version-script,agent/v8/addon.map \
		-o $@ $(filter %.o,$^) $(LIBJITDUMP_LIBS)
	@echo "Built $@"
endif

test-programs: $(BUILD)/tests/v8/frames_test

$(BUILD)/tests/v8/frames_test: $(call objects,tests/v8/frames_test.c $(V8_C_SOURCES)) \
	$(BUILD)/libjitdump.a
	@mkdir -p $(@D)
	$(LINK) $(SANITIZERS) -o $@ $^ -lcmocka $(LIBJITDUMP_LIBS)

lint: lint-v8
format: format-v8

# Only Debian's own Node looks in /usr/share/nodejs unasked.
lint-v8: | $(AFTER_DEPS)
	clang-format --dry-run --Werror agent/v8/addon.cc
	NODE_PATH=/usr/share/nodejs eslint --no-eslintrc -c agent/v8/eslintrc.json --max-warnings 0 \
		--format unix agent/v8 tests/v8 examples
	tsc --noEmit --allowJs --checkJs --strict --target es2020 --lib es2020 --module commonjs \
		agent/v8/jitdump-v8.js agent/v8/node.d.ts
	+@$(call with_node_headers,lint-v8-addon)

lint-v8-addon:
	$(CXX) $(V8_LANGUAGE) -O2 -Werror -S -o /dev/null agent/v8/addon.cc
	$(call tidy,agent/v8/addon.cc,$(V8_LANGUAGE))

format-v8:
	clang-format -i agent/v8/addon.cc
