# make          build build/offcpu-flame
# make install  install it under PREFIX; also uninstall, deb and dist
# make static   build build/offcpu-flame-static, which needs nothing of its host
# make demo      install what is missing, record a sample program, and name the SVG
# make check    run the tests that need no root
# make test     install what is missing, and run the linters and every test
# make test-storms run the long tests under heavy load, after a change to bpf/
# make incidents score the first finding on faults planted in real servers
# make incidents-production score it on cases shaped like production
# make bench    measure speed and memory beside other tools
# make format   lay out the C and the JavaScript
# make pictures record the sample again for the README's pictures

CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)
JOBS := $(shell nproc)
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

# Two libraries are optional. Each is used if it is there; OTF2=no and DECODER=none leave them out.
compiles = $(shell echo '$2' | $(CC) $(CFLAGS) -include $1 -fsyntax-only -x c - 2>/dev/null && echo yes)
ifndef OTF2
OTF2 := $(or $(call compiles,otf2/otf2.h,OTF2_CallingContextRef ref;),no)
endif
ifneq ($(ARCH)$(filter no,$(COLLECTOR)),x86_64)
override DECODER :=
else ifndef DECODER
DECODER := $(if $(call compiles,capstone/capstone.h,void *version_4 = cs_regs_access;),capstone,none)
endif

LIBRARIES := libxml-2.0 cairo fontconfig jansson libpcre2-8 zlib libprotobuf-c
ifneq ($(COLLECTOR),no)
LIBRARIES += libbpf libdw libelf liblzma ncursesw
endif
OTHER_LIBRARIES := -liberty $(if $(filter yes,$(OTF2)),-lotf2) -lm -pthread
DECODER_LIBRARY := $(if $(filter capstone,$(DECODER)),-lcapstone)
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(LIBRARIES) 2>/dev/null))
LDLIBS := $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) $(DECODER_LIBRARY) $(OTHER_LIBRARIES)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -isystem build $(LIBRARY_FLAGS)
HARDENING := -fstack-protector-strong -D_FORTIFY_SOURCE=2
SANITIZERS := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -I. -D__TARGET_ARCH_$(ARCH) \
	-idirafter $(SYSROOT)/usr/include/$(ARCH)-linux-gnu

MODULES := $(sort $(shell find core collect render -name '*.c')) build/pprof.pb-c.c
MODULES := $(filter-out %_x86_64.c %_aarch64.c collect/unwind/decoder_%,$(MODULES)) \
	$(filter %_$(ARCH).c %/decoder_$(or $(DECODER),none).c,$(MODULES))
COMMANDS := $(filter-out cli/without_%,$(wildcard cli/*.c))
ifneq ($(OTF2),yes)
MODULES := $(filter-out render/export/otf2%,$(MODULES))
COMMANDS := $(COMMANDS:cli/archive.c=cli/without_otf2.c)
endif
SOURCES := $(MODULES) $(COMMANDS)
ifeq ($(COLLECTOR),no)
TRACING_SOURCES := collect/% render/terminal/% $(patsubst %,cli/%.c,record continuous writers series events top offcputime doctor)
SOURCES := $(filter-out $(TRACING_SOURCES),$(SOURCES)) collect/options.c collect/os/files.c collect/raw/states.c cli/without_collector.c
endif
OBJECTS := $(SOURCES:%.c=build/release/%.o)
CHOICES := build/choices-$(or $(COLLECTOR),yes)-$(OTF2)-$(DECODER)

GENERATED_HEADERS := build/offcpu.skel.h build/symbol.skel.h build/syscall_list.h build/pprof.pb-c.h

.DELETE_ON_ERROR:
.PHONY: all clean demo pictures

all: build/offcpu-flame

build/offcpu-flame: $(OBJECTS) $(CHOICES)
	$(CC) $(CFLAGS) -flto=auto $(LDFLAGS) -Wl,-z,relro,-z,now -o $@ $(OBJECTS) $(LDLIBS)

# So that another choice of parts links anew.
build/choices-%:
	@mkdir -p $(@D) && rm -f build/choices-* && touch $@
	@$(if $(filter yes,$(OTF2)),,echo "Building without OTF2 (libotf2-trace-dev), so -o NAME.otf2 will be refused.")
	@$(if $(filter none,$(DECODER)),echo "Building without Capstone (libcapstone-dev): stacks through musl will be cut short.")

build/release/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CFLAGS) $(LTO) -Wa,-Ibuild -MMD -MP -c -o $@ $<

build/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) -Wa,-Ibuild -MMD -MP -c -o $@ $<

# Reading a large file is a few small functions in several files. The rest would only slow each link.
$(foreach folder,util profile formats/read,build/release/core/$(folder)/%.o): LTO := -flto

# Older verifiers refuse a struct whose padding is not initialised, so the compiler fills it in.
build/offcpu.bpf.o build/symbol.bpf.o: build/%.o: bpf/%.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -g -ftrivial-auto-var-init=pattern -Wall $(if $(WERROR),-Werror) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

build/offcpu.bpf.o: $(wildcard bpf/*.h bpf/*/*.h)

build/%.skel.h: build/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@

include templates/scripts.mk

# The servers' rules come first, so that they win over the general ones.
RULE_FILES := $(sort $(wildcard core/rules/data/servers/*.rules)) $(sort $(wildcard core/rules/data/*.rules))
build/rules.bundle: $(RULE_FILES) $(wildcard core/rules/data core/rules/data/servers)
	@mkdir -p $(@D)
	for file in $(RULE_FILES); do printf '%s\0' $${file#core/rules/data/}; cat $$file; printf '\0'; done > $@

build/syscall_list.h:
	@mkdir -p $(@D)
	$(CC) -dM -E -include sys/syscall.h - </dev/null | sed -nE 's/^#define SYS_(\w+) .*/SYSCALL(\1)/p' | sort > $@

build/pprof.pb-c.c build/pprof.pb-c.h &: core/formats/pprof.proto
	@mkdir -p build
	protoc-c --proto_path=core/formats --c_out=build pprof.proto

# The compiler leaves generated headers out of its lists of dependencies.
objects_of = $(foreach variant,release sanitized fuzzing,$(1:%=build/$(variant)/%.o))
$(call objects_of,$(basename $(wildcard collect/backends/bpf/*.c))): build/offcpu.skel.h
$(call objects_of,collect/symbols/kernel_lookup): build/symbol.skel.h
$(call objects_of,core/rules/active): build/rules.bundle
$(call objects_of,collect/events/syscalls): build/syscall_list.h
$(call objects_of,core/formats/read/pprof render/export/pprof): build/pprof.pb-c.h
build/release/render/flamegraph/templates.o build/sanitized/render/flamegraph/templates.o: build/picture.bundle.js \
	build/report.bundle.js $(wildcard templates/*.css templates/*.html)

build/samples/%: samples/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -fomit-frame-pointer -pthread -o $@ $<

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -s -j$(JOBS) all build/samples/shop
	@scripts/demo

pictures: all build/samples/shop
	scripts/pictures

clean:
	rm -rf build

include packaging/install.mk packaging/static.mk tests/tests.mk
-include $(shell find build/release build/sanitized build/fuzzing -name '*.d' 2>/dev/null)
