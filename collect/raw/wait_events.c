#include "collect/raw/wait_events.h"

#include "core/formats/wait_events.h"

static void drop_shortest(struct wait_events *waits)
{
	AUTO_FREE uint64_t *lengths = allocate(waits->list.count, sizeof(*lengths));
	size_t kept = 0;

	for (size_t i = 0; i < waits->list.count; i++)
		lengths[i] = waits->list.at[i].ns;
	waits->floor_ns = floor_that_keeps(lengths, waits->list.count, MAX_WAIT_EVENTS * 3 / 4);
	list_for_each(wait, &waits->list)
		if (wait->ns >= waits->floor_ns)
			waits->list.at[kept++] = *wait;
	waits->list.count = kept;
}

void wait_events_add(struct wait_events *waits, struct aggregates *aggregates,
		     struct wait_record wait)
{
	if (!waits->wanted || wait.ns < waits->floor_ns)
		return;
	if (wait.key.stack == STACK_NOT_SAMPLED)
		wait.key.stack = EVENT_NOT_SAMPLED;
	else
		aggregates_resolve(aggregates, &wait.key);
	list_add(&waits->list, wait);
	if (waits->list.count == MAX_WAIT_EVENTS)
		drop_shortest(waits);
}
