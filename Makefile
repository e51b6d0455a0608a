PYTHON ?= python3
BIN := .venv/bin
NATIVE := hatch_build.py $(wildcard src/clscope/_host/shim/*.[ch] src/clscope/_host/shim/signatures.* \
	src/clscope/_host/shim/wire.py src/clscope/_host/shim/generate.py src/clscope/_base/c_declarations.py \
	src/clscope/_engines/compiled/runtime/*.*) src/clscope/_device/faults.py
TEST_PACKAGES := gcc libc6-dev opencl-headers ocl-icd-opencl-dev clinfo pocl-opencl-icd oclgrind \
	clang-15 llvm-spirv-15 spirv-tools chromium firefox-esr valgrind
BENCH_PACKAGES := gcc libc6-dev opencl-headers ocl-icd-opencl-dev pocl-opencl-icd oclgrind libclblast-dev

.PHONY: demo test lint bench extension clean

# Finding the race gives exit status 1, which is the demo's success.
demo: .venv/demo
	$(BIN)/clscope run -- $(BIN)/python examples/histogram.py; test $$? = 1

test: .venv/dev
	@.ci/system-packages $(TEST_PACKAGES)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -q -n auto $(TESTS)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/dev
	@.ci/system-packages $(BENCH_PACKAGES)
	$(BIN)/python -m benchmarks $(BENCH)

# The VS Code extension. It needs Node.js.
extension:
	mkdir -p dist
	cd editors/vscode && npx --yes @vscode/vsce@3 package --no-dependencies --allow-missing-repository \
		--skip-license --out ../../dist/clscope.vsix

clean:
	rm -rf .venv build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install -q -e . pyopencl
	touch $@

.venv/dev: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/demo
