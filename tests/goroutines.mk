# The Go programs that the tests trace, all stripped, and the tool for images of their memory.

GO_BUILD = GOCACHE=$$PWD/build/go GOFLAGS= go build
PROGRAMS += $(patsubst tests/programs/go/%.go,build/programs/go_%,$(wildcard tests/programs/go/*.go)) \
	build/programs/go_parked_pie build/programs/go_image
SHELL_FILES += tests/data/go/save

build/programs/go_%: tests/programs/go/%.go
	$(GO_BUILD) -ldflags='-s -w' -o $@ $<

# As many distributions build theirs.
build/programs/go_%_pie: tests/programs/go/%.go
	$(GO_BUILD) -buildmode=pie -ldflags='-s -w -linkmode=external' -o $@ $<

build/programs/go_image: $(patsubst %.c,build/sanitized/%.o,$(MODULES) tests/programs/go/image.c)
	$(CC) $(SANITIZERS) -o $@ $^ $(LDLIBS)
