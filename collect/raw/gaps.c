#include "collect/raw/gaps.h"

#include <math.h>

/* With fewer, one turn that a hypervisor held up would decide the overlap. */
static const uint64_t least_turns = 100;

struct amount {
	double count, ns;
};

static void add_unseen(struct state_total *total, struct amount unseen)
{
	uint64_t count = (uint64_t)llround(unseen.count), ns = (uint64_t)llround(unseen.ns);

	total->count += count;
	total->eligible_count += count;
	total->ns += ns;
	total->eligible_ns += ns;
}

static struct amount by_samples(const struct thread_record *thread)
{
	struct amount all = {};

	for (enum thread_state state = 0; state < STATE_RUNNING; state++) {
		all.count += (double)thread->totals[state].in_gaps_count;
		all.ns += (double)thread->totals[state].in_gaps_ns;
	}
	return all;
}

static struct amount by_counters(const struct gap_totals *gaps)
{
	double overlap_ns =
		gaps->turns >= least_turns ? (double)gaps->overlap_ns / (double)gaps->turns : 0;
	double count = (double)gaps->count;

	return (struct amount){ count, MAX((double)gaps->ns + MAX(overlap_ns, 0) * count, 0) };
}

static void fill_thread(struct thread_record *thread, bool has_all_waits)
{
	struct amount sampled = by_samples(thread);
	struct amount wanted = has_all_waits ? by_counters(&thread->gaps) : sampled;

	if (sampled.ns <= 0) {
		add_unseen(&thread->totals[thread->gaps.sleeps ? STATE_SLEEPING : STATE_RUNNABLE],
			   wanted);
		return;
	}
	for (struct state_total *total = thread->totals; total < thread->totals + STATE_RUNNING;
	     total++)
		add_unseen(total,
			   (struct amount){ wanted.count * (double)total->in_gaps_count /
						    sampled.count,
					    wanted.ns * (double)total->in_gaps_ns / sampled.ns });
}

void aggregates_fill_gaps(struct aggregates *aggregates, bool has_all_waits, double exchange_weight)
{
	list_for_each(thread, &aggregates->threads)
		fill_thread(thread, has_all_waits);
	list_for_each(part, &aggregates->by_latency) {
		if (!(part->key.flags & SUM_SAMPLED))
			continue;

		double count = round((double)part->sum.count * exchange_weight);
		double factor = count / (double)part->sum.count;

		part->sum.count = (uint64_t)count;
		part->sum.ns = (uint64_t)((double)part->sum.ns * factor);
		part->sum.weight_ns = (uint64_t)((double)part->sum.weight_ns * factor);
	}
}
