# make check, check-sanitized, fuzz and lint. docs/development.md describes them.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))

# Tests link against archives, so that each takes only the code it calls.
$(BUILD)/libanalyzer.a: $(filter-out %/main.o,$(ANALYZER_OBJECTS))
$(BUILD)/libcollector.a: $(filter-out %/main.o,$(COLLECTOR_OBJECTS))
TEST_ARCHIVES := $(addprefix $(BUILD)/,libanalyzer.a libcollector.a libcommon.a)
TEST_LIBS = $(shell $(PKG_CONFIG) --libs cmocka) $(COLLECTOR_LIBS) $(ANALYZER_LIBS)

$(FUZZERS): TEST_LIBS += -fsanitize=fuzzer
$(UNIT_TESTS) $(TEST_TOOLS) $(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_ARCHIVES)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) $^ $(TEST_LIBS) -o $@

.PHONY: check check-sanitized test-programs fuzz fuzzers lint

# TESTS names the suites to run, as in `make check TESTS="symbols map_test"`.
suites = $(foreach name,$(2),$(wildcard tests/e2e/$(name).bats) \
	$(patsubst %.c,$(1)/%,$(wildcard tests/unit/$(name).c)))
SUITES := $(call suites,$(BUILD),$(or $(TESTS),*))

check: $(SUITES) $(if $(filter %.bats,$(SUITES)),all $(TEST_TOOLS))
	$(if $(strip $(SUITES)),,$(error no suite is named $(TESTS)))
	$(Q)REFCNT_BUILD=$(abspath $(BUILD)) tests/run $(SUITES)

test-programs: $(BUILD)/refcnt-analyze $(BUILD)/presets $(UNIT_TESTS) $(TEST_TOOLS)
fuzzers: $(FUZZERS)

SANITIZED := CC=clang SANITIZE=address,undefined --no-print-directory
ANALYZER_SUITES := *_test analyze-usage blame cases damage databases formats reports suppressions \
	symbolizer symbols

# The collector stays as it is: its tests set limits and kill it, which a sanitizer does not survive.
check-sanitized: all
	$(Q)$(MAKE) $(SANITIZED) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g' test-programs
	$(Q)cp -f $(BUILD)/refcnt-collect $(BUILD)/refcnt-agent.so $(BUILD)/sanitized
	$(Q)REFCNT_BUILD=$(abspath $(BUILD)/sanitized) tests/run-sanitized \
		$(call suites,$(BUILD)/sanitized,$(or $(TESTS),$(ANALYZER_SUITES)))

fuzz: all $(BUILD)/tests/tools/trace_flatten
	$(Q)$(MAKE) $(SANITIZED) BUILD=$(BUILD)/fuzz CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' fuzzers
	$(Q)tests/fuzz/run $(BUILD) $(FUZZ_OPTIONS)

lint: | $(AFTER_DEPS)
	$(Q)tests/lint $(BASE_CFLAGS)
