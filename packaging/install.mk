# make install, uninstall and dist. The commands find their files relative to themselves, so the
# layout under PREFIX is fixed and the tree as a whole can be moved.

PREFIX ?= /usr/local

# Directories under PREFIX, and what goes in each.
bin_FILES := $(BUILD)/refcnt-collect $(BUILD)/refcnt-analyze
lib/refcnt_FILES := $(BUILD)/refcnt-agent.so
include_FILES := src/collector/refcnt.h
share/pkgconfig_FILES := $(BUILD)/refcnt.pc
share/bash-completion/completions_FILES := $(addprefix $(BUILD)/completions/refcnt-,collect analyze)
share/man/man1_FILES := $(wildcard man/*.1)
share/man/man3_FILES := $(wildcard man/*.3)
share/man/man5_FILES := $(wildcard man/*.5)
share/man/man7_FILES := $(wildcard man/*.7)
share/refcnt/presets_FILES := $(wildcard src/collector/presets/*.*)
share/refcnt/schema_FILES := $(wildcard schema/*.sql)
share/refcnt/schema/reports_FILES := $(wildcard schema/reports/*.sql)
share/doc/refcnt_FILES := $(wildcard README.md)
share/doc/refcnt/docs_FILES := $(wildcard docs/*.*)
share/doc/refcnt/examples_FILES := $(wildcard examples/*.c)

INSTALL_DIRS := $(sort $(foreach name,$(filter bin_% lib/% include_% share/%,$(.VARIABLES)), \
	$(if $($(name)),$(name:_FILES=))))
destination = '$(DESTDIR)$(PREFIX)/$(1)'

define newline


endef

$(BUILD)/refcnt.pc: packaging/refcnt.pc.in Makefile
	@mkdir -p $(@D)
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/completions/%: packaging/completion.bash
	$(Q)install -D -m 644 $< $@

.PHONY: install uninstall dist
install: $(foreach dir,$(INSTALL_DIRS),$($(dir)_FILES))
	$(foreach dir,$(INSTALL_DIRS),$(Q)install -D -m $(if $(filter bin,$(dir)),755,644) \
		-t $(call destination,$(dir)) $($(dir)_FILES)$(newline))
	@echo 'Installed in $(DESTDIR)$(PREFIX)'

uninstall:
	$(Q)rm -f $(foreach dir,$(INSTALL_DIRS), \
		$(foreach file,$(notdir $($(dir)_FILES)),$(call destination,$(dir)/$(file))))
	$(Q)for dir in $(foreach dir,lib share share/doc,$(call destination,$(dir)/refcnt)); do \
		test ! -d "$$dir" || find "$$dir" -type d -empty -delete; \
	done

dist:
	@mkdir -p $(BUILD)
	$(Q)git diff --quiet HEAD || echo 'warning: uncommitted changes are left out' >&2
	$(Q)git archive --prefix=refcnt-$(VERSION)/ -o $(BUILD)/refcnt-$(VERSION).tar.gz HEAD
	@echo $(BUILD)/refcnt-$(VERSION).tar.gz
