#include "core/formats/read/perf_line.h"

#include <ctype.h>

#include "core/util/units.h"

static bool parse_time_word(struct slice word, uint64_t *ns_ret)
{
	struct decimal seconds;

	if (word.length < 4 || !is_digit(word.at[0]) || word.at[word.length - 1] != ':' ||
	    !memchr(word.at, '.', word.length))
		return false;
	word.length--;

	enum decimal_status status = decimal_parse(word, &seconds);

	/* Older perf gives off-CPU totals a dummy time near 2^64. */
	*ns_ret = status == DECIMAL_OK
			  ? scale_rounded(seconds.digits, NS_PER_S, power_of_ten(seconds.decimals))
			  : 0;
	return status != DECIMAL_INVALID;
}

static bool is_cpu_word(struct slice word)
{
	return word.length > 2 && word.at[0] == '[' && word.at[word.length - 1] == ']' &&
	       (is_digit(word.at[1]) || word.at[1] == '-') && is_digit(word.at[word.length - 2]);
}

static bool parse_tid_word(struct slice word, uint32_t *tid_ret)
{
	const char *slash = word.length ? memchr(word.at, '/', word.length) : NULL;
	uint64_t tid = 0;

	if (slash)
		word = slice_between(slash + 1, slice_end(word));
	if (!slice_is(word, "-1") && !slice_to_number(word, &tid))
		return false;
	*tid_ret = tid;
	return true;
}

/* The fields `misc`, such as U or Sp, and `tod`, such as 2024-05-01 12:00:00.123456. */
static bool is_optional_word(struct slice word)
{
	size_t flags = 0;

	while (flags < word.length && word.at[flags] && strchr("KUHGgMESp", word.at[flags]))
		flags++;
	return word.length && (flags == word.length || (word.length >= 8 && is_digit(word.at[0]) &&
							(word.at[2] == ':' || word.at[4] == '-')));
}

/* Works from the right, since the thread's name may hold anything. */
static bool parse_task(struct slice task, struct perf_header *header)
{
	struct slice word = slice_take_last_word(&task);

	while (is_optional_word(word))
		word = slice_take_last_word(&task);
	if (is_cpu_word(word))
		word = slice_take_last_word(&task);
	header->comm = slice_trim(task);
	header->has_tid = parse_tid_word(word, &header->tid);
	return header->has_tid;
}

static bool parse_event(struct slice rest, struct perf_header *header)
{
	struct slice word = slice_take_word(&rest);

	header->has_period = slice_to_number(word, &header->period);
	if (header->has_period)
		word = slice_take_word(&rest);
	if (slice_ends(word, ":"))
		word.length--;
	else if (word.length && !slice_starts(word, "PERF_RECORD_"))
		return false;
	header->event = word;
	header->fields = slice_trim(rest);
	return true;
}

/* With no thread id, only an event after the time tells a header from other text. */
static bool parse_lone_name(struct slice task, struct slice rest, struct perf_header *header)
{
	struct slice name = task;

	header->comm = slice_trim(is_cpu_word(slice_take_last_word(&name)) ? name : task);
	return parse_event(rest, header) && header->event.length;
}

bool perf_parse_bare_header(struct slice line, struct perf_header *header_ret)
{
	struct slice task = line;

	*header_ret = (struct perf_header){ .event = slice_of("samples") };
	header_ret->has_period =
		slice_to_number(slice_take_last_word(&task), &header_ret->period) &&
		parse_task(task, header_ret) && header_ret->comm.length;
	return header_ret->has_period || (parse_task(line, header_ret) && header_ret->comm.length);
}

static bool parse_without_time(struct slice line, struct slice event, struct perf_header *header)
{
	struct slice task = slice_between(line.at, event.at), shorter = task;
	struct slice last = slice_take_last_word(&shorter);
	uint64_t period;

	if (slice_to_number(last, &period) && parse_task(shorter, header) && header->comm.length)
		return parse_event(slice_between(last.at, slice_end(line)), header);
	return parse_task(task, header) && header->comm.length &&
	       parse_event(slice_between(event.at, slice_end(line)), header);
}

bool perf_parse_header(struct slice line, struct perf_header *header_ret)
{
	struct slice rest = line, first_event = {};

	*header_ret = (struct perf_header){};
	for (struct slice word; (word = slice_take_word(&rest)).length;) {
		if (word.at[word.length - 1] != ':')
			continue;
		if (parse_time_word(word, &header_ret->time_ns) &&
		    (parse_task(slice_between(line.at, word.at), header_ret) ||
		     parse_lone_name(slice_between(line.at, word.at), rest, header_ret))) {
			header_ret->has_time = true;
			return parse_event(rest, header_ret);
		}
		if (!first_event.length && word.at > line.at && isalpha((unsigned char)word.at[0]))
			first_event = word;
	}
	return first_event.length && parse_without_time(line, first_event, header_ret);
}

struct slice perf_frame_text(struct slice line)
{
	static const bool is_hex[256] = { ['0' ... '9'] = true, ['a' ... 'f'] = true };
	size_t length = 0;

	while (length < line.length && is_hex[(unsigned char)line.at[length]])
		length++;
	if (!length || length == line.length || !is_blank(line.at[length]))
		return (struct slice){};
	return slice_trim(slice_between(line.at + length, slice_end(line)));
}

void perf_split_frame(struct slice text, struct slice *symbol_ret, struct slice *module_ret)
{
	size_t start = text.length, depth = 0;

	*symbol_ret = text;
	*module_ret = slice_of("");
	if (!slice_ends(text, ")"))
		return;
	do {
		start--;
		depth += text.at[start] == ')';
		depth -= text.at[start] == '(';
	} while (depth && start);
	if (depth || (start && !is_blank(text.at[start - 1])))
		return;
	*symbol_ret = slice_trim((struct slice){ text.at, start });
	*module_ret = slice_between(text.at + start + 1, slice_end(text) - 1);
}

struct slice perf_field(struct slice fields, const char *name_and_sign)
{
	const char *found = slice_find(fields, name_and_sign);
	struct slice rest = slice_between(found ? found + strlen(name_and_sign) : slice_end(fields),
					  slice_end(fields));

	return slice_take_word(&rest);
}

bool perf_is_source_line(struct slice line)
{
	struct slice place = slice_take_word(&line);
	const char *colon = place.length ? memrchr(place.at, ':', place.length) : NULL;
	uint64_t number;

	return (!line.length || slice_starts(slice_trim(line), "(")) &&
	       (slice_ends(place, "]") ||
		(colon && slice_to_number(slice_between(colon + 1, slice_end(place)), &number)));
}
