#include "render/flamegraph/intervals.h"

#include "core/formats/embed.h"
#include "core/profile/timeline.h"

enum {
	INTERVAL_BYTES = 12, /* as estimated */
};

static void add_detail(struct intervals *intervals, const struct stack_detail *detail,
		       uint64_t offset, const struct classified_stack *wait, bool is_split)
{
	list_for_each(event, &detail->stats.events) {
		struct interval interval = { offset + event->start_ns, event->ns, event->tid,
					     wait };

		if (wait->kind == KIND_WOKEN) {
			interval.start_ns += event->ns - event->run_queue_ns;
			interval.ns = event->run_queue_ns;
		} else if (is_split) {
			interval.ns -= event->run_queue_ns;
		}
		if (interval.ns)
			list_add(intervals, interval);
	}
}

void intervals_gather(struct intervals *intervals_ret, const struct waits *waits,
		      const struct profile *unfiltered)
{
	uint64_t first_start_ns = timeline_start_ns(&waits->profile->sides[AFTER].details);

	*intervals_ret = (struct intervals){};
	list_for_each(wait, &waits->list) {
		const struct profile *source =
			wait->unfiltered_detail_count ? unfiltered : waits->profile;
		const struct details *details = &source->sides[AFTER].details;
		size_t count = wait->merged || !wait->weight
				       ? 0
				       : wait->detail_count + wait->unfiltered_detail_count;

		/* As split_off_woken() in core/analysis/judge/classify.c decides. */
		bool is_split = !reason_is_cpu_wait(wait->reason) && !waits->workers;

		for (size_t i = 0; i < count; i++) {
			const struct stack_detail *detail =
				&details->stacks.at[wait->first_detail + i];
			const char *id = names_text(&details->ids, detail->recording);

			add_detail(intervals_ret, detail,
				   recording_offset_from(details, id, first_start_ns), wait,
				   is_split);
		}
	}
}

static int by_stack_and_time(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return COMPARE(a->wait, b->wait) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->ns, b->ns);
}

static int most_wanted_first(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return COMPARE(wait_panel(a->wait), wait_panel(b->wait)) ?: COMPARE(b->ns, a->ns) ?: by_stack_and_time(a, b);
}

void intervals_cut(struct intervals *intervals, size_t room)
{
	if (intervals->count <= room / INTERVAL_BYTES)
		return;
	list_sort(intervals, most_wanted_first);
	intervals->count = room / INTERVAL_BYTES;
}

static void add_number(struct text *text, char mark, uint64_t number)
{
	char digits[16], *first = digits + sizeof(digits);

	do {
		unsigned digit = number % EMBED_INDEX_BASE;

		*--first = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
	} while (number /= EMBED_INDEX_BASE);
	*--first = mark;
	text_add(text, first, digits + sizeof(digits) - first);
}

void intervals_write(struct text *text, struct intervals *intervals, const struct waits *waits)
{
	const struct classified_stack *counted = waits->list.at;
	const struct interval *previous = NULL;
	size_t stack = 0;

	list_sort(intervals, by_stack_and_time);
	list_for_each(interval, intervals) {
		bool goes_on = previous && previous->wait == interval->wait &&
			       previous->tid == interval->tid;

		for (; counted < interval->wait; counted++)
			stack += counted->weight > 0;
		if (!goes_on) {
			add_number(text, ';', stack);
			add_number(text, ':', interval->tid);
		}
		add_number(text, ' ', interval->start_ns - (goes_on ? previous->start_ns : 0));
		add_number(text, ',', interval->ns);
		previous = interval;
	}
}
