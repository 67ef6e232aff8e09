#include "core/analysis/account/route.h"

#include "core/analysis/judge/limits.h"

/* A round trip this long is through more than the host's own kernel. */
static const double least_network_ns = 200.0 * NS_PER_US;

static double calls_ns(const struct endpoint *calls)
{
	return (double)calls->total_ns + (double)calls->open_ns + (double)calls->unanswered_ns;
}

static double requests_ns(const struct account *account)
{
	return calls_ns(&account->served);
}

static void find_largest_delay(struct link *link, double whole_ns)
{
	double ns = 0;

	link->delay = DELAY_NONE;
	for (enum network_delay delay = DELAY_CONNECTING; delay < DELAY_COUNT; delay++) {
		ns += link->ns_by_delay[delay];
		if (link->ns_by_delay[delay] > link->ns_by_delay[link->delay])
			link->delay = delay;
	}
	link->delay_share = whole_ns > 0 ? MIN(ns / whole_ns, 1) : 0;
	if (link->delay_share < limits.named_share)
		link->delay = DELAY_NONE;
}

/* A caller cannot see that a reply was lost. With both ends traced, it is what neither has. */
static void add_unseen_losses(struct link *link, const struct endpoint *calls,
			      const struct account *callee)
{
	double missing_ns =
		calls_ns(calls) * (1 - MIN(requests_ns(callee) / (double)calls->joined_ns, 1));

	link->ns_by_delay[DELAY_PEERS_NAGLE] = 0;
	for (enum network_delay delay = DELAY_ROUND_TRIPS; delay < DELAY_COUNT; delay++)
		missing_ns -= link->ns_by_delay[delay];
	if (missing_ns > 0 &&
	    (double)calls->round_trip_ns >= (double)calls->lengths.count * least_network_ns &&
	    callee->served.lengths.count)
		link->ns_by_delay[calls->retransmits ? DELAY_RETRANSMITS : DELAY_ROUND_TRIPS] +=
			missing_ns;
}

static struct link link_of(const struct endpoint *calls, const char *peer,
			   const struct account *callee)
{
	struct link link = {
		peer,
		.ns_by_delay = { [DELAY_CONNECTING] = (double)calls->connect_ns,
				 [DELAY_ROUND_TRIPS] = (double)calls->round_trip_ns,
				 [DELAY_RETRANSMITS] = (double)calls->retransmit_ns,
				 [DELAY_NAGLE] = (double)calls->nagle_ns,
				 [DELAY_PEERS_NAGLE] = (double)calls->delayed_ack_ns,
				 [DELAY_FULL_WINDOW] = (double)calls->window_ns },
		.calls = calls->lengths.count,
		.retransmits = calls->retransmits,
		.connects = calls->connects,
		.connects_retried = calls->connects_retried,
		.mean_ns = (double)calls->joined_ns / (double)MAX(calls->joined, 1),
		.unfollowed = calls->unfollowed,
	};

	if (callee && calls->joined_ns && requests_exist(callee))
		add_unseen_losses(&link, calls, callee);
	find_largest_delay(&link, calls_ns(calls) + (double)calls->connect_ns);
	return link;
}

struct passage passage_of(const struct findings *findings, const struct details *details,
			  uint32_t service, const char *peer)
{
	CLEANUP(endpoint_free) struct endpoint calls = calls_to_peer(details, service, peer);
	const struct account *callee =
		calls.callee ? findings_account(findings, calls.callee) : NULL;
	struct passage passage = { link_of(&calls, peer, callee), callee,
				   calls_ns(&calls) + (double)calls.connect_ns,
				   .has_traced_peer = calls.callee };

	/* The callee has none of the time to connect, and may take only some of the calls. */
	passage.in_callee = calls_ns(&calls) / MAX(passage.whole_ns, 1);
	if (callee && requests_exist(callee) && (calls.joined_ns || !callee->service.is_followed))
		passage.in_callee *= MIN(
			requests_ns(callee) / MAX((double)calls.joined_ns ?: calls_ns(&calls), 1),
			1);
	return passage;
}

static double held_ns(const struct account *account)
{
	return requests_part_ns(account, PART_BEHIND_OTHERS) +
	       requests_part_ns(account, PART_UNEXPLAINED);
}

struct pool pool_of(const struct account *account, const struct details *details)
{
	double traced_ns = (double)(account->service.traced_ns ?: account->duration_ns),
	       most_ns = 0;
	struct pool pool = {};
	const char *last_peer = "";

