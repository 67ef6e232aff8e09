# The static binary, and building on other systems.

PROGRAMS += build/programs/compare_decoders
test-programs: build/offcpu-flame-static
SHELL_FILES += tests/hosts/run

build/programs/decoder_%.o: collect/unwind/decoder_%.c collect/unwind/decoder.h | build/programs
	$(CC) $(PROGRAM_FLAGS) -I. -Ddecode_instruction=decode_with_$* -c -o $@ $<

build/programs/compare_decoders: tests/hosts/compare_decoders.c build/programs/decoder_zydis.o build/programs/decoder_capstone.o
	$(CC) $(PROGRAM_FLAGS) -I. -o $@ $^ -lZydis -lcapstone

.PHONY: test-hosts objects
objects: $(OBJECTS)

test-hosts:
	@scripts/install-packages hosts
	@$(MAKE) --no-print-directory -s -j$(JOBS) build/offcpu-flame-static
	@tests/hosts/run $(ONLY)
