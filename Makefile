# Builds refcnt into build/, where both commands run in place. docs/development.md lists
# the targets.

VERSION := 0.1.0
# Not from the environment, where the name is common: `make clean` removes it.
BUILD := build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# Each processor that refcnt has been ported to has folders of its name.
PROCESSOR := $(shell uname -m)
PORTS := $(patsubst src/common/machine/%/machine.mk,%,$(wildcard src/common/machine/*/machine.mk))
ifeq ($(filter $(PROCESSOR),$(PORTS)),)
$(error refcnt runs on $(PORTS) only)
endif
include src/common/machine/$(PROCESSOR)/machine.mk

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -DREFCNT_VERSION='"$(VERSION)"' $(WARNINGS)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
ALL_CFLAGS = $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS)
ALL_LDFLAGS = -Wl,--as-needed $(LDFLAGS) $(SANITIZERS)

# The agent runs between two instructions of another program, so it takes none of the user's flags,
# touches no vector register and links no libc.
AGENT_CFLAGS := $(BASE_CFLAGS) -O2 -g -fPIC -fvisibility=hidden -ffreestanding -mgeneral-regs-only \
	-fno-stack-protector -U_FORTIFY_SOURCE -ftls-model=initial-exec -flto=auto $(MACHINE_AGENT_CFLAGS)
AGENT_LDFLAGS := -shared -nostdlib -Wl,-z,now,-z,initfirst,-z,nodelete,-z,noexecstack \
	-Wl,--exclude-libs,ALL,--gc-sections

COMMON_LIBS = $(shell $(PKG_CONFIG) --libs libdw libelf libzstd zlib) -liberty $(MACHINE_LIBS)
COLLECTOR_LIBS = $(shell $(PKG_CONFIG) --libs inih) $(COMMON_LIBS) -pthread
ANALYZER_LIBS = $(shell $(PKG_CONFIG) --libs sqlite3) $(COMMON_LIBS) -lm -pthread

OTHER_PORTS := $(patsubst %,! -path '*/%/*',$(filter-out $(PROCESSOR),$(PORTS)))
sources = $(sort $(shell find $(1) -name '*.[cS]' $(OTHER_PORTS) $(2)))
objects = $(patsubst %,$(BUILD)/$(1)/%.o,$(basename $(2)))
COMMON_OBJECTS := $(call objects,obj,$(call sources,src/common))
COLLECTOR_OBJECTS := $(call objects,obj,$(call sources,src/collector,! -path '*/agent/*'))
ANALYZER_OBJECTS := $(call objects,obj,$(call sources,src/analyzer))
AGENT_OBJECTS := $(call objects,agent,$(call sources,src/collector/agent) src/common/trace/block_pack.c)
EMBEDDED_FILES := $(shell find schema -name '*.sql') $(wildcard src/analyzer/render/page/*) \
	src/analyzer/blame/owner/transfers.txt

# In `make deps GOAL` nothing is compiled before the packages that GOAL needs are there.
goal_is = $(filter $(1),$(MAKECMDGOALS))
AFTER_DEPS := $(call goal_is,deps)

.PHONY: all deps demo clean
all: $(BUILD)/refcnt-collect $(BUILD)/refcnt-analyze $(BUILD)/refcnt-agent.so $(BUILD)/presets

$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

define compile_agent
	$(call say,AGENT,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(AGENT_CFLAGS) -MMD -MP -c $< -o $@
endef
$(BUILD)/agent/%.o: %.c | $(AFTER_DEPS)
	$(compile_agent)
$(BUILD)/agent/%.o: %.S | $(AFTER_DEPS)
	$(compile_agent)

$(BUILD)/libcommon.a: $(COMMON_OBJECTS)
$(BUILD)/%.a:
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/refcnt-collect: $(COLLECTOR_OBJECTS) $(BUILD)/libcommon.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) $^ $(COLLECTOR_LIBS) -o $@

$(BUILD)/refcnt-analyze: $(ANALYZER_OBJECTS) $(BUILD)/libcommon.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) $^ $(ANALYZER_LIBS) -o $@

$(BUILD)/refcnt-agent.so: $(AGENT_OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(AGENT_CFLAGS) $(AGENT_LDFLAGS) $^ -l:libzstd.a -lgcc -o $@

$(BUILD)/presets:
	@mkdir -p $(@D)
	$(Q)ln -sfnr src/collector/presets $@

# The compiler's dependency lists leave out what the assembler includes.
$(call objects,obj,$(shell grep -rlF --include='*.[cS]' .incbin src/analyzer)): $(EMBEDDED_FILES)

deps:
	$(Q)packaging/install-deps build $(if $(call goal_is,check% fuzz lint bench),check) \
		$(call goal_is,lint bench)

$(BUILD)/demo/playlist: examples/playlist.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -O2 -g $< -o $@

# The demo has worked if the analyzer exits with 1, for findings.
demo: all $(BUILD)/demo/playlist
	$(BUILD)/refcnt-collect -o $(BUILD)/demo/trace.zst $(BUILD)/demo/playlist
	@echo $(BUILD)/refcnt-analyze leaks $(BUILD)/demo/trace.zst
	@$(BUILD)/refcnt-analyze leaks $(BUILD)/demo/trace.zst; test $$? = 1

clean:
	rm -rf $(BUILD)

include packaging/install.mk tests/tests.mk $(wildcard bench/bench.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/agent -name '*.d' 2>/dev/null)
