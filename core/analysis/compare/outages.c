#include "core/analysis/compare/outages.h"

#include <math.h>

enum {
	/* Past this many failures, the normal distribution stands in for the binomial. */
	MOST_EXACT_FAILURES = 1000,
	/* How many times longer than any answer took, or than on the other side, a hang lasts. */
	HANG_FACTOR = 10,
	HANG_GROWTH = 3,
};

/* The chance below which more failures are no accident. */
static const double least_chance = 0.025;
/* Failures come in bursts, so a share of them drifts by this factor from run to run. */
static const double failure_drift = 1.2;
static const double least_hang_ns = 0.5 * NS_PER_S;
/* Of a run: how much earlier a process must end than the same one does when a test is over. */
static const double least_lost_share = 0.25;

struct pair {
	const struct account *accounts[SIDE_COUNT];
	const struct details *details[SIDE_COUNT];
};

/* Of at least `least` successes in `trials`. */
static double binomial_tail(double trials, double least, double chance)
{
	double sum = 0;

	if (trials > MOST_EXACT_FAILURES)
		return erfc((least - trials * chance) / sqrt(2 * trials * chance * (1 - chance))) /
		       2;
	for (int i = (int)least; i <= (int)trials; i++)
		sum += exp(lgamma(trials + 1) - lgamma(i + 1) - lgamma(trials - i + 1) +
			   i * log(chance) + (trials - i) * log1p(-chance));
	return sum;
}

/* If both sides failed as often, each failure would be on a side by its share of the requests. */
static bool has_grown(const struct outage *outage)
{
	double before = (double)outage->failed[BEFORE], after = (double)outage->failed[AFTER];
	double odds = (double)outage->all[AFTER] / (double)MAX(outage->all[BEFORE], 1);

	if (!outage->failed[AFTER] || !outage->all[BEFORE])
		return false;
	odds *= before > 0 ? failure_drift : 1;
	return binomial_tail(before + after, after, odds / (1 + odds)) < least_chance;
}

static uint64_t count_waiting(const struct account *account)
{
	return MAX(account->served.open, account->service.unserved_clients);
}

/* Their time beyond what any answer takes. Requests that are merely under way have none. */
static double overdue_ns(const struct account *account, double longest_ns)
{
	const struct endpoint *served = &account->served;
	double open_ns = MAX((double)served->open_ns, (double)account->service.unserved_clients *
							      (double)account->duration_ns);
	double left_ns = (double)served->unanswered_ns - (double)served->unanswered * longest_ns;

	return MAX(open_ns - (double)count_waiting(account) * longest_ns, 0) + MAX(left_ns, 0);
}

static uint64_t count_unanswered(const struct account *account)
{
	bool is_overdue =
		overdue_ns(account, (double)account->served.lengths.longest_ns) > least_hang_ns;

	return is_overdue ? add_saturated(account->served.unanswered, count_waiting(account))
			  : requests_given_up(account);
}

bool requests_mostly_fail(const struct account *account)
{
	double answered = (double)account->served.lengths.count,
	       errors = (double)account->served.errors;

	return (double)count_unanswered(account) + errors > answered - errors;
}

/* A closed loop sends no more once its few clients hang, so their number alone could be chance. */
static bool has_begun_to_hang(const struct pair *pair)
{
	const struct account *before = pair->accounts[BEFORE], *after = pair->accounts[AFTER];
	double longest_ns =
		(double)MAX(before->served.lengths.longest_ns, after->served.lengths.longest_ns);
	double lengths = (double)MAX(after->duration_ns, 1) / (double)MAX(before->duration_ns, 1);
	double ns = overdue_ns(after, longest_ns);

	return before->served.lengths.count && ns > MAX(longest_ns * HANG_FACTOR, least_hang_ns) &&
	       ns > overdue_ns(before, longest_ns) * MAX(lengths, 1) * HANG_GROWTH;
}

