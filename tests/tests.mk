# The programs that the tests trace, the unit tests, and the checks.

PROGRAM_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -fomit-frame-pointer -pthread
PROGRAM_HEADERS := $(wildcard tests/programs/*.h)
PROGRAMS := $(patsubst tests/programs/%.c,build/programs/%,$(filter-out %/plugin.c,$(wildcard tests/programs/*.c))) \
	$(addprefix build/programs/,planted_scrambled known_waits_musl known_waits_bare first.so other.so first_musl.so tokio_shop tokio_tasks \
	journal_go journal_rust journal_cxx)
# Those that the tests of make check need.
CHECK_PROGRAMS := $(addprefix build/programs/,first.so go_image)
UNIT_OBJECTS := $(patsubst %.c,build/sanitized/%.o,$(MODULES) $(wildcard tests/unit/*.c))
C_FILES := $(sort $(shell find bpf core collect render cli packaging samples tests -name '*.[ch]'))
SHELL_FILES := .ci/run $(wildcard scripts/*) $(wildcard packaging/make-*) tests/fuzz/run tests/run tests/vm/run tests/vm/init tests/vm/arm64

# Other makefiles under tests/ add to the variables above, with rules of their own.
include $(filter-out tests/tests.mk,$(wildcard tests/*.mk tests/*/*.mk))

.PHONY: check test test-storms test-timing test-vm test-arm64 fuzz check-programs test-programs compiled-programs bench lint format

$(PROGRAMS): | build/programs
build/programs:
	@mkdir -p $@

build/programs/%: tests/programs/%.c $(PROGRAM_HEADERS)
	$(CC) $(PROGRAM_FLAGS) -o $@ $<

build/programs/planted_scrambled: tests/programs/planted.c $(PROGRAM_HEADERS)
	$(CC) $(PROGRAM_FLAGS) -DSCRAMBLED -o $@ $<

build/programs/inlined: PROGRAM_FLAGS += -g

# musl comes without the kernel's headers.
build/programs/%_musl: tests/programs/%.c $(PROGRAM_HEADERS)
	musl-gcc $(PROGRAM_FLAGS) -idirafter /usr/include -idirafter /usr/include/$(ARCH)-linux-gnu -o $@ $<

build/programs/first_musl.so: tests/programs/plugin.c $(PROGRAM_HEADERS)
	musl-gcc $(PROGRAM_FLAGS) -DNAP=nap_in_first -shared -fPIC -o $@ $<

build/programs/%_bare: tests/programs/%.c $(PROGRAM_HEADERS)
	$(CC) $(PROGRAM_FLAGS) -fno-asynchronous-unwind-tables -o $@ $<

build/programs/%.so: tests/programs/plugin.c $(PROGRAM_HEADERS)
	$(CC) $(PROGRAM_FLAGS) -DNAP=nap_in_$* -shared -fPIC -o $@ $<

build/programs/journal_go: tests/programs/runtimes/journal.go
	GOCACHE=$$PWD/build/go GOFLAGS= go build -ldflags='-s -w' -o $@ $<

build/programs/journal_rust: tests/programs/runtimes/journal.rs
	/usr/bin/rustc --edition 2021 -O -o $@ $<

build/programs/journal_cxx: tests/programs/runtimes/journal.cc
	$(CXX) -O2 -fomit-frame-pointer -pthread -o $@ $<

