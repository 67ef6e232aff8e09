#include "core/analysis/account/slow_requests.h"

#include "core/analysis/select/slower_than.h"

enum {
	LEAST_REQUESTS = 20,
	/* Half a percent, so that exactly one slow request in a hundred is not joined by the rest.
	 */
	TAIL_DIVISOR = 200,
};

/* Of a slow request's time. */
static const double least_part = 0.02;

struct slow_requests find_slow_requests(const struct account *requests)
{
	const struct wait_stats *lengths = &requests->served.lengths;
	struct slow_requests slow = {};

	for (size_t i = lengths->histogram.count; i-- > 0;) {
		/* The limit is the edge of a wait's bin, and such a bin holds two of these. */
		if (slow.count * TAIL_DIVISOR >= lengths->count &&
		    lengths->histogram.at[i].mean_ns < slow.least_ns)
			break;
		slow.count += lengths->histogram.at[i].count;
		slow.mean_ns += (double)lengths->histogram.at[i].total_ns;
		slow.least_ns = least_of_bin(lengths->histogram.at[i].mean_ns);
	}
	if (lengths->count < LEAST_REQUESTS || slow.count >= lengths->count ||
	    slow.least_ns / 2 < stats_quantile(lengths, 0.5))
		return (struct slow_requests){};
	slow.mean_ns /= (double)slow.count;
	slow.others = lengths->count - slow.count;
	return slow;
}

static struct slow_wait weigh(const struct finding *finding, const struct details *details,
			      const struct slow_requests *slow)
{
	const struct wait_stats *stats = &finding->sides[AFTER].stats;
	double share = share_of_slow_requests(stats, slow->least_ns,
					      holds_up_clients(finding->demand) &&
						      finding->demand != DEMAND_HOLDER);
	struct endpoints found = endpoints_called(&details->endpoints, finding->upstream);

	list_for_each(calls, &found)
		share = share_of_slow_requests(&calls->lengths, slow->least_ns, true);
	return (struct slow_wait){
		finding, MIN(finding->cost_ns * share / (double)slow->count, slow->mean_ns),
		finding->cost_ns * (1 - share) / (double)slow->others
	};
}

static int most_telling_first(const void *left, const void *right)
{
	const struct slow_wait *a = left, *b = right;

	return COMPARE(b->slow_ns - b->other_ns, a->slow_ns - a->other_ns)
		       ?: COMPARE(a->finding->order, b->finding->order);
}

void list_slow_waits(struct slow_waits *waits_ret, const struct findings *findings,
		     const struct details *details, const struct slow_requests *slow)
{
	const struct finding_list *lists[] = { &findings->stalls, &findings->minor };

	*waits_ret = (struct slow_waits){};
	for (size_t i = 0; slow->count && i < ARRAY_SIZE(lists); i++) {
		list_for_each(finding, lists[i]) {
			struct slow_wait wait = weigh(finding, details, slow);

			if (account_covers(&findings->requests, finding->service) &&
			    wait.slow_ns >= slow->mean_ns * least_part &&
			    finding->kind != KIND_WOKEN)
				list_add(waits_ret, wait);
		}
	}
	list_sort(waits_ret, most_telling_first);
}
