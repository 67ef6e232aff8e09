/* Reads x86-64 code from standard input, and lists the instructions on which the decoders differ.
 */
#include "collect/unwind/decoder.h"

__typeof__(decode_instruction) decode_with_zydis, decode_with_capstone;

void out_of_memory(void)
{
	abort();
}

static bool agree(const struct instruction *a, const struct instruction *b)
{
	return a->operation == b->operation && a->length == b->length &&
	       a->writes_fp == b->writes_fp && a->offset == b->offset && a->target == b->target;
}

int main(void)
{
	static uint8_t code[16 << 20];
	size_t size = fread(code, 1, sizeof(code), stdin), count = 0, differing = 0;

	for (size_t at = 0; at < size; count++) {
		struct instruction zydis = { .length = 1 }, capstone = zydis;

		decode_with_zydis(code + at, size - at, at, &zydis);
		decode_with_capstone(code + at, size - at, at, &capstone);
		if (!agree(&zydis, &capstone)) {
			for (size_t i = 0; i < zydis.length; i++)
				printf("%02x", code[at + i]);
			printf(" at %#zx\n", at);
			differing++;
		}
		at += zydis.length;
	}
	printf("%zu instructions, %zu differ\n", count, differing);
	return 0;
}
