BIN := .venv/bin
# Tests on real clusters that run at once. Each takes about one core.
JOBS ?= 2
ROUNDS ?= 50
SEED ?= 1
SLOW_UNIT_TESTS = host launch operations plan policy preflight renewal reports rotation tls tools \
	core/test_bad_input.py config/test_parsers.py apply/test_backup.py apply/test_defragment.py apply/test_detached.py \
	checks/test_changed_address.py checks/test_config_listeners.py checks/test_host_chain.py checks/test_probes.py \
	checks/test_vitals.py
LAB_TESTS = $(BIN)/pytest -n $(JOBS) --dist loadgroup --no-loadscope-reorder --durations 25 tests/integration
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Some images set it, and every run would then compile the collection anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast test-unit test-lab test-long test-guards soak lab-ready lint docs bench clean

demo: .venv/ready
	@$(BIN)/python -m tests.demo

test: test-unit test-lab

test-fast: .venv/ready
	$(BIN)/pytest -q -n $(JOBS) tests/unit $(addprefix --ignore tests/unit/,$(SLOW_UNIT_TESTS)) \
		--ignore-glob '*/checks/test_cert_*'

test-unit: .venv/ready
	$(BIN)/pytest -q -n $(JOBS) tests/unit

test-lab: lab-ready
	$(LAB_TESTS) -m 'not long' </dev/null

test-long: lab-ready
	$(LAB_TESTS) -m long </dev/null

soak: lab-ready
	$(BIN)/python -m tests.soak --rounds $(ROUNDS) --seed $(SEED) --jobs $(JOBS) </dev/null

test-guards: .venv/ready
	$(BIN)/python -m tests.tools.guards --jobs $(JOBS) $(TOPICS)

lab-ready: .venv/ready
	@if [ "$$(id -u)" = 0 ]; then tests/tools/install-packages && $(BIN)/python -m tests.lab prepare; fi

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m tests.tools.lint_ansible </dev/null

docs: .venv/ready
	$(BIN)/python -m tests.tools.findings_page
	$(BIN)/python -m tests.tools.argument_specs
	$(BIN)/python -m tests.tools.interface

bench: .venv/ready
	$(BIN)/python -m tests.bench

clean:
	-$(BIN)/python -m tests.lab clean
	rm -rf .venv build raftmend-report

.venv/ready: requirements.txt requirements-dev.txt
	@tests/tools/make-venv
	@touch $@
