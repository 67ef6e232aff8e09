/* The changes in each direction are put in order as the findings of the side that has them are. */
#include <math.h>

#include "core/analysis/account/order.h"
#include "core/analysis/compare/comparing.h"
#include "core/analysis/judge/limits.h"

/* What a program can spend on the CPU in making one call, and in reading its reply. */
static const double most_ns_for_call = 1.0 * NS_PER_MS;

static bool keeps_workers_busy(const struct finding *finding, const struct finding *queue)
{
	return finding->service == queue->service && !finding->is_queue && finding->worker_ns > 0;
}

/* Returns whether the workers' own changes explain that of the queue, which then goes to them. */
static bool charge_queue(const struct comparing *comparing, struct finding_list *changes,
			 const struct finding *queue)
{
	enum side_index side = queue->described;
	const struct account *account =
		accounts_find(&comparing->result->accounts[side], queue->service);
	double busy_ns =
		account->whole_ns - requests_queue_ns(account) - requests_cpu_wait_ns(account);
	double busy = busy_ns / comparing->waits.unit.ns * comparing->scale->factors[side];
	double changed = 0;

	list_for_each(finding, changes)
		changed += keeps_workers_busy(finding, queue) ? fabs(finding->change.estimate) : 0;
	if (changed <= busy * limits.rare_share)
		return false;
	list_for_each(finding, changes) {
		if (!keeps_workers_busy(finding, queue))
			continue;

		double share = fabs(finding->change.estimate) / changed;

		finding->queue_change = queue->change.estimate * share;
		finding->rank += fabs(finding->queue_change);
	}
	return true;
}

/* Those without an id. */
static void drop_explained(struct finding_list *changes)
{
	size_t kept = 0;

	list_for_each(finding, changes) {
		if (finding->id)
			changes->at[kept++] = *finding;
		else
			finding_free(finding);
	}
	changes->count = kept;
}

static void charge_queues(const struct comparing *comparing, struct finding_list *changes)
{
	list_for_each(finding, changes)
		if (finding->is_queue && charge_queue(comparing, changes, finding))
			finding->id = 0;
	drop_explained(changes);
}

/* A holder's wait is no part of the account: the change of those who wait for it has that time. */
static void drop_named_holders(struct finding_list *changes, enum side_index side)
{
	list_for_each(holder, changes) {
		if (holder->demand != DEMAND_HOLDER || holder->sides[side].accounted_ns > 0)
			continue;
		list_for_each(waiter, changes)
			for (size_t i = 0; i < waiter->chain.count; i++)
				if (waiter->sides[side].accounted_ns > 0 &&
				    is_link_to(&waiter->chain.links[i], holder))
					holder->id = 0;
	}
	drop_explained(changes);
}

/* Much of the price of many small calls is in making each of them. */
static void charge_computing_to_calls(const struct comparing *comparing,
				      struct finding_list *changes)
{
	list_for_each(calls, changes) {
		double added =
			fabs(calls->sides[AFTER].calls_each - calls->sides[BEFORE].calls_each);

		if (added < limits.many_calls)
			continue;
		list_for_each(finding, changes)
			if (finding->service == calls->service && finding_is_computing(finding) &&
			    !finding->is_queue)
				calls->rank += MIN(finding->rank, added * most_ns_for_call /
									  comparing->waits.unit.ns);
	}
}

/* Moves the changes of which this side has more to the end of `ordered`. */
static void add_direction(struct finding_list *ordered, const struct comparing *comparing,
			  const struct finding_list *changes, enum side_index side)
{
	const struct details *details = &comparing->waits.profile->sides[side].details;
	/* It borrows the accounts. */
	struct findings findings = { .accounts = comparing->result->accounts[side],
				     .requests = *comparison_front(comparing->result, side) };

	list_for_each(finding, changes) {
		if ((finding->change.estimate > 0) != (side == AFTER))
			continue;
		list_add(&findings.stalls, *finding);
		list_last(&findings.stalls)->rank = fabs(finding->change.estimate);
	}
	drop_named_holders(&findings.stalls, side);
	charge_queues(comparing, &findings.stalls);
	charge_computing_to_calls(comparing, &findings.stalls);
	order_findings(&findings, details_have_evidence(details, EVIDENCE_LAUNCHED));
	list_for_each(finding, &findings.stalls)
		list_add(ordered, *finding);
	list_for_each(finding, &findings.minor)
		list_add(ordered, *finding);
	free(findings.stalls.at);
	free(findings.minor.at);
}

/* If anything has got worse for certain, that is what the reader looks for. */
static enum side_index first_direction(const struct comparison *result,
				       const struct finding_list *changes)
{
	double sum = 0;

	list_for_each(latency, &result->latencies)
		if (latency->ratio.low > 1 && latency->ratio.estimate > 1 + limits.least_share)
			return AFTER;
	list_for_each(finding, changes)
		sum += finding->change.estimate;
	return sum >= 0 || result->outages.count ? AFTER : BEFORE;
}

void order_changes(const struct comparing *comparing, struct finding_list *changes)
{
	enum side_index first = first_direction(comparing->result, changes);
	struct finding_list ordered = {};

	add_direction(&ordered, comparing, changes, first);
	add_direction(&ordered, comparing, changes, !first);
	list_for_each(finding, &ordered)
		finding->rank = RANK_OF_REQUESTS;
	free(changes->at);
	*changes = ordered;
}
