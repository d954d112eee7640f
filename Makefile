PYTHON ?= python3

.PHONY: demo test test-long lint messages benchmark

demo test test-long lint messages:
	$(PYTHON) dev.py $@

benchmark:
	$(PYTHON) dev.py benchmark $(CASES)
