#include "core/analysis/account/shares.h"

/* A call site's own measure of its time in a part. */
struct claim {
	struct finding *site;
	size_t part;
	double ns;
};

struct claims {
	struct claim *at;
	size_t count, capacity;
};

static struct request_part calls_to(const char *peer)
{
	return (struct request_part){ PART_UPSTREAM, REASON_NETWORK, peer };
}

/* The kind of time that most of it is. */
static struct request_part part_of(const struct finding *site)
{
	if (site->is_held_answer)
		return (struct request_part){ PART_HELD_BACK, REASON_NETWORK };
	if (site->reason == REASON_RUNNING)
		return (struct request_part){ PART_RUNNING, REASON_RUNNING };
	if (site->is_for_pool && site->is_of_tasks)
		return (struct request_part){ PART_WAITING, REASON_CONDITION, .is_for_pool = true };
	if (finding_peer(site))
		return calls_to(finding_peer(site));
	return (struct request_part){ PART_WAITING, site->reason };
}

/* A wait for the thread that makes the request's call has its time in the calls' parts. */
static void add_claim(struct claims *claims, const struct account *account, struct finding *site,
		      struct request_part kind, double ns)
{
	double in_calls_ns = may_wait_for_caller(&kind) ? ns * account->share_in_calls : 0;
	double calls_ns = in_calls_ns > 0 ? requests_part_ns(account, PART_UPSTREAM) : 0;

	if (calls_ns <= 0) {
		const struct request_part *part = account_part_like(account, &kind);

		if (part && ns > in_calls_ns)
			list_add(claims, (struct claim){ site, part - account->parts.at,
							 ns - in_calls_ns });
		return;
	}
	list_for_each(part, &account->parts) {
		double part_ns = 0;

		if (request_parts_match(part, &kind))
			part_ns = ns - in_calls_ns;
		else if (part->kind == PART_UPSTREAM)
			part_ns = in_calls_ns * part->ns / calls_ns;
		if (part_ns > 0)
			list_add(claims, (struct claim){ site, part - account->parts.at, part_ns });
	}
}

/* One function can call several peers, and the account has a part for each. */
static void claim_by_peer(struct claims *claims, const struct account *account,
			  struct finding *site, double ns)
{
	const struct wait_stats *stats = &site->sides[AFTER].stats;
	double measured_ns = site->cost_ns + (double)stats->run_queue_ns, left_ns = ns;

	list_for_each(cause, &stats->causes) {
		if (cause->kind != CAUSE_PEER)
			continue;

		double peer_ns = MIN(ns * (double)cause->amount / measured_ns, left_ns);

		add_claim(claims, account, site, calls_to(cause->name), peer_ns);
		left_ns -= peer_ns;
	}
	add_claim(claims, account, site, (struct request_part){ PART_WAITING, REASON_NETWORK },
		  left_ns);
}

static void gather_claims(struct claims *claims, struct finding_list *stalls,
			  const struct account *account)
{
	list_for_each(site, stalls) {
		double ns = account->service.is_job ? site->cost_ns : site->request_ns;
		bool has_one_peer = site->upstream || site->peer || site->is_held_answer;
		/* The thread that waits for it has that time already. */
		bool calls_for_another = account->share_in_calls > 0 &&
					 site->reason == REASON_NETWORK && ns * 2 < site->cost_ns;

		if (!account_covers(account, site->service) || ns <= 0 || calls_for_another)
			continue;
		if (site->reason == REASON_NETWORK && !has_one_peer && !site->is_for_pool)
			claim_by_peer(claims, account, site, ns);
		else
			add_claim(claims, account, site, part_of(site), ns);
	}
}

/* Calls are timed exactly, and waits are sampled. So waits that have most of that time have all. */
static double scale_of_claims(const struct account *account, const struct request_part *part,
			      double claimed_ns)
{
	bool stand_for_all =
		part->kind == PART_UPSTREAM && requests_flow(account) && claimed_ns * 2 > part->ns;

	return stand_for_all || claimed_ns > part->ns ? part->ns / claimed_ns : 1;
}

static struct finding without_stats(const struct finding *site, const struct account *account)
{
	struct finding copy = *site;
	struct request_part kind = part_of(site);
	const struct request_part *part = account_part_like(account, &kind);

	/* The account's name for the peer outlasts the stats' own. */
	copy.peer = part ? part->peer : NULL;
	memset(copy.sides, 0, sizeof(copy.sides));
	return copy;
}

void share_out(struct time_shares *shares, struct finding_list *stalls,
	       const struct account *account)
{
	AUTO_FREE struct claims claims = {};
	AUTO_FREE double *claimed_ns = allocate(account->parts.count, sizeof(*claimed_ns));
	struct finding site = {};

	gather_claims(&claims, stalls, account);
	list_for_each(claim, &claims)
		claimed_ns[claim->part] += claim->ns;
	list_for_each(claim, &claims) {
		struct request_part part = account->parts.at[claim->part];

		part.ns = claim->ns * scale_of_claims(account, &part, claimed_ns[claim->part]);
		claim->site->sides[AFTER].accounted_ns += part.ns;
		if (!shares)
			continue;
		/* A site's claims come in a row, and it may have one for each of very many peers.
		 */
		if (claim == claims.at || claim->site != claim[-1].site)
			site = without_stats(claim->site, account);
		list_add(shares, (struct time_share){ site, part });
	}
}

void add_shares_of_queue(struct time_shares *shares, const struct finding_list *stalls,
			 const struct account *account)
{
	list_for_each(site, stalls) {
		if (!account_covers(account, site->service) || site->queue_ns <= 0)
			continue;

		struct time_share share = { without_stats(site, account), .is_queue = true };

		share.part = part_of(&share.site);
		share.part.ns = site->queue_ns;
		list_add(shares, share);
	}
}
