#include "collect/tasks/checks.h"

void task_checks_add(struct task_checks *checks, uint64_t address, uint64_t value)
{
	checks->words[checks->count] = (struct remote_range){ address, sizeof(value) };
	checks->values[checks->count] = value;
	checks->tasks[checks->count] = checks->list->tasks.count - 1;
	if (++checks->count == MAX_REMOTE_RANGES)
		task_checks_run(checks);
}

/* One that has gone must not fail the others. */
static void read_words(const struct task_checks *checks, uint64_t *values_ret)
{
	CLEANUP(page_cache_free) struct page_cache fresh = { checks->memory };

	for (size_t i = 0; i < checks->count; i++)
		values_ret[i] = page_cache_word(&fresh, checks->words[i].address);
}

void task_checks_run(struct task_checks *checks)
{
	uint64_t values[MAX_REMOTE_RANGES];

	if (checks->count &&
	    !checks->memory->read(checks->memory, checks->words, checks->count, values))
		read_words(checks, values);
	for (size_t i = 0; i < checks->count; i++)
		if (values[i] != checks->values[i])
			checks->list->tasks.at[checks->tasks[i]].state = TASK_TORN;
	checks->count = 0;
}
