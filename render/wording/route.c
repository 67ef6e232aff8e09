#include "render/wording/route.h"

#include <inttypes.h>

#include "core/analysis/account/site.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/metrics.h"
#include "render/wording/delay.h"
#include "render/wording/network.h"
#include "render/wording/wording.h"

enum {
	MAX_NAMED_CLIENTS = 3,
	MAX_NAMED_SERVICES = 12,
};

struct followed_finding follow_finding(const struct analysis *analysis,
				       const struct finding *finding)
{
	const struct site *site = analysis->findings.whole[AFTER];
	struct followed_finding followed = { *analysis, finding, .own_analysis = analysis,
					     .own = finding };

	if (site && finding->in_site) {
		followed.analysis.waits = &site->waits;
		followed.analysis.findings = site->findings;
		followed.analysis.scale = scale_for(&site->waits, &(struct scale_options){});
		followed.finding = finding->in_site;
	}
	if (analysis->waits->off_cpu && finding->kind == KIND_STALL &&
	    finding->described == AFTER && !finding->is_queue)
		followed.route = route_of(&followed.analysis.findings, followed.analysis.waits,
					  followed.finding);
	return followed;
}

static void add_service_name(struct text *text, const struct service *service)
{
	AUTO_FREE char *name = format_string("%s (PID %u)", service->program,
					     service->pids.count ? service->pids.at[0] : 0);

	add_quoted(text, name);
}

void add_hop_name(struct text *text, const struct hop *hop)
{
	if (hop->process)
		add_quoted(text, hop->process);
	else
		add_service_name(text, &hop->account->service);
}

static const char *separator(size_t index, size_t count)
{
	if (!index)
		return "";
	return index + 1 == count ? " and " : ", ";
}

/* Those that say that they are in a transaction, or else those that do not. */
static size_t add_sessions(struct text *text, const struct service *service, bool in_transaction)
{
	size_t count = 0, listed = 0;

	list_for_each(session, &service->sessions)
		count += !!session->server == in_transaction;
	list_for_each(session, &service->sessions) {
		if (!!session->server != in_transaction || listed == MAX_NAMED_CLIENTS)
			continue;
		text_add_string(text, separator(listed++, count));
		add_quoted(text, session->server ?: session->client);
		if (session->server && session->client) {
			text_add_string(text, " for its client ");
			add_quoted(text, session->client);
		}
	}
	text_add_string(text, count > listed ? " and others" : "");
	return count;
}

void add_possible_holders(struct text *text, const struct analysis *analysis,
			  const struct finding *finding)
{
	const struct account *account = findings_account(&analysis->findings, finding->service);
	const struct causes *causes = &finding->sides[AFTER].stats.causes;
	const struct cause *known;
	AUTO_TEXT struct text names = {};

	if (!account || finding->reason != REASON_LOCK || !finding->words || !account->served.open)
		return;
	if (causes_heaviest(causes, CAUSE_OWNER, &known, 1) ||
	    causes_heaviest(causes, CAUSE_DEADLOCK, &known, 1))
		return;

	/* Of a target's clients, one is the waiters' own. */
	bool has_other_clients =
		account->service.is_followed || account->service.sessions.count > 1;

	for (size_t i = 0; i < finding->chain.count; i++)
		if (finding->chain.links[i].is_explained || finding->chain.links[i].client)
			return;
	if (add_sessions(&names, &account->service, true))
		text_printf(
			text,
			" Nobody was seen to release it. Idle in a transaction, and so able to hold it: %s.",
			names.at);
	else if (has_other_clients && add_sessions(&names, &account->service, false))
		text_printf(
			text,
			" Nobody was seen to release it. Other clients, which could hold it: %s.",
			names.at);
}

