.PHONY: bench-peers bench-instructions bench-serve bench-audit

bench-peers:
	@tools/install-packages build test peers
	@$(MAKE) --no-print-directory all $(VENV)/ready
	@cmake --build build --target routing_side name_union floor replay_memory
	bench/routing_peers.py build/bench/routing_side --chart build/routing.svg
	build/shunt bench routing --segments 3800000
	build/bench/replay_memory build/shunt
	$(VENV)/bin/python bench/pipe_peers.py --scale 3 --warm-up 5
	$(VENV)/bin/python bench/pipe_peers.py floor cpu --sync interval --scale 3 --warm-up 5
	$(VENV)/bin/python bench/pipe_uplink.py
	$(VENV)/bin/python bench/pipe_tables.py
	$(VENV)/bin/python bench/pipe_mqtt.py
	$(VENV)/bin/python bench/catalogue.py

bench-instructions:
	@tools/install-packages build test bench
	@$(MAKE) --no-print-directory all
	@cmake --build build --target instructions
	bench/instructions.py build/bench/instructions

bench-serve:
	@tools/install-packages build test bench
	@$(MAKE) --no-print-directory all
	@cmake --build build --target bench_serve
	build/bench/serve/bench_serve build/shunt

bench-audit:
	@tools/install-packages build bench
	@$(MAKE) --no-print-directory all
	bench/audit.py build/shunt
