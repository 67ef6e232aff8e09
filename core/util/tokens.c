/*
 * A number or a hexadecimal string is an id from a certain length on. Any other long run of letters
 * and digits gets a score, which is roughly the evidence in bits that it was drawn at random. That
 * keeps `TransactionRoundDefiningUpdate`, and masks `k3j9x0qpl2mzv8ab`.
 */
#include "core/util/tokens.h"

#include <ctype.h>

enum {
	LEAST_NUMBER_DIGITS = 9, /* a date has eight */
	LEAST_HEX_DIGITS = 8,
	LEAST_TOKEN_LENGTH = 16,
	LEAST_UNBROKEN_LENGTH =
		24, /* a name this long has capitals or separators between its words */
};

static size_t count_of(struct slice text, int (*is_of_class)(int))
{
	size_t count = 0;

	for (size_t i = 0; i < text.length; i++)
		count += is_of_class((unsigned char)text.at[i]) != 0;
	return count;
}

static double letter_evidence(char letter)
{
	if (strchr("aeinorst", tolower(letter)))
		return -1;
	if (strchr("cdlmpu", tolower(letter)))
		return 0;
	return strchr("bfghy", tolower(letter)) ? 1 : 2.5;
}

static bool is_consonant(char character)
{
	return isalpha(character) && !strchr("aeiouy", tolower(character));
}

/* Of the character at `at`, given those before it. */
static double sequence_evidence(const char *at, size_t before)
{
	if (!before || is_token_separator(at[0]) || is_token_separator(at[-1]))
		return 0;
	if (is_digit(at[0]) != is_digit(at[-1]))
		return 2.5;
	/* In CamelCase, a word has more than one small letter. */
	if (isupper(at[0]) && islower(at[-1]))
		return before > 1 && islower(at[-2]) ? 0 : 2.5;
	if (isupper(at[0]) && isupper(at[-1]))
		return 0.5;
	if (before > 1 && is_consonant(at[0]) && is_consonant(at[-1]) && is_consonant(at[-2]))
		return 1;
	return -0.5;
}

static bool looks_random(struct slice text)
{
	double evidence = 0;

	if (text.length < LEAST_TOKEN_LENGTH)
		return false;
	for (size_t i = 0; i < text.length; i++) {
		if (isalpha(text.at[i]))
			evidence += letter_evidence(text.at[i]);
		evidence += sequence_evidence(text.at + i, i);
	}
	return evidence > 0;
}

static bool is_id(struct slice run)
{
	size_t digits = count_of(run, isdigit);

	if (digits == run.length || digits >= LEAST_NUMBER_DIGITS)
		return digits >= LEAST_NUMBER_DIGITS;
	if (run.length >= LEAST_UNBROKEN_LENGTH && !count_of(run, isupper))
		return true;
	if (count_of(run, isxdigit) == run.length)
		return run.length >= (digits ? LEAST_HEX_DIGITS : LEAST_TOKEN_LENGTH);
	return looks_random(run);
}

static struct slice first_run(struct slice text)
{
	size_t length = 0;

	while (length < text.length && !is_token_separator(text.at[length]))
		length++;
	return (struct slice){ text.at, length };
}

static struct slice last_run(struct slice text)
{
	const char *start = slice_end(text);

	while (start > text.at && !is_token_separator(start[-1]))
		start--;
	return slice_between(start, slice_end(text));
}

static bool is_plain_word(struct slice run)
{
	return run.length >= 3 && count_of(run, islower) == run.length && !looks_random(run);
}

/* What is left of `upload_Xk3-aB9_qL_thumb` without the words at its ends. */
static struct slice without_outer_words(struct slice text)
{
	for (struct slice run; (run = first_run(text)).length < text.length && is_plain_word(run);)
		text = slice_between(slice_end(run) + 1, slice_end(text));
	for (struct slice run; (run = last_run(text)).length < text.length && is_plain_word(run);)
		text.length -= run.length + 1;
	return text;
}

/* Base64 has separators in its alphabet, so its runs may all be short. It mixes the two cases. */
static bool is_base64(struct slice text)
{
	size_t capitals = count_of(text, isupper), small = count_of(text, islower);

	return MIN(capitals, small) * 8 >= text.length && looks_random(text);
}

static void add_runs(struct text *text, struct slice rest)
{
	while (rest.length) {
		struct slice run = first_run(rest);

		if (is_id(run))
			text_add_char(text, '*');
		else
			text_add(text, run.at, run.length);
		if (run.length < rest.length)
			text_add_char(text, run.at[run.length++]);
		rest = slice_between(slice_end(run), slice_end(rest));
	}
}

void text_add_without_tokens(struct text *text, struct slice word)
{
	struct slice middle = without_outer_words(word);

	if (!is_base64(middle)) {
		add_runs(text, word);
		return;
	}
	text_add(text, word.at, middle.at - word.at);
	text_add_char(text, '*');
	text_add(text, slice_end(middle), slice_end(word) - slice_end(middle));
}
