# pytest runs everything: the cmocka programs in tests/unit and the scenarios beside them.
# Other fragments add what their tests need as prerequisites of test-programs.

.PHONY: test test-programs

test-programs: all

test: test-programs
	BUILD=$(abspath $(BUILD)) SANITIZE=$(SANITIZE) $(PYTHON) -B -m pytest -q \
		-n auto --maxprocesses 4 --dist loadfile $(TESTS)
