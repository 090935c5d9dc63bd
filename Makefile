PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-quick setup

# The shell reads PHOTO, not make, so that any file name is safe.
override PHOTO := $(value PHOTO)
export PHOTO

run: setup
	@case "$$PHOTO" in "~/"*) PHOTO="$$HOME/$${PHOTO#??}" ;; esac; \
	if [ -n "$$PHOTO" ] && [ "$$(uname)" = Linux ] && [ -z "$$DISPLAY$$WAYLAND_DISPLAY" ]; then \
		$(BIN)/epviewer detect --out out/found.json --figures out -- "$$PHOTO"; \
	else \
		$(BIN)/epviewer open -- $${PHOTO:+"$$PHOTO"}; \
	fi

test: setup .venv/peers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

test-quick: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal -m "not download and not slow"

setup: .venv/installed
	@sh .ci/system-libraries

.venv/installed: pyproject.toml
	@sh .ci/system-libraries "$(PYTHON)"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	@touch $@

# The tests give our exports to labelme's reader, which needs none of its dependencies.
.venv/peers: | .venv/installed
	$(BIN)/python -m pip install --no-deps --target $@ labelme==6.3.1
