# Installing and packaging.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define PROGRAM_VERSION "\(.*\)"/\1/p' core/util/base.h)
MANUAL_PAGES := offcpu-flame $(patsubst %,offcpu-flame-%,record render report diff top)

# Each is SOURCE:DESTINATION, under PREFIX.
INSTALLED := $(foreach page,$(MANUAL_PAGES),build/man/$(page).1:share/man/man1/$(page).1) \
	build/completion/bash:share/bash-completion/completions/offcpu-flame \
	build/completion/zsh:share/zsh/$(or $(ZSH_FOLDER),site-functions)/_offcpu-flame \
	build/completion/fish:share/fish/vendor_completions.d/offcpu-flame.fish \
	$(foreach file,README.md CHANGELOG.md $(shell find docs -type f),$(file):share/doc/offcpu-flame/$(file))
ifneq ($(COLLECTOR),no)
INSTALLED += build/offcpu-flame.service:lib/systemd/system/offcpu-flame.service
endif
source_of = $(firstword $(subst :, ,$(1)))
place_of = "$(DESTDIR)$(PREFIX)/$(lastword $(subst :, ,$(1)))"

.PHONY: install uninstall deb dist build/offcpu-flame.service

build/man/%.1: build/offcpu-flame
	@mkdir -p $(@D)
	$< describe man $(patsubst offcpu-flame-%,%,$(filter-out offcpu-flame,$*)) > $@

build/completion/%: build/offcpu-flame
	@mkdir -p $(@D)
	$< describe $* > $@

build/offcpu-flame.service: packaging/offcpu-flame.service
	@mkdir -p $(@D)
	sed 's|=/usr/bin/|=$(PREFIX)/bin/|' $< > $@

install: all $(foreach pair,$(INSTALLED),$(call source_of,$(pair)))
	install -D build/offcpu-flame $(call place_of,bin/offcpu-flame)
	@$(foreach pair,$(INSTALLED),install -D -m 644 $(call source_of,$(pair)) $(call place_of,$(pair)) &&) true

uninstall:
	rm -f $(foreach pair,bin/offcpu-flame $(INSTALLED),$(call place_of,$(pair)))
	@find $(call place_of,share/doc/offcpu-flame) -type d -empty -delete 2>/dev/null || true

deb:
	@scripts/install-packages deb
	rm -rf build/deb
	$(MAKE) --no-print-directory -s -j$(JOBS) install DESTDIR=build/deb/root PREFIX=/usr ZSH_FOLDER=vendor-completions
	packaging/make-deb $(VERSION)

ARCHITECTURES ?= x86_64 aarch64
dist:
	@scripts/install-packages dist
	@packaging/make-dist $(VERSION) $(ARCHITECTURES)
