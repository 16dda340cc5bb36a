.PHONY: lint-chart

CHART := deploy/routing/chart
CHART_PLAIN := controller=http://pinot-controller:9000
CHART_GUARD := $(CHART_PLAIN),guard.enabled=true,guard.excludeTables={a},source=zk://zk/p,controllerAuthSecret=login
CHART_FULL := $(CHART_GUARD),serviceMonitor.enabled=true,prometheusRule.enabled=true

# kubernetes-validate has no schemas for the Prometheus Operator's kinds, so only `helm lint` sees those.
lint: lint-chart
lint-chart:
	@tools/install-packages test
	@$(MAKE) --no-print-directory $(VENV)/ready
	@set -e; helm=$$(tests/peers/kubernetes/tools)/helm; export KUBECONFIG=/dev/null; \
	$$helm lint --strict --quiet $(CHART) --set '$(CHART_FULL)'; \
	for values in '$(CHART_PLAIN)' '$(CHART_GUARD)'; do \
	    $$helm template shunt $(CHART) --set "$$values" >build/chart.yaml; \
	    $(VENV)/bin/kubernetes-validate --strict --quiet --kubernetes-version 1.34 build/chart.yaml; \
	done
