PYTHON ?= python3

.PHONY: demo test test-long lint benchmark

demo test test-long lint:
	$(PYTHON) dev.py $@

benchmark:
	$(PYTHON) dev.py benchmark $(CASES)
