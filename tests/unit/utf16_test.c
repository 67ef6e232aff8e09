#include <errno.h>
#include <iconv.h>

#include "core/util/utf16.h"
#include "tests/unit/unit.h"

/* Random input is cut anywhere, has stray surrogates, and may not fit. */
START_TEST(conversion_agrees_with_iconv)
{
	static const uint8_t high_bytes[] = {
		0, 0, 0x07, 0x08, 0xd7, 0xd8, 0xdb, 0xdc, 0xdf, 0xff
	};
	iconv_t converters[] = { iconv_open("UTF-8", "UTF-16LE"), iconv_open("UTF-8", "UTF-16BE") };

	for (int round = 0; round < 20000; round++) {
		bool is_big_endian = round % 2;
		char input[12], ours[20], theirs[20], *from = input, *to = theirs, *end = ours;
		size_t left = random_below(sizeof(input)), room = round % 5 ? 20 : random_below(20);
		struct slice wide = { input, left };

		for (size_t i = 0; i < sizeof(input); i += 2) {
			input[i + !is_big_endian] =
				(char)high_bytes[random_below(sizeof(high_bytes))];
			input[i + is_big_endian] = (char)random_below(256);
		}

		bool valid = utf16_convert(&wide, is_big_endian, &end, ours + room);
		bool failed =
			iconv(converters[is_big_endian], &from, &left, &to, &room) == (size_t)-1;

		ck_assert_uint_eq(wide.length, left);
		ck_assert_int_eq(end - ours, to - theirs);
		ck_assert(!memcmp(ours, theirs, end - ours));
		ck_assert((failed && errno == E2BIG) || valid == !(failed && errno == EILSEQ));
	}
	iconv_close(converters[0]);
	iconv_close(converters[1]);
}

UNIT_SUITE("utf16", conversion_agrees_with_iconv)
