#include "core/analysis/account/requests.h"

#include "core/analysis/judge/judge.h"

enum {
	LEAST_FLOWING_REQUESTS = 3,
	/* Any real site has a few clients that leave, and a few errors. */
	FAILING_DIVISOR = 100,
	USUAL_WAIT_FACTOR = 2,
	SLOW_REQUEST_NS = 10 * NS_PER_MS,
};

/* Of the recording's length. */
static const double least_unexplained_share = 0.1;

void requests_free(struct requests *requests)
{
	stats_free(&requests->served.lengths);
	free(requests->parts.at);
}

bool request_parts_match(const struct request_part *a, const struct request_part *b)
{
	return a->kind == b->kind && a->reason == b->reason &&
	       !strcmp(a->peer ?: "", b->peer ?: "");
}

static struct request_part *part_like(struct requests *requests, struct request_part wanted)
{
	list_for_each(part, &requests->parts)
		if (request_parts_match(part, &wanted))
			return part;
	list_add(&requests->parts, wanted);
	return list_last(&requests->parts);
}

static double *waiting(struct requests *requests, enum reason reason)
{
	return &part_like(requests, (struct request_part){ PART_WAITING, reason })->ns;
}

static double *upstream(struct requests *requests, const char *peer)
{
	return &part_like(requests, (struct request_part){ PART_UPSTREAM, REASON_NETWORK, peer })
			->ns;
}

static void add_detail(struct requests *requests, const struct stack_detail *detail,
		       enum reason reason, double ns)
{
	double queued_ns =
		       reason_is_cpu_wait(reason) ? 0 : MIN((double)detail->stats.run_queue_ns, ns),
	       left_ns = ns - queued_ns;

	list_for_each(cause, &detail->stats.causes) {
		double peer_ns = MIN((double)cause->amount * (1 - queued_ns / ns), left_ns);

		if (cause->kind != CAUSE_PEER || reason != REASON_NETWORK)
			continue;
		*upstream(requests, cause->name) += peer_ns;
		left_ns -= peer_ns;
	}
	*waiting(requests, REASON_PREEMPTED) += queued_ns;
	*waiting(requests, reason) += left_ns;
}

static void add_waits(struct requests *requests, const struct waits *waits, enum side_index side)
{
	list_for_each(wait, &waits->list) {
		if (wait->side != side || !wait_is_of_requests(waits, wait))
			continue;
		for (size_t i = 0; i < wait->detail_count; i++)
			if (wait_details(waits, wait)[i].weight)
				add_detail(requests, &wait_details(waits, wait)[i], wait->reason,
					   (double)wait_details(waits, wait)[i].weight *
						   waits->unit.ns);
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct request_part *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->reason, b->reason) ?: strcmp(a->peer ?: "", b->peer ?: "");
}

/* Calls can overlap, and a request's waits can lie outside the recording, so the parts are scaled
 * to fit. */
static void complete_parts(struct requests *requests, double running_ns,
			   enum request_part_kind rest)
{
	double queued_ns = MIN((double)requests->served.queued_ns, requests->whole_ns);
	double upload_ns = MIN((double)requests->served.upload_ns, requests->whole_ns - queued_ns);
	double room_ns = requests->whole_ns - queued_ns - upload_ns, known_ns = 0;
	size_t kept = 0;

	list_for_each(part, &requests->parts)
		known_ns += part->ns;
	list_for_each(part, &requests->parts)
		part->ns *= known_ns > room_ns ? room_ns / known_ns : 1;
	room_ns -= MIN(known_ns, room_ns);
	running_ns = MIN(running_ns, room_ns);
	list_add(&requests->parts, (struct request_part){ PART_QUEUED, .ns = queued_ns });
	list_add(&requests->parts,
		 (struct request_part){ PART_UPLOAD, REASON_NETWORK, .ns = upload_ns });
	list_add(&requests->parts,
		 (struct request_part){ PART_RUNNING, REASON_RUNNING, .ns = running_ns });
	list_add(&requests->parts, (struct request_part){ rest, .ns = room_ns - running_ns });
	list_for_each(part, &requests->parts)
		if (part->ns >= 1)
			requests->parts.at[kept++] = *part;
	requests->parts.count = kept;
	list_sort(&requests->parts, largest_first);
}

/* Whether a thread that could have served them was often waiting while requests were open. */
static bool idles_with_requests(const struct requests *requests, const struct waits *waits,
				enum side_index side)
{
	double ns = 0;

