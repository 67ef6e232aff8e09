#include "core/profile/stats.h"
#include "core/util/hashmap.h"
#include "core/util/units.h"
#include "tests/unit/unit.h"

/* As a clock does, or the memory of a running program. */
static int changing_value(int *readings)
{
	return ++*readings == 1 ? 5 : -1000 * *readings;
}

START_TEST(a_value_is_read_once_to_bound_or_compare_it)
{
	int readings[4] = {};

	ck_assert_int_eq(MAX(changing_value(&readings[0]), 0), 5);
	ck_assert_int_eq(MIN(9, changing_value(&readings[1])), 5);
	ck_assert_int_eq(MIN(MAX(changing_value(&readings[2]), 0), 9), 5);
	ck_assert_int_eq(COMPARE(changing_value(&readings[3]), 0), 1);
}

START_TEST(table_agrees_with_an_array)
{
	AUTO_HASHMAP struct hashmap table = {};
	uint32_t expected[500] = {};

	for (int step = 0; step < 50000; step++) {
		uint64_t key = random_below(ARRAY_SIZE(expected)),
			 probe = random_below(ARRAY_SIZE(expected));

		expected[key] = random_below(3) ? 1 + random_below(1000) : 0;
		if (expected[key])
			hashmap_set(&table, key, expected[key]);
		else
			hashmap_remove(&table, key);
		ck_assert_uint_eq(hashmap_get(&table, probe), expected[probe]);
	}
}

START_TEST(any_bytes_become_valid_text_that_escaping_again_leaves_alone)
{
	for (int round = 0; round < 5000; round++) {
		AUTO_TEXT struct text once = {};
		char bytes[12];
		uint32_t character;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (char)random_below(256);
		text_add_printable(&once, bytes, sizeof(bytes));
		for (size_t at = 0, size; at < once.length; at += size) {
			size = utf8_decode(once.at + at, once.length - at, &character);
			ck_assert(size && character >= ' ' &&
				  (character < 0x7f || character >= 0xa0));
		}

		AUTO_FREE char *twice = printable_copy(once.at);

		ck_assert_str_eq(twice, once.at);
	}
}

START_TEST(decimals_read_back_exactly)
{
	struct decimal read;

	for (int round = 0; round < 5000; round++) {
		uint64_t digits = random_below(UINT64_MAX) >> random_below(64);
		unsigned decimals = random_below(MAX_DECIMALS + 1);

		ck_assert_int_eq(
			decimal_parse(slice_of(format_decimal(digits, decimals).text), &read),
			DECIMAL_OK);
		ck_assert_uint_eq(read.digits * power_of_ten(decimals - read.decimals), digits);
	}
	ck_assert_int_eq(decimal_parse(slice_of("18446744073709551616"), &read), DECIMAL_TOO_LARGE);
	ck_assert_int_eq(decimal_parse(slice_of("."), &read), DECIMAL_INVALID);
	ck_assert_int_eq(decimal_parse(slice_of("1e"), &read), DECIMAL_INVALID);
}

START_TEST(an_exponent_moves_the_point)
{
	static const char *const cases[][2] = { { "1e3", "1000" },	     { "2.5E+3", "2500" },
						{ "1e-05", "0.00001" },	     { "1200e-2", "12" },
						{ "15e-10", "0.000000002" }, { "4e-99", "0" } };
	struct decimal read;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert_int_eq(decimal_parse(slice_of(cases[i][0]), &read), DECIMAL_OK);

		struct phrase spelled = format_decimal(read.digits, read.decimals);

		ck_assert_str_eq(spelled.text, cases[i][1]);
	}
	ck_assert_int_eq(decimal_parse(slice_of("2e19"), &read), DECIMAL_TOO_LARGE);
	ck_assert_int_eq(decimal_parse(slice_of("12e345"), &read), DECIMAL_INVALID);
}

START_TEST(times_have_three_digits_and_the_right_unit)
{
	static const struct {
		double ns;
		const char *text;
	} cases[] = { { 0, "0 ns" },	    { 999.4, "999 ns" },   { 999.6, "1.00 µs" },
		      { 1234e6, "1.23 s" }, { 99.96e6, "100 ms" }, { 12345e9, "12,345 s" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct phrase phrase = format_time(cases[i].ns);

		ck_assert_str_eq(phrase.text, cases[i].text);
	}
}

START_TEST(lengths_of_time_parse)
{
	uint64_t ns;

	ck_assert(parse_time("0.5", NS_PER_S, &ns) && ns == 500 * NS_PER_MS);
	ck_assert(parse_time("2m", NS_PER_S, &ns) && ns == 120 * NS_PER_S);
	ck_assert(parse_time("250", NS_PER_US, &ns) && ns == 250000);
	ck_assert(!parse_time("-1", NS_PER_S, &ns) && !parse_time("5 parsecs", NS_PER_S, &ns));
}

static int compare_lengths(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

START_TEST(quantiles_are_within_a_quarter_of_the_truth)
{
	for (int round = 0; round < 50; round++) {
		CLEANUP(stats_free) struct wait_stats stats = {};
		uint64_t lengths[200];

		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
			lengths[i] = 1000 + (random_below(NS_PER_S) >> random_below(20));
			stats_add_wait(&stats, lengths[i], 1);
		}
		sort_items(lengths, ARRAY_SIZE(lengths), sizeof(*lengths), compare_lengths);
		ck_assert_double_eq_tol((double)stats_quantile(&stats, 0.5) / lengths[99], 1, 0.25);
		ck_assert_double_eq_tol((double)stats_quantile(&stats, 0.99) / lengths[197], 1,
					0.25);
	}
}

UNIT_SUITE("base", a_value_is_read_once_to_bound_or_compare_it, table_agrees_with_an_array,
	   any_bytes_become_valid_text_that_escaping_again_leaves_alone, decimals_read_back_exactly,
	   an_exponent_moves_the_point, times_have_three_digits_and_the_right_unit,
	   lengths_of_time_parse, quantiles_are_within_a_quarter_of_the_truth)