static void check_requests(struct outages *outages, const struct pair *pair)
{
	struct outage unanswered = { OUTAGE_UNANSWERED, pair->accounts[AFTER]->service_id };
	struct outage errors = { OUTAGE_ERRORS, unanswered.service };

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		const struct endpoint *served = &pair->accounts[side]->served;

		unanswered.failed[side] = count_unanswered(pair->accounts[side]);
		unanswered.all[side] =
			add_saturated(served->lengths.count, unanswered.failed[side]);
		errors.failed[side] = served->errors;
		errors.all[side] = MAX(served->lengths.count, served->errors);
	}
	if (has_grown(&unanswered) || (unanswered.failed[AFTER] && has_begun_to_hang(pair)))
		list_add(outages, unanswered);
	if (has_grown(&errors))
		list_add(outages, errors);
}

/* The share of a run for which the service lived. */
static double share_lived(const struct pair *pair, enum side_index side)
{
	struct ending ending = pair->accounts[side]->service.ending;
	double shortest_ns = INFINITY;

	list_for_each(recording, &pair->details[side]->recordings)
		if (recording->duration_ns)
			shortest_ns = MIN(shortest_ns, (double)recording->duration_ns);
	return ending_is_set(ending) ? MIN((double)ending.after_ns / shortest_ns, 1) : 1;
}

/* A test ends its own server with a signal, which may or may not be caught in time. */
static bool has_ended_badly(const struct pair *pair)
{
	const struct service *before = &pair->accounts[BEFORE]->service,
			     *after = &pair->accounts[AFTER]->service;
	bool is_ended_by_test =
		!after->is_job && details_have_evidence(pair->details[AFTER], EVIDENCE_LAUNCHED);

	if (!ending_is_set(after->ending))
		return false;
	if (ending_is_crash(after->ending) || (!ending_is_set(before->ending) && !is_ended_by_test))
		return true;
	return share_lived(pair, AFTER) < share_lived(pair, BEFORE) - least_lost_share;
}

static size_t count_exits(const struct details *details)
{
	size_t exits = 0;

	list_for_each(recording, &details->recordings)
		exits += recording->ended_by && !strcmp(recording->ended_by, "exit");
	return exits;
}

static bool has_exited(const struct pair *pair)
{
	return requests_exist(pair->accounts[BEFORE]) && !count_exits(pair->details[BEFORE]) &&
	       count_exits(pair->details[AFTER]) &&
	       !details_have_evidence(pair->details[AFTER], EVIDENCE_LAUNCHED);
}

static struct pair pair_at(const struct comparison *comparison, const struct profile *profile,
			   size_t place)
{
	struct pair pair;

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		pair.accounts[side] = &comparison->accounts[side].at[place];
		pair.details[side] = &profile->sides[side].details;
	}
	return pair;
}

static int worst_first(const void *left, const void *right)
{
	const struct outage *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (ending_is_crash(a->ending) != ending_is_crash(b->ending))
		return ending_is_crash(a->ending) ? -1 : 1;
	return COMPARE(b->failed[AFTER], a->failed[AFTER]) ?: COMPARE(a->service, b->service);
}

void find_outages(struct comparison *comparison, const struct profile *profile)
{
	struct outages *outages = &comparison->outages;
	struct pair front = pair_at(comparison, profile, comparison->front);
	bool has_ended = false;

	for (size_t place = 0; place < comparison->accounts[AFTER].count; place++) {
		struct pair pair = pair_at(comparison, profile, place);
		const struct account *after = pair.accounts[AFTER];

		if (has_ended_badly(&pair)) {
			list_add(outages, (struct outage){ OUTAGE_ENDED, after->service_id,
							   after->service.ending });
			has_ended = true;
		}
		check_requests(outages, &pair);
	}
	if (!has_ended && has_exited(&front))
		list_add(outages,
			 (struct outage){ OUTAGE_EXITED, front.accounts[AFTER]->service_id });
	list_sort(outages, worst_first);
}
