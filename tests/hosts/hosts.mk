# The static binary, and building on other systems.

compiled-programs: build/offcpu-flame-static
SHELL_FILES += tests/hosts/run

.PHONY: test-hosts objects
objects: $(OBJECTS)

test-hosts:
	@scripts/install-packages hosts
	@$(MAKE) --no-print-directory -s -j$(JOBS) build/offcpu-flame-static
	@tests/hosts/run $(ONLY)
