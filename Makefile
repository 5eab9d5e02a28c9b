BIN := .venv/bin
# Tests on real clusters that run at once. Each takes about one core.
JOBS ?= 2
# The lab tests that do not fit into CI's 40 minutes.
LONG := catalogue or test_layouts.py or renew_kube or rotate_kube or test_repair_pods.py or test_classics.py
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Some images set it, and every run would then compile the collection anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast test-unit test-lab test-long test-guards lab-ready lint docs bench clean

demo: .venv/ready
	@$(BIN)/python -m tests.demo

test: test-unit test-lab

test-fast: .venv/ready
	$(BIN)/pytest -q -n $(JOBS) tests/unit $(addprefix --ignore tests/unit/,host launch renewal reports rotation tools core/test_bad_input.py)

test-unit: .venv/ready
	$(BIN)/pytest -q -n $(JOBS) tests/unit

# Clusters that share a core can miss each other's deadlines, so a test that fails gets one more run, alone.
test-lab: lab-ready
	$(BIN)/pytest -n $(JOBS) --dist loadgroup --no-loadscope-reorder --durations 15 --cache-clear \
		-k 'not ($(LONG))' tests/integration </dev/null \
		|| $(BIN)/python -m tests.tools.run_failed_alone </dev/null

test-long: lab-ready
	RAFTMEND_LAB_MATRIX=full $(BIN)/pytest -k '$(LONG) or test_healthy.py' tests/integration </dev/null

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
	$(BIN)/python -m tests.tools.interface

bench: .venv/ready
	$(BIN)/python -m tests.bench

clean:
	-$(BIN)/python -m tests.lab clean
	rm -rf .venv build raftmend-report

.venv/ready: requirements.txt requirements-dev.txt
	@tests/tools/make-venv
	@touch $@
