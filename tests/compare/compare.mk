# make compare-release: builds the release from git's history, and lists where our outputs differ.

RELEASE ?= d86f505
RELEASED_BINARY ?= build/releases/$(RELEASE)/build/offcpu-flame

.PHONY: compare-release

build/releases/%/build/offcpu-flame:
	mkdir -p build/releases/$* && git archive $* | tar -x -C build/releases/$*
	$(MAKE) --no-print-directory -C build/releases/$* all

compare-release:
	@scripts/install-packages test
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(RELEASED_BINARY) \
		$(addprefix build/programs/,known_waits first.so held known_io timed storm)
	@node tests/compare/run.js $(RELEASED_BINARY) $(ONLY)
