# Each target does its own set-up. ARGS goes to pytest: make bench ARGS="-k predict"
PYTHON ?= python3
VENV ?= .venv
FASTNB_ONEDAL ?= .venv-onedal
FASTNB_EARLIER ?= .venv-earlier/bin/python
EARLIER_COMMIT := 4a359ce
SANITIZED ?= build/sanitized
FUZZ_SECONDS ?= 600
ARM ?= build/arm

BIN := $(VENV)/bin
# Python compiles the few modules that are used, once. pip would take minutes to compile them all.
unexport PYTHONDONTWRITEBYTECODE
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
SANITIZE := PYTHON="$(abspath $(BIN))/python" tools/sanitize.sh "$(SANITIZED)"
EMULATE := PYTHON="$(abspath $(BIN))/python" tools/test_arm.sh "$(ARM)"
ARM_TESTS := tests/test_platforms.py tests/released tests/base tests/scoring tests/text tests/nbsvm tests/io/test_block_kernels.py
BENCH_PEERS = FASTNB_ONEDAL="$(FASTNB_ONEDAL)" $(BIN)/python -m benchmarks.peers $(if $(CHART),--chart "$(CHART)")
BENCH_RELEASE = FASTNB_EARLIER="$(FASTNB_EARLIER)" $(BIN)/python -m benchmarks.release
BENCH_DEFAULT = $(BIN)/python -m benchmarks.default_model
BENCH_KERNELS = FASTNB_EARLIER="$(FASTNB_EARLIER)" $(BIN)/python -m benchmarks.kernels
BENCH_LANGUAGES = $(BIN)/python -m benchmarks.languages
COMPILED := $(VENV)/.fastnb-compiled
REQUIRED := $(VENV)/.fastnb-required
BUILT := $(COMPILED) $(REQUIRED)-base
DEV := $(COMPILED) $(REQUIRED)-dev
DOCS := $(COMPILED) $(REQUIRED)-docs
CYTHON := $(shell find src -name '*.pyx' -o -name '*.pxd')
HEADERS := $(shell find src -name '*.h')

.PHONY: sanitized-build sanitize fuzz demo test test-teacher test-arm bench bench-default bench-manual bench-kernels bench-release bench-languages bench-peers earlier peers lint docs install-check clean

demo: $(BUILT)
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

# BLAS threads would only compete with pytest's workers. Work stealing lets the workers finish together.
test: $(DEV)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

# This installs PyTorch, and downloads all-MiniLM-L6-v2 from the Hugging Face hub.
test-teacher: $(DEV) $(REQUIRED)-teacher
	$(BIN)/python -m pytest -m real_teacher tests/teacher tests/test_docs.py $(ARGS)

# Here ARGS replaces the choice of tests. The ARM build must give the answers that this machine's gives.
test-arm: $(BUILT) $(ARM)/fetched
	$(PIP_INSTALL) "setuptools>=77" "cython>=3.3"
	FASTNB_OPTIMIZE=2 $(EMULATE) build
	$(BIN)/python -m tests.answers "$(ARM)/answers.npz"
	FASTNB_ANSWERS="$(abspath $(ARM))/answers.npz" $(EMULATE) run -m pytest $(or $(ARGS),$(ARM_TESTS))

bench: $(DEV)
	$(BIN)/python -m pytest benchmarks --benchmark-quiet $(ARGS)
	$(if $(ARGS),,$(BENCH_DEFAULT))
	$(if $(ARGS),,$(BENCH_KERNELS))
	$(if $(ARGS),,$(BENCH_RELEASE))
	$(if $(ARGS),,$(BENCH_LANGUAGES))
	$(if $(ARGS),,$(BENCH_PEERS))

# In these two, ARGS names jobs: try --help.
bench-default: $(DEV)
	$(BENCH_DEFAULT) $(ARGS)

bench-release: $(DEV)
	$(BENCH_RELEASE) $(ARGS)