	list_for_each(each, &details->endpoints_by_recording) {
		if (each->role != ENDPOINT_CALLED || each->service != account->service_id)
			continue;
		/* Each recording has the peer once. */
		if (!strcmp(each->name, last_peer))
			continue;
		last_peer = each->name;

		CLEANUP(endpoint_free)
		struct endpoint calls = calls_to_peer(details, each->service, each->name);
		double ns = calls_ns(&calls) + (double)calls.others_ns;
		bool is_full = calls.pool_size &&
			       ns >= (double)calls.pool_size * traced_ns * (1 - limits.named_share);
		bool passes_each_on =
			(calls.lengths.count + calls.open) * 2 >= account->served.lengths.count &&
			calls.lengths.count;

		if (ns > most_ns && (is_full || passes_each_on)) {
			most_ns = ns;
			pool = (struct pool){ each->name, calls.pool_size, is_full,
					      (double)calls.others_ns / ns };
		}
	}
	return pool;
}

static double share_of_requests(const struct account *account, const struct finding *finding)
{
	/* The rank of a guess has been lowered. */
	double own_ns = finding->is_guess ? finding->request_ns : finding->rank - finding->queue_ns;
	double scale = finding->request_ns > 0
			       ? finding->sides[AFTER].accounted_ns / finding->request_ns
			       : account->wait_scale;

	return MIN((own_ns * scale + finding->queue_ns) / account->whole_ns, 1);
}

static bool are_one_cause(const struct finding *a, const struct finding *b)
{
	return a->rank == b->rank || b->demand == DEMAND_HOLDER || b->reason == REASON_GIL;
}

static void find_causes(struct hop *hop, const struct findings *findings)
{
	list_for_each(finding, &findings->stalls) {
		if (finding->service != hop->account->service_id || hop->account->whole_ns <= 0)
			continue;

		double share = share_of_requests(hop->account, finding);

		if (!hop->cause && share >= limits.named_share) {
			hop->cause = finding;
			hop->share = share;
		} else if (hop->cause && !hop->second_cause && share >= limits.rare_share &&
			   hop->share + share <= 1 + limits.least_share &&
			   !are_one_cause(hop->cause, finding)) {
			hop->second_cause = finding;
			hop->second_share = share;
		}
	}
}

/* Whether it is an event loop's call, of which each request makes about one. */
static bool passes_requests_on(const struct account *account, const struct finding *finding)
{
	return finding->demand == DEMAND_CALLS && finding->queue_ns <= finding->request_ns &&
	       finding->calls < (account->served.lengths.count + account->served.open) * 2;
}

static void describe_callee(struct hop *hop, const struct findings *findings,
			    const struct details *details)
{
	const struct account *account = hop->account;
	const struct cause *process;

	find_causes(hop, findings);
	if (held_ns(account) * 2 >= account->whole_ns && account->whole_ns > 0 &&
	    (!hop->cause || hop->cause->demand == DEMAND_CALLS) &&
	    held_ns(account) >= (double)account->served.lengths.count * limits.least_ns) {
		hop->pool = pool_of(account, details);
		hop->kind = hop->pool.peer ? HOP_POOL : HOP_PARKED;
		hop->share = held_ns(account) / account->whole_ns;
		hop->cause = hop->second_cause = NULL;
	} else if (!hop->cause) {
		hop->kind = HOP_PLAIN;
		hop->share = 1;
	} else if (passes_requests_on(account, hop->cause) && !hop->second_cause) {
		hop->kind = HOP_PROXY;
	}
	if (hop->cause &&
	    causes_heaviest(&hop->cause->sides[AFTER].stats.causes, CAUSE_PROCESS, &process, 1))
		hop->process = process->name;
}

static bool is_on_route(const struct route *route, const struct account *account)
{
	for (size_t i = 0; i < route->count; i++)
		if (route->hops[i].account == account)
			return true;
	return false;
}

struct route route_of(const struct findings *findings, const struct waits *waits,
		      const struct finding *finding)
{
	const struct details *details = &waits->profile->sides[finding->described].details;
	struct route route = {};

	while (finding && finding_peer(finding) && !waits->is_narrowed) {
		struct passage passage =
			passage_of(findings, details, finding->service, finding_peer(finding));
		const struct account *callee = passage.callee;
		struct link link = passage.link;

		if (!callee || !callee->service.is_followed || route.count == MAX_HOPS ||
		    is_on_route(&route, callee)) {
			route.last = link;
			if (passage.has_traced_peer)
				route.last.unfollowed = UNFOLLOWED_NOT_TRIED;
			break;
		}

		struct hop *hop = &route.hops[route.count++];
		double in_callee = passage.in_callee;

		link.unfollowed = UNFOLLOWED_NOT_TRIED;
		*hop = (struct hop){ HOP_CAUSE, link, callee };
		describe_callee(hop, findings, details);
		hop->share *= in_callee;
		hop->second_share *= in_callee;
		if (hop->share < limits.named_share)
			*hop = (struct hop){ HOP_PLAIN, link, callee, .share = in_callee };
		hop->in_callee = in_callee;
		finding = hop->cause;
	}
	if (route.count && route.hops[route.count - 1].kind == HOP_PROXY)
		route.hops[route.count - 1].kind = HOP_CAUSE;
	return route;
}
