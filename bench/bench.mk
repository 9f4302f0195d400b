# `make bench BENCH="recording fixed"` runs some parts; bench/speed.py --help lists them.

.PHONY: bench
bench: all
	bench/speed.py --build $(BUILD) $(BENCH)

# For bench/fit_weights.py.
$(BUILD)/bench/explain: $(BUILD)/obj/bench/explain.o $(BUILD)/libanalyzer.a $(BUILD)/libcommon.a
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) $^ $(ANALYZER_LIBS) -o $@
