.PHONY: fuzz soak coverage

# For example: make fuzz FUZZ='--seconds 60 sql csv'
fuzz:
	@tools/install-packages build fuzz
	$(call build,build/fuzz,-DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug '-DSHUNT_SANITIZE=address$(comma)undefined$(comma)fuzzer-no-link')
	tests/fuzz/run $(FUZZ)

soak:
	@tools/install-packages build test
	@$(MAKE) --no-print-directory all $(VENV)/ready
	$(VENV)/bin/python tests/soak/run $(SOAK)

# The usual tests, with the counting build in place of the one under ASan.
coverage:
	@tools/install-packages build test
	@$(MAKE) --no-print-directory all tsan $(VENV)/ready
	$(call build,build/coverage,-DCMAKE_BUILD_TYPE=Debug -DSHUNT_TESTS=ON '-DCMAKE_C_FLAGS=--coverage -fprofile-update=atomic')
	find build/coverage -name '*.gcda' -delete
	-ctest --test-dir build/coverage -j $(JOBS) --output-on-failure
	-SHUNT_UNDER_TEST=build/coverage/shunt tools/fixed-layout $(VENV)/bin/pytest -q tests/*/e2e
	tools/coverage build/coverage