# The run behind docs/benchmarks.md. It needs FASTNB_DATA, and downloads all-MiniLM-L6-v2.
bench-manual: $(DEV) $(REQUIRED)-peers $(REQUIRED)-teacher
	$(BIN)/python -m benchmarks.accuracy --chart docs/accuracy.png
	$(BENCH_KERNELS)
	$(BIN)/python -m benchmarks.batch --no-pandas
	$(BIN)/python -m benchmarks.curation predict filter
	$(BENCH_DEFAULT) accuracy file small-classes few-labels updates merges large
	$(BIN)/python -m benchmarks.validation
	$(BIN)/python -m benchmarks.teacher
	$(BIN)/python -m benchmarks.multi_label
	$(BIN)/python -m benchmarks.audit 20news r8 banking77
	$(BIN)/python -m benchmarks.smoothers
	for study in joachims wang-manning nbsvm; do $(BIN)/python -m benchmarks.published $$study || exit; done

bench-kernels: $(DEV)
	$(BENCH_KERNELS)

bench-languages: $(DEV)
	$(BENCH_LANGUAGES)

# CHART=speed.png draws a chart of the times. `make bench` with ARGS leaves this part out.
bench-peers: $(DEV)
	$(BENCH_PEERS)

# Optional. Release 0.2.0, from this repository's history.
earlier:
	mkdir -p build
	git archive --prefix=fastnb/ --output=build/earlier.tar.gz $(EARLIER_COMMIT)
	$(PYTHON) -m venv .venv-earlier
	.venv-earlier/bin/python -m pip install --quiet --force-reinstall build/earlier.tar.gz

# Optional. oneDAL needs an older scikit-learn, so it gets an environment of its own.
peers: $(DEV)
	$(PIP_INSTALL) "fastnb[peers]"
	$(PYTHON) -m venv $(FASTNB_ONEDAL)
	$(FASTNB_ONEDAL)/bin/python -m pip install --quiet daal4py==2024.7.0 scikit-learn==1.5.2 packaging

sanitized-build: $(DEV)
	$(SANITIZE) build

# pytest's usual capture would swallow a sanitizer's report.
sanitize: sanitized-build
	FASTNB_SIMD=auto $(SANITIZE) run -m pytest --capture=sys $(ARGS)
	FASTNB_SIMD=portable $(SANITIZE) run -m pytest --capture=sys $(ARGS)

# The inputs are small, so a large allocation is a finding. Here ARGS goes to tools/fuzz: try --help.
fuzz: sanitized-build
	ASAN_OPTIONS=max_allocation_size_mb=512 $(SANITIZE) run -m tools.fuzz --seconds $(FUZZ_SECONDS) $(ARGS)

# cython-lint looks for pycodestyle on PATH.
lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(DOCS)
	$(BIN)/python -m mkdocs build

# Here ARGS chooses among wheel, sdist and git.
install-check:
	PYTHON="$(PYTHON)" tools/check_install.sh $(ARGS)

# A VENV other than the default may hold other work, so it only loses its stamps.
clean:
	rm -rf .venv .venv-earlier .venv-onedal $(COMPILED) $(REQUIRED)-* build dist src/*.egg-info .*_cache .benchmarks .hypothesis
	find src -name '*.so' -delete
	find src tests benchmarks -name __pycache__ -prune -exec rm -rf {} +

# pip, not python: a failed venv run leaves the interpreter behind.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(COMPILED): pyproject.toml setup.py $(CYTHON) $(HEADERS) | $(BIN)/pip
	@echo "Installing fastnb in $(VENV) and compiling its kernels"
	$(PIP_INSTALL) --no-deps --editable .
	@touch $@

# The stem names the extra, if any. With -j2, this goes on while the kernels compile.
$(REQUIRED)-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python tools/requirements.py $(filter-out base,$*) >$@.txt
	$(PIP_INSTALL) --requirement $@.txt
	@touch $@

$(ARM)/fetched: pyproject.toml | $(BIN)/pip
	$(EMULATE) fetch
	@touch $@