static void add_pool(struct text *text, const struct hop *hop)
{
	AUTO_TEXT struct text others = {};

	if (hop->pool.is_full)
		text_printf(text,
			    "has run out of connections: the calls queue for a pool of %" PRIu64
			    " to ",
			    hop->pool.size);
	else
		text_add_string(
			text,
			"holds the calls while no thread works for them, as in a queue for a connection to ");
	add_quoted_path(text, hop->pool.peer);
	if (hop->pool.others_share * 2 < 1)
		return;
	text_printf(text, ", and other clients have %s of its use",
		    format_rough_percent(hop->pool.others_share).text);
	if (add_sessions(&others, &hop->account->service, false))
		text_printf(text, ": %s", others.at);
}

static void add_activity(struct text *text, const struct analysis *site,
			 const struct account *account, const struct finding *cause)
{
	if (is_behind_queue(cause)) {
		text_add_string(text, "queues the calls, since ");
		add_busy_workers(text, site, account, cause);
	} else {
		text_add_string(text, cause->reason == REASON_RUNNING ? "is " : "waits ");
	}
	add_finding_cause(text, site, cause);
	if (cause->evidence & EVIDENCE_OTHER_CLIENT && account->service.other_requests)
		text_add_string(text, ", for other clients");
}

/* What follows "it" or "which". */
static void add_hop_clause(struct text *text, const struct analysis *site, const struct hop *hop)
{
	if (hop->kind == HOP_POOL)
		add_pool(text, hop);
	else if (hop->kind == HOP_PARKED)
		text_add_string(text, "parks the calls, and no thread works or waits for them");
	else
		add_activity(text, site, hop->account, hop->cause);
}

static void add_hop_remarks(struct text *text, const struct analysis *site, const struct hop *hop)
{
	if (hop->share < hop->in_callee * (1 - limits.least_share))
		text_printf(text, " That is %s of the time there.",
			    format_rough_percent(hop->share / hop->in_callee).text);
	if (!hop->cause)
		return;
	if (hop->cause->is_guess)
		text_add_string(text, " That this thread has the call is a guess.");
	add_possible_holders(text, site, hop->cause);
	add_many_calls(text, site, hop->cause);
	if (!hop->second_cause)
		return;
	text_printf(text, " For another %s, ",
		    format_rough_percent(hop->second_share / hop->in_callee).text);
	add_quoted(text, hop->account->service.program);
	text_add_char(text, ' ');
	add_activity(text, site, hop->account, hop->second_cause);
	text_add_char(text, '.');
}

static void add_plain_hop(struct text *text, const struct hop *hop)
{
	const struct account *account = hop->account;

	add_network_delay(text, &hop->link);
	text_add_string(text, " The peer is ");
	add_hop_name(text, hop);
	if (account->service.overflows)
		text_printf(text, ", whose listen backlog of %" PRIu64 " overflowed %s",
			    account->service.backlog,
			    format_counted(account->service.overflows, "time").text);
	else if (requests_flow(account))
		text_printf(text, ", which takes %s to answer",
			    format_time(requests_mean_ns(account)).text);
	text_add_char(text, '.');
}

void add_route(struct text *text, const struct followed_finding *followed)
{
	const struct route *route = &followed->route;
	size_t first_proxy = 0;
	double share = 1;

	for (size_t i = 0; i < route->count; i++) {
		const struct hop *hop = &route->hops[i];

		double in_callee = share * hop->in_callee;

		share *= hop->share;
		if (hop->kind == HOP_PROXY && route->hops[i + 1].kind != HOP_PLAIN)
			continue;
		if (hop->kind == HOP_PLAIN) {
			add_plain_hop(text, hop);
			return;
		}
		add_network_delay(text, &hop->link);
		if (in_callee >= 1 - limits.least_share)
			text_add_string(text, " That time is spent in ");
		else
			text_printf(text, " %s of that wait is spent in ",
				    format_rough_percent(in_callee).text);
		add_hop_name(text, hop);
		for (size_t proxy = first_proxy; proxy < i; proxy++) {
			text_add_string(text, proxy == first_proxy ? ", through " : " and ");
			add_hop_name(text, &route->hops[proxy]);
		}
		text_add_string(text, ". It ");
		add_hop_clause(text, &followed->analysis, hop);
		text_add_char(text, '.');
		add_hop_remarks(text, &followed->analysis, hop);
		first_proxy = i + 1;
		share = 1;
	}
	add_network_delay(text, &route->last);
	add_why_unfollowed(text, &route->last);
}

