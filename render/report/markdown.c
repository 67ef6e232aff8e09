#include "render/report/markdown.h"

#include <ctype.h>

#include "render/wording/wording.h"

enum {
	MIN_COMMIT_DIGITS = 7,
};

/* In a code span nothing is markup, given a fence longer than any run of backticks inside. */
static void add_code_span(struct text *out, struct slice name, bool in_table)
{
	size_t fence = 1;

	for (size_t i = 0, run = 0; i < name.length; i++) {
		run = name.at[i] == '`' ? run + 1 : 0;
		fence = MAX(fence, run + 1);
	}

	const char *padding = fence > 1 || !name.length ? " " : "";

	/* Two fences that touch would be one. */
	if (out->length && out->at[out->length - 1] == '`')
		text_add_char(out, ' ');
	for (size_t i = 0; i < fence; i++)
		text_add_char(out, '`');
	text_add_string(out, padding);
	for (size_t i = 0; i < name.length; i++) {
		/* A table is split at its bars before code spans are read. */
		if (in_table && name.at[i] == '|')
			text_add_string(out, i && name.at[i - 1] == '\\' ? " \\" : "\\");
		text_add_char(out, name.at[i]);
	}
	text_add_string(out, padding);
	for (size_t i = 0; i < fence; i++)
		text_add_char(out, '`');
}

static bool has_commit_id(struct slice word)
{
	size_t digits = 0;
	bool has_letter = false;

	for (size_t i = 0; i < word.length; i++) {
		digits = isxdigit((unsigned char)word.at[i]) ? digits + 1 : 0;
		has_letter = digits && (has_letter || !is_digit(word.at[i]));
		if (digits >= MIN_COMMIT_DIGITS && has_letter)
			return true;
	}
	return false;
}

/* @name, #1, GitLab's !1, ~label, %1, &1 and $1, :emoji:, a URL, a host's name, or KEY-1. */
static bool starts_reference(struct slice word, size_t at)
{
	unsigned char before = at ? word.at[at - 1] : ' ', after = word.at[at + 1];

	switch (word.at[at]) {
	case '.':
		return isalnum(before) && isalpha(after);
	case '-':
		return isalpha(before) && isdigit(after);
	case ':':
		return after == '/' || isalpha(after) || after == '+' || after == '-' ||
		       (!isdigit(before) && isdigit(after));
	default:
		return strchr("@#!~%&$", word.at[at]) && (isalnum(after) || strchr("_\"", after));
	}
}

/* Trackers look for these in the rendered text, where a backslash no longer helps. */
static bool would_be_linked(struct slice word)
{
	for (size_t i = 0; i + 1 < word.length; i++)
		if (starts_reference(word, i))
			return true;
	return has_commit_id(word);
}

static void add_word(struct text *out, struct slice word, bool in_table)
{
	if (would_be_linked(word)) {
		add_code_span(out, word, in_table);
		return;
	}
	for (size_t i = 0; i < word.length; i++) {
		if (strchr("\\`*_[]<>&|#~!@$", word.at[i]))
			text_add_char(out, '\\');
		text_add_char(out, word.at[i]);
	}
}

void add_markdown(struct text *out, const char *marked, bool in_table)
{
	for (const char *at = marked; *at;) {
		if (*at == *NAME_OPEN) {
			struct slice name = { at + 1, strcspn(at + 1, NAME_CLOSE) };

			add_code_span(out, name, in_table);
			at = slice_end(name) + (slice_end(name)[0] != '\0');
		} else {
			struct slice word = { at, strcspn(at, " " NAME_OPEN) ?: 1 };

			add_word(out, word, in_table);
			at = slice_end(word);
		}
	}
}
