# Other names for the tasks of run.py.
PYTHON ?= python3

.PHONY: run test test-quick test-lowest setup

# The shell reads PHOTO, not make, so that any file name is safe.
override PHOTO := $(value PHOTO)
export PHOTO

run:
	@$(PYTHON) run.py $${PHOTO:+-- "$$PHOTO"}

test test-quick test-lowest:
	@$(PYTHON) run.py $@

setup:
	@$(PYTHON) run.py setup --dev
