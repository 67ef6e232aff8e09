#include "collect/raw/states.h"

#include <ctype.h>

#include "collect/collect.h"

static const struct {
	char letter;
	const char *names;
} states[STATE_COUNT] = {
	[STATE_RUNNABLE] = { 'R', "r runnable running preempted" },
	[STATE_SLEEPING] = { 'S', "s sleeping interruptible" },
	[STATE_UNINTERRUPTIBLE] = { 'D', "d uninterruptible" },
	[STATE_STOPPED] = { 'T', "t stopped traced" },
	[STATE_IDLE] = { 'I', "i idle" },
	[STATE_OTHER] = { '?', "other" },
	[STATE_RUNNING] = { 'C', "" },
};

char state_letter(enum thread_state state)
{
	return states[state].letter;
}

static bool add_state(const char *word, struct state_filter *filter)
{
	if (is_digit(word[0])) {
		char *end;
		unsigned long mask = strtoul(word, &end, starts_with(word, "0x") ? 16 : 10);

		filter->kernel_mask |= mask;
		filter->states |= (uint32_t)!mask << STATE_RUNNABLE;
		return !*end && mask <= UINT32_MAX;
	}
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		if (slice_matches(slice_of(word), states[state].names)) {
			filter->states |= 1U << state;
			return true;
		}
	}
	return false;
}

bool state_filter_parse(const char *text, struct state_filter *filter_ret)
{
	AUTO_FREE char *copy = copy_string(text);
	char *rest = copy;

	for (char *letter = copy; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	*filter_ret = (struct state_filter){ .spelled = text };
	for (const char *word; (word = strsep(&rest, ","));)
		if (!add_state(word, filter_ret))
			return false;
	return true;
}
