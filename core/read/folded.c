/* Folded stacks with one count or two, and our detail lines. */
#include "core/read/reader.h"

/* A line that reads either way: `a 1 2` is a comparison, or the stack `a 1`. */
struct ambiguous_line {
	uint32_t caller;
	uint32_t leaf; /* among the held leaves, with its first count */
	struct decimal last_count;
};

/* Lines are held back for as long as all of them end in two numbers. */
struct folded {
	struct reader *reader;
	bool may_be_two_count;
	LIST(struct ambiguous_line) held;
	struct names held_leaves;
	struct text unescaped_root, unescaped_leaf;
};

static void folded_free(struct folded *folded)
{
	free(folded->held.at);
	names_free(&folded->held_leaves);
	text_free(&folded->unescaped_root);
	text_free(&folded->unescaped_leaf);
}

static struct slice unescape(struct text *scratch, struct slice name, const char *escape)
{
	text_cut(scratch, 0);
	text_add(scratch, name.at, escape - name.at);
	text_add_char(scratch, escape[3] == '3' ? '#' : ' ');
	text_add(scratch, escape + 4, slice_end(name) - escape - 4);
	return (struct slice){ scratch->at, scratch->length };
}

static struct slice unescape_root(struct folded *folded, struct slice name)
{
	if (slice_starts(name, "\\x23") || slice_starts(name, "\\x20"))
		return unescape(&folded->unescaped_root, name, name.at);
	return name;
}

static uint32_t add_leaf(struct folded *folded, uint32_t caller, struct slice leaf)
{
	if (!caller)
		leaf = unescape_root(folded, leaf);

	const char *escape = leaf.length ? memrchr(leaf.at, '\\', leaf.length) : NULL;
	struct decimal number;

	if (escape && slice_starts(slice_between(escape, slice_end(leaf)), "\\x20") &&
	    (escape + 4 == slice_end(leaf) ||
	     decimal_parse(slice_between(escape + 4, slice_end(leaf)), &number) != DECIMAL_INVALID))
		leaf = unescape(&folded->unescaped_leaf, leaf, escape);
	return profile_child(folded->reader->profile, caller, leaf);
}

/* Adds all frames but the last, which is left in `stack`. This loop is most of a large render. */
static bool add_callers(struct folded *folded, struct slice *stack, uint32_t *caller_ret)
{
	struct profile *profile = folded->reader->profile;
	const char *at = stack->at, *end = slice_end(*stack), *semicolon;
	uint32_t node = 0;
	size_t depth = 1;

	for (; depth <= MAX_STACK_DEPTH && (semicolon = memchr(at, ';', end - at)); depth++) {
		struct slice frame = slice_between(at, semicolon);

		node = profile_child(profile, node, node ? frame : unescape_root(folded, frame));
		at = semicolon + 1;
	}
	*stack = slice_between(at, end);
	*caller_ret = node;
	return reader_check_depth(folded->reader, depth);
}

static struct slice trim_end(struct slice text)
{
	while (text.length && is_blank(text.at[text.length - 1]))
		text.length--;
	return text;
}

/* Takes the first of two counts off the leaf, if there is one. */
static bool take_first_count(struct slice *leaf, struct decimal *count_ret)
{
	struct slice rest = *leaf;

	if (decimal_parse(slice_take_last_word(&rest), count_ret) != DECIMAL_OK || !rest.length)
		return false;
	*leaf = trim_end(rest);
	return true;
}

static bool release_held(struct folded *folded, bool as_comparison)
{
	struct reader *reader = folded->reader;

	list_for_each(line, &folded->held) {
		struct slice leaf = names_slice(&folded->held_leaves, line->leaf);
		struct decimal before = {};

		if (as_comparison)
			take_first_count(&leaf, &before);

		uint32_t node = add_leaf(folded, line->caller, leaf);

		if (!reader_add(reader, BEFORE, node, before) ||
		    !reader_add(reader, AFTER, node, line->last_count))
			return false;
	}
	folded->held.count = 0;
	folded->may_be_two_count = false;
	return true;
}

static bool read_stack_line(struct folded *folded, struct slice line)
{
	struct reader *reader = folded->reader;
	struct slice stack = line, count = slice_take_last_word(&stack);
	struct decimal weight, first_count;
	uint32_t caller;

	switch (decimal_parse(count, &weight)) {
	case DECIMAL_INVALID:
		return reader_skip_line(
			reader,
			"'%.*s' is not a weight: a line ends in a space and a number with no sign",
			SLICE_ARGUMENT(count));
	case DECIMAL_TOO_LARGE:
		error_set(reader->error, ERROR_FAILED,
			  "the weight %.*s overflows 64 bits; scale the weights down first",
			  SLICE_ARGUMENT(count));
		return reader_locate_error(reader);
	case DECIMAL_OK:
		break;
	}
	stack = slice_trim(stack);
	if (!add_callers(folded, &stack, &caller))
		return false;
	if (folded->may_be_two_count) {
		if (take_first_count(&(struct slice){ stack.at, stack.length }, &first_count)) {
			list_add(&folded->held,
				 (struct ambiguous_line){
					 caller, names_add(&folded->held_leaves, stack), weight });
			return true;
		}
		if (reader->options->format == INPUT_TWO_COUNT)
			return reader_skip_line(reader, "it has one count, not two");
		if (!release_held(folded, false))
			return false;
	}
	return reader_add(reader, AFTER, add_leaf(folded, caller, stack), weight);
}

static bool read_detail_line(struct reader *reader, struct slice line)
{
	json_error_t problem;
	size_t prefix = strlen(DETAIL_PREFIX);
	AUTO_JSON json_t *object = json_loadb(line.at + prefix, line.length - prefix, 0, &problem);

	if (!json_is_object(object))
		return reader_skip_line(reader, "this detail is not a JSON object (%s)",
					object ? "it is an array" : problem.text);
	return profile_add_detail(reader->profile, AFTER, object, reader->error) ||
	       reader_locate_error(reader);
}

static bool read_line(struct folded *folded, struct slice line)
{
	if (line.at[0] != '#')
		return read_stack_line(folded, line);
	if (slice_starts(line, DETAIL_PREFIX))
		return read_detail_line(folded->reader, line);
	if (slice_starts(line, "# offcpu-flame/"))
		return reader_skip_line(
			folded->reader,
			"this detail is of another version, and needs a newer offcpu-flame");
	return true;
}

bool read_folded(struct reader *reader)
{
	enum input_format format = reader->options->format;
	CLEANUP(folded_free)
	struct folded folded = { reader, .may_be_two_count = format != INPUT_FOLDED };

	for (struct slice line; source_next_line(reader->source, &line);) {
		line = slice_trim(line);
		if (line.length && !read_line(&folded, line))
			return false;
	}
	if (!folded.held.count)
		return true;
	if (format == INPUT_AUTOMATIC)
		note(reader->options->listener, NOTE_INFO,
		     "%s: every line ends in two numbers, so it is read as a diff of before and after; --input folded takes the first as part of the name",
		     source_name(reader->source));
	reader->profile->is_comparison = true;
	return release_held(&folded, true);
}
