# `make bench BENCH="recording fixed"` runs some parts; bench/speed.py --help lists them.

.PHONY: bench
bench: all
	bench/speed.py --build $(BUILD) $(BENCH)
