PYTHON ?= python3

.PHONY: test fuzz bench samples

test:
	$(PYTHON) -m unittest discover -s tests -t .

fuzz:
	$(PYTHON) -m tests.fuzz $(ARGS)

bench:
	$(PYTHON) bench/run.py $(ARGS)

samples:
	$(PYTHON) samples/generate.py
