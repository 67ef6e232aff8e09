#include "core/util/utf16.h"

enum {
	HIGH_SURROGATE = 0xd800,
	LOW_SURROGATE = 0xdc00,
	SURROGATE_BITS = 10,
	FIRST_PAIRED = 0x10000,
};

static uint32_t unit_at(const char *bytes, bool is_big_endian)
{
	return (uint8_t)bytes[!is_big_endian] << 8 | (uint8_t)bytes[is_big_endian];
}

static bool is_surrogate(uint32_t unit, uint32_t kind)
{
	return unit >> SURROGATE_BITS == kind >> SURROGATE_BITS;
}

static bool put_utf8(uint32_t character, char **to, const char *end)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int following = (character >= 0x80) + (character >= 0x800) + (character >= FIRST_PAIRED);

	if (end - *to <= following)
		return false;
	*(*to)++ = (char)(lead[following] | character >> 6 * following);
	while (following--)
		*(*to)++ = (char)(0x80 | (character >> 6 * following & 0x3f));
	return true;
}

bool utf16_convert(struct slice *wide, bool is_big_endian, char **to, const char *end)
{
	while (wide->length >= 2) {
		uint32_t character = unit_at(wide->at, is_big_endian);
		size_t size = is_surrogate(character, HIGH_SURROGATE) ? 4 : 2;

		if (size > wide->length)
			break;

		uint32_t last = unit_at(wide->at + size - 2, is_big_endian);

		if (is_surrogate(last, LOW_SURROGATE) != (size == 4))
			return false;
		if (size == 4)
			character = FIRST_PAIRED +
				    ((character - HIGH_SURROGATE) << SURROGATE_BITS) +
				    (last - LOW_SURROGATE);
		if (!put_utf8(character, to, end))
			break;
		*wide = slice_between(wide->at + size, slice_end(*wide));
	}
	return true;
}
