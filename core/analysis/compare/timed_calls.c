#include "core/analysis/compare/timed_calls.h"

#include <math.h>

/* Of a finding's time, and of the waiting for its peer. */
static const double nearly_all = 0.95;
/* In standard errors. Past this, calls overlap in one wait, or the thread works during them. */
static const double most_disagreement = 3;

static double ns_for_peer(const struct finding *finding, enum side_index side, const char *peer)
{
	list_for_each(cause, &finding->sides[side].stats.causes)
		if (cause->kind == CAUSE_PEER && !strcmp(cause->name, peer))
			return (double)cause->amount;
	return 0;
}

/* The peer that this finding alone waits for, and for nothing else; or NULL. */
static const char *own_peer(const struct finding_list *paired, const struct finding *finding,
			    enum side_index side, double ns)
{
	const struct cause *peer;
	double of_all = 0;

	if (!causes_heaviest(&finding->sides[side].stats.causes, CAUSE_PEER, &peer, 1) ||
	    (double)peer->amount < ns * nearly_all)
		return NULL;
	list_for_each(other, paired)
		of_all += ns_for_peer(other, side, peer->name);
	return (double)peer->amount >= of_all * nearly_all ? peer->name : NULL;
}

static bool tally_own_calls(struct tally *calls_ret, const struct finding_list *paired,
			    const struct finding *finding, const struct noise *noise,
			    enum side_index side)
{
	const struct tally *waited = &finding->sides[side].tally;
	double unit_ns = noise->waits->unit.ns, ns = waited->weight * unit_ns;
	const char *peer = own_peer(paired, finding, side, ns);

	if (!peer)
		return false;

	double open_ns = tally_add_calls_to(calls_ret, noise, side, peer);
	double calls_ns = calls_ret->weight + open_ns;
	double error_ns = sqrt(waited->short_ns * noise->sides[side].sampling_period_ns);

	calls_ret->threads = waited->threads;
	tally_set_weight(calls_ret, calls_ns / unit_ns);
	return calls_ret->count > 0 &&
	       fabs(calls_ns - ns) <= most_disagreement * error_ns + ns * (1 - nearly_all);
}

void prefer_timed_calls(struct finding_list *paired, const struct noise *noise)
{
	if (noise->waits->unit.ns <= 0 || noise->waits->is_narrowed)
		return;
	list_for_each(finding, paired) {
		struct tally calls[SIDE_COUNT] = {};
		bool is_better = finding->kind == KIND_STALL && !finding->upstream &&
				 !finding->is_of_tasks && !finding->is_queue &&
				 finding->sides[BEFORE].tally.short_ns +
						 finding->sides[AFTER].tally.short_ns >
					 0;

		for (enum side_index side = 0; side < SIDE_COUNT; side++)
			is_better = is_better &&
				    tally_own_calls(&calls[side], paired, finding, noise, side);
		for (enum side_index side = 0; side < SIDE_COUNT; side++) {
			tally_free(is_better ? &finding->sides[side].tally : &calls[side]);
			if (is_better)
				finding->sides[side].tally = calls[side];
		}
	}
}