# With Debian's crates, and from a copy, so that the lock file stays out of the source.
build/programs/tokio_shop build/programs/tokio_tasks &: $(wildcard tests/programs/tokio/*)
	@mkdir -p build/tokio && cp $^ build/tokio
	cd build/tokio && CARGO_HOME=$$PWD/home RUSTC=/usr/bin/rustc /usr/bin/cargo build --quiet --release --offline \
		--config 'source.crates-io.replace-with="debian"' --config 'source.debian.directory="/usr/share/cargo/registry"'
	cp build/tokio/target/release/tokio_shop build/tokio/target/release/tokio_tasks build/programs

build/sanitized/tests/unit/sampler_test.o build/tidied/tests/unit/sampler_test: LANGUAGE += -iquote tests/unit/stubs

build/unit-tests: $(UNIT_OBJECTS)
	$(CC) $(SANITIZERS) -o $@ $^ $(LDLIBS) $(shell pkg-config --libs check)

build/offcpu-flame-sanitized: $(SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^ $(LDLIBS)

node_modules/.package-lock.json: package-lock.json
	@echo "Installing the linters and the browser driver into node_modules."
	npm ci --ignore-scripts --no-audit --no-fund --silent

check-programs: all build/offcpu-flame-sanitized build/unit-tests $(CHECK_PROGRAMS) \
	node_modules/.package-lock.json
test-programs: check-programs compiled-programs
# The one that takes longest comes first.
compiled-programs: build/programs/tokio_shop $(PROGRAMS) build/unit-tests build/samples/shop

# $(call prepare,check) installs the packages of that tier, and builds its programs.
prepare = scripts/install-packages $1 && $(MAKE) --no-print-directory -s -j$(JOBS) WERROR=1 $1-programs

check:
	@$(call prepare,check)
	@tests/run check

test:
	@tests/run all

test-storms:
	@$(call prepare,test)
	@tests/run storms

ROUNDS ?= 10
test-timing:
	@$(call prepare,test)
	@tests/run timing $(ROUNDS)

KERNELS ?= 6.1 6.12 6.12-rt
test-vm:
	@scripts/install-packages guests
	@$(call prepare,test)
	@tests/run guests $(KERNELS)

FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 600

build/fuzzing/%.o: %.c | $(GENERATED_HEADERS) build/picture.bundle.js build/report.bundle.js
	@mkdir -p $(@D)
	$(CLANG) $(LANGUAGE) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -Wa,-Ibuild -MMD -MP -c -o $@ $<

build/fuzzer: $(patsubst %.c,build/fuzzing/%.o,$(MODULES) tests/fuzz/fuzz.c)
	$(CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

fuzz:
	@scripts/install-packages fuzz
	@$(MAKE) --no-print-directory -s -j$(JOBS) all build/fuzzer
	@tests/fuzz/run $(FUZZ_SECONDS) $(ONLY)

test-arm64:
	@scripts/install-packages arm64
	@tests/vm/arm64

bench:
	@scripts/install-packages bench
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(PROGRAMS) node_modules/.package-lock.json
	@node tests/bench/run.js $(ONLY)

# One file at a time: given several, clang-tidy 14 sees va_start in the first alone.
TIDIED := $(patsubst %.c,build/tidied/%,$(filter %.c,$(C_FILES)))
.PHONY: lint-format lint-tidy lint-scripts lint-types lint-shell

lint: lint-format lint-tidy lint-scripts lint-types lint-shell

lint-format: node_modules/.package-lock.json
	clang-format --dry-run -Werror $(C_FILES)
	npx prettier --check --log-level warn templates tests '*.js'

lint-tidy: $(TIDIED)

build/tidied/%: %.c .clang-tidy $(filter %.h,$(C_FILES)) $(GENERATED_HEADERS)
	clang-tidy --quiet $< -- $(if $(filter bpf/%,$<),$(BPF_FLAGS),$(LANGUAGE)) -fno-caret-diagnostics
	@mkdir -p $(@D) && touch $@

lint-scripts: node_modules/.package-lock.json
	npx eslint --max-warnings 0 .

lint-types: node_modules/.package-lock.json
	npx tsc -p templates

# Each incident's case would have the libraries that it sources checked once more.
lint-shell:
	shellcheck $(filter-out $(INCIDENT_CASES),$(SHELL_FILES))
	shellcheck --norc --shell=bash --exclude=SC1091 $(filter $(INCIDENT_CASES),$(SHELL_FILES))

format: node_modules/.package-lock.json
	clang-format -i $(C_FILES)
	npx prettier --write --log-level warn templates tests '*.js'
