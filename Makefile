PYTHON ?= $(firstword $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null && echo $$p; done))
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Ansible refuses to start in a locale that is not UTF-8.
export LC_ALL := C.UTF-8
# Without cached bytecode, every playbook and lab in the tests would compile the collection anew.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin

.PHONY: setup demo test test-pipeline host-images test-hosts test-slow bench lint sanity dist

setup: .venv/installed
	@PYTHONPATH=tests $(BIN)/python -m lab.tools

.venv/installed: requirements-dev.txt tests/lab/galaxy.py
	@test -n "$(PYTHON)" || { echo "Python 3.11, 3.12 or 3.13 is needed. Name one with: make PYTHON=..."; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements-dev.txt
	$(BIN)/pip check
	PYTHONPATH=tests $(BIN)/python -m lab.galaxy
	@touch $@

demo: setup
	@tests/lab/demo

# There are more workers than cores, since a test with a lab often waits.
test: setup
	$(BIN)/pytest --numprocesses 4

test-pipeline: setup
	$(BIN)/pytest --numprocesses 4 tests/pipeline

host-images: setup
	PYTHONPATH=tests $(BIN)/python -m lab.hosts.build

test-hosts: setup
	$(BIN)/pytest --numprocesses 4 tests/provisioning tests/hosts

# Both in one run, in which the pipeline's tests take up the cores that the hosts' last tests leave idle.
test-slow: setup
	$(BIN)/pytest --numprocesses 4 tests/provisioning tests/hosts tests/pipeline

bench: setup
	missed=0; for each in search logs scale history slurm; do \
		PYTHONPATH=collections:tests $(BIN)/python -m benchmarks.$$each || missed=1; done; exit $$missed

lint: sanity
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --package ansible_collections.readiness.gpu.plugins
	MYPYPATH=catalog/probes $(BIN)/mypy catalog/probes/*.py catalog/scripts/*.py catalog/hosts/*.py
	$(BIN)/ansible-lint --offline

# Named, because a clone that is in use also holds signing keys, inventories and kubeconfigs.
SHIPPED := CHANGELOG.md LICENSE README.md bin catalog certify.yml deploy docs examples execution-environment.yml \
	galaxy.yml meta playbooks plugins requirements.txt roles schemas

sanity: .venv/installed
	tests/sanity/run $(SHIPPED)

dist: .venv/installed
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -a $(SHIPPED) "$$copy" && \
		$(BIN)/ansible-galaxy collection build --force --output-path dist "$$copy"
