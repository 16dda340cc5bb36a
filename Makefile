# A thin front for CMake. Everything is written below build/.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV := build/venv

# $(call build,DIRECTORY,CMAKE_OPTIONS)
define build
	@test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2)
	@cmake --build $(1) -j $(JOBS)
endef

.PHONY: all demo asan tsan test test-unit test-e2e test-limits test-peers lint format bench clean

all:
	$(call build,build,)

demo:
	@tools/install-packages build
	@$(MAKE) --no-print-directory all
	build/shunt demo
	@printf '\nLast, a query on a real Pinot cluster, saved just after one of its servers was killed:\n\n'
	build/shunt route tests/cases/clusters/pinot-server-stopped 'SELECT COUNT(*) FROM clicks WHERE userId = 7'

asan:
	$(call build,build/asan,-DCMAKE_BUILD_TYPE=Debug -DSHUNT_TESTS=ON '-DSHUNT_SANITIZE=address$(comma)undefined')

tsan:
	$(call build,build/tsan,-DCMAKE_BUILD_TYPE=Debug -DSHUNT_TESTS=ON -DSHUNT_SANITIZE=thread)

test:
	@tools/install-packages build test
	@$(MAKE) --no-print-directory test-unit test-e2e

test-unit: asan tsan
	ctest --test-dir build/asan -j $(JOBS) --output-on-failure
	tools/fixed-layout ctest --test-dir build/tsan -j $(JOBS) --output-on-failure

test-e2e: all asan tsan $(VENV)/ready
	tools/fixed-layout $(VENV)/bin/pytest -q -n $$(($(JOBS) * 2)) tests/*/e2e tests/limits

test-limits: all $(VENV)/ready
	$(VENV)/bin/pytest -q -m "" tests/limits

test-peers:
	@tools/install-packages build test peers
	@$(MAKE) --no-print-directory all asan plugin $(VENV)/ready
	tools/fixed-layout $(VENV)/bin/pytest -q tests/*/peers

lint:
	@tools/install-packages build test lint bench
	@$(MAKE) --no-print-directory asan lint-java $(VENV)/ready
	tools/lint

format: $(VENV)/ready
	tools/lint --format

bench: all
	build/shunt bench routing
	build/shunt bench pipe
	build/shunt bench advice

clean:
	rm -rf build

comma := ,

$(VENV)/ready: tests/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

-include $(wildcard */targets.mk)