	list_for_each(wait, &waits->list) {
		uint32_t evidence = wait_evidence(waits, wait);

		if (wait->side == side && wait_panel(wait) == PANEL_IDLE &&
		    evidence & EVIDENCE_REQUESTS_OPEN &&
		    evidence & (EVIDENCE_ON_NEW_WORK | EVIDENCE_REQUEST | EVIDENCE_WORKER))
			ns += (double)wait->weight * waits->unit.ns;
	}
	return ns >
	       MIN((double)requests->duration_ns, requests->whole_ns) * least_unexplained_share;
}

/* Whether those that are counted are nearly all, so that the threads' waits are theirs. */
static bool are_most_counted(const struct requests *requests)
{
	return requests->served.withheld <= requests->served.lengths.count / FAILING_DIVISOR;
}

bool requests_flow(const struct requests *requests)
{
	const struct endpoint *served = &requests->served;

	return served->lengths.count >= LEAST_FLOWING_REQUESTS && are_most_counted(requests) &&
	       add_saturated(served->open_ns, served->unanswered_ns) <= served->total_ns;
}

bool requests_go_unanswered(const struct requests *requests)
{
	const struct endpoint *served = &requests->served;
	/* The clients of a load test that ends have not given up, unless they had waited for long.
	 */
	bool waited_as_usual =
		(double)served->unanswered_ns * (double)served->lengths.count <
		(double)served->total_ns * (double)served->unanswered * USUAL_WAIT_FACTOR;
	uint64_t excused = waited_as_usual ? MIN(served->left_last, served->unanswered) : 0;

	return served->unanswered - excused > served->lengths.count / FAILING_DIVISOR;
}

bool requests_get_errors(const struct requests *requests)
{
	return requests->served.errors > requests->served.lengths.count / FAILING_DIVISOR;
}

void requests_count(struct requests *requests_ret, const struct details *details)
{
	*requests_ret = (struct requests){ .duration_ns = details_duration_ns(details) };
	/* The totals are of the whole recording, and cannot be cut to a range. */
	list_for_each(recording, &details->recordings)
		if (recording->range.present)
			return;
	list_for_each(endpoint, &details->endpoints) {
		if (endpoint->role != ENDPOINT_SERVED)
			continue;
		endpoint_merge(&requests_ret->served, endpoint);
		requests_ret->has_uncounted |= endpoint_has_uncounted(endpoint);
	}
}

void requests_summarize(struct requests *requests_ret, const struct waits *waits,
			const struct waits *tasks, enum side_index side)
{
	const struct details *details = &waits->profile->sides[side].details;

	*requests_ret = (struct requests){ .duration_ns = details_duration_ns(details) };
	/* What a filter dropped would pass for time that nothing explains. */
	if (!waits->off_cpu || waits->are_tasks || waits->is_narrowed)
		return;
	requests_count(requests_ret, details);
	if (!requests_exist(requests_ret) || !are_most_counted(requests_ret))
		return;
	requests_ret->whole_ns = (double)requests_ret->served.total_ns;
	if (!requests_flow(requests_ret))
		requests_ret->whole_ns += (double)requests_ret->served.open_ns +
					  (double)requests_ret->served.unanswered_ns;
	add_waits(requests_ret, waits, side);
	if (tasks)
		add_waits(requests_ret, tasks, side);
	/* An event loop waits once for many calls, so there the calls tell more than the thread. */
	list_for_each(endpoint, &details->endpoints) {
		if (endpoint->role == ENDPOINT_CALLED && endpoint->for_requests_ns) {
			double *ns = upstream(requests_ret, endpoint->name);

			*ns = MAX(*ns, (double)endpoint->for_requests_ns);
		}
	}
	complete_parts(requests_ret, (double)details_sum(details, work.serving_running_ns),
		       details_sum(details, filters.slower_than_ns)	? PART_OTHER
		       : idles_with_requests(requests_ret, waits, side) ? PART_UNEXPLAINED
									: PART_BEHIND_OTHERS);
}

double requests_part_ns(const struct requests *requests, enum request_part_kind kind)
{
	double ns = 0;

	list_for_each(part, &requests->parts)
		ns += part->kind == kind ? part->ns : 0;
	return ns;
}

bool requests_are_unexplained(const struct requests *requests)
{
	double ns = requests_part_ns(requests, PART_UNEXPLAINED);
	uint64_t count = requests->served.lengths.count + requests->served.open +
			 requests->served.unanswered;

	return ns * 2 > requests->whole_ns - requests_part_ns(requests, PART_QUEUED) &&
	       ns > (double)requests->duration_ns * least_unexplained_share &&
	       (ns > (double)count * SLOW_REQUEST_NS || !requests_flow(requests));
}