/* The hop that has the cause, or NULL. */
static const struct hop *decisive_hop(const struct route *route)
{
	const struct hop *last = route->count ? &route->hops[route->count - 1] : NULL;

	/* That a peer parks its calls says less than the function that makes them. */
	if (last && (last->kind == HOP_PLAIN || last->kind == HOP_PARKED))
		last = route->count > 1 ? last - 1 : NULL;
	return last && last->kind != HOP_PROXY ? last : NULL;
}

static void add_way(struct text *text, const struct followed_finding *followed,
		    const struct account *front, size_t end)
{
	const struct route *route = &followed->route;

	text_add_string(text, " On the way there, ");
	add_quoted(text, front->service.program);
	text_add_string(text, " waits ");
	add_finding_wait(text, followed->own_analysis, followed->own);
	for (size_t i = 0; i < end; i++) {
		text_add_string(text, i + 1 == end ? ", and " : ", ");
		add_hop_name(text, &route->hops[i]);
		text_add_char(text, ' ');
		add_hop_clause(text, &followed->analysis, &route->hops[i]);
	}
	text_add_char(text, '.');
}

bool add_route_from_end(struct text *text, const struct followed_finding *followed)
{
	const struct finding *finding = followed->finding;
	const struct account *front =
		findings_account(&followed->analysis.findings, finding->service);
	const struct hop *end = decisive_hop(&followed->route);
	double share = 1;

	if (!end || finding->demand != DEMAND_CALLS || is_behind_queue(finding) || !front ||
	    !requests_flow(front) || !front->service.program)
		return false;
	for (const struct hop *hop = followed->route.hops; hop <= end; hop++) {
		if (hop->link.delay)
			return false;
		share *= hop == end ? hop->in_callee : hop->share;
	}

	size_t place = end - followed->route.hops;
	double ns =
		finding->sides[AFTER].accounted_ns * share / (double)front->served.lengths.count;
	struct followed_finding beyond = *followed;

	text_add_string(text, "Requests");
	add_service_if_many(text, &followed->analysis, front);
	text_printf(text, " take %s, and spend %s of that in ",
		    format_time(requests_mean_ns(front)).text,
		    format_time(MIN(ns, requests_mean_ns(front))).text);
	add_hop_name(text, end);
	text_add_string(text, ". It ");
	add_hop_clause(text, &followed->analysis, end);
	text_add_char(text, '.');
	add_hop_remarks(text, &followed->analysis, end);
	beyond.route.count -= place + 1;
	memmove(beyond.route.hops, end + 1, beyond.route.count * sizeof(*end));
	add_route(text, &beyond);
	add_way(text, followed, front, place);
	return true;
}

void add_followed_processes(struct text *text, const struct analysis *analysis)
{
	const struct profile *followed = metric_find(analysis->waits->profile, METRIC_FOLLOWED);
	const struct services *services =
		followed ? &followed->sides[AFTER].details.services : NULL;

	if (!services || !services->count)
		return;

	size_t count = MIN(services->count, MAX_NAMED_SERVICES);

	text_add_string(text, "Followed, and left out of the threads' totals: ");
	for (size_t i = 0; i < count; i++) {
		const struct service *service = &services->at[i];

		text_add_string(text, separator(i, services->count));
		add_service_name(text, service);
		if (service->pids.count > 1)
			text_printf(text, " with %s",
				    format_counted(service->pids.count - 1, "other").text);
	}
	text_printf(text, "%s. --metric " METRIC_FOLLOWED " draws their waits.",
		    count < services->count ? " and others" : "");
}
