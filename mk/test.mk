# pytest runs everything: the cmocka programs in tests/unit and the scenarios in tests/e2e.
# Other fragments add what their tests need as prerequisites of test-programs.

.PHONY: test test-programs

test-programs: all

test: test-programs
	BUILD=$(abspath $(BUILD)) SANITIZE=$(SANITIZE) $(PYTHON) -B -m pytest -q $(TESTS)
