.PHONY: lint-console

lint: lint-console

lint-console:
	@tools/install-packages lint
	tsc -p console
