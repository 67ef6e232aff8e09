#include "core/analysis/account/answer.h"

#include "core/analysis/account/callers.h"
#include "core/analysis/account/computing.h"
#include "core/analysis/account/front.h"
#include "core/analysis/account/ranking.h"
#include "core/analysis/account/single_requests.h"
#include "core/analysis/account/task_findings.h"
#include "core/analysis/account/unstacked.h"
#include "core/analysis/judge/limits.h"

enum {
	LEAST_SAMPLED_EXCHANGES = 100,
	/* Stalls that fill a tenth of the time escape so many in one recording of eight. */
	LEAST_WINDOWS = 20,
};

static void add_accounts(struct findings *findings, const struct waits *waits,
			 const struct waits *tasks)
{
	const struct details *details = &waits->profile->sides[AFTER].details;
	AUTO_FREE struct service_ids ids = {};

	add_service_ids(&ids, details);
	list_for_each(finding, &findings->stalls)
		add_service_id(&ids, finding->service);
	list_for_each(id, &ids) {
		list_add(&findings->accounts, (struct account){});
		account_make(list_last(&findings->accounts), waits, tasks, AFTER, *id);
	}

	size_t front = find_front(&findings->accounts, details);

	account_make(&findings->requests, waits, tasks, AFTER, ids.at[front]);
}

static uint32_t find_opaque_frame(const struct waits *waits)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = waits->profile };
	const struct names *names = &waits->profile->names;
	uint32_t found = 0;

	if (!details_common(&waits->profile->sides[AFTER].details, evidence))
		return 0;
	for (uint32_t name = 1; name < names_limit(names); name++)
		if (classifier_traits(&classifier, name).tags & TAG_OPAQUE &&
		    (!found || strcmp(names_text(names, name), names_text(names, found)) < 0))
			found = name;
	return found;
}

static bool is_in_doubt(const struct account *account)
{
	double requests = (double)account->served.lengths.count;
	double queued_ns = requests_queue_ns(account);
	bool has_queue = queued_ns >= account->whole_ns * limits.least_share &&
			 queued_ns > requests * limits.least_ns;

	/* Many small causes can make slow requests, too. */
	bool is_slow =
		requests_mean_ns(account) > 2 * limits.least_ns || requests_have_tail(account);

	return has_queue || is_slow || account->has_uncounted ||
	       account->service.unserved_clients || account->service.overflows ||
	       requests_go_unanswered(account) || requests_get_errors(account) ||
	       requests_are_unexplained(account);
}

bool windows_met_few_exchanges(const struct details *details)
{
	return details->endpoints.count &&
	       details_sum(details, windows.exchanges) < LEAST_SAMPLED_EXCHANGES;
}

bool windows_may_miss_stalls(const struct details *details)
{
	double unhooked_ns = (double)details_sum(details, windows.gaps_ns);

	if (unhooked_ns <= (double)details_duration_ns(details) * limits.rare_share)
		return false;
	return details_sum(details, windows.samples) < LEAST_WINDOWS ||
	       windows_met_few_exchanges(details);
}

static bool has_gaps(const struct waits *waits)
{
	const struct details *details = &waits->profile->sides[AFTER].details;

	list_for_each(recording, &details->recordings)
		if (recording_leaves_waits_out(recording) || recording->range.present ||
		    recording->losses.cut_files)
			return true;
	return waits->is_narrowed || !details_common(details, evidence) ||
	       windows_may_miss_stalls(details);
}

static bool has_proof_of_health(const struct findings *findings, const struct waits *waits)
{
	double duration_ns = (double)details_duration_ns(&waits->profile->sides[AFTER].details);

	list_for_each(account, &findings->accounts)
		if (is_in_doubt(account))
			return false;
	/* No request is known to wait for it, but a thread that hardly gets on may be why we are
	 * asked. */
	list_for_each(finding, &findings->minor)
		if (finding->demand == DEMAND_BACKGROUND && finding->cost_ns * 2 > duration_ns)
			return false;
	return !has_gaps(waits) && !findings->opaque_frame &&
	       (double)findings->unsure_weight * waits->unit.ns <= duration_ns * limits.rare_share;
}

static enum answer answer_of(const struct findings *findings, const struct waits *waits)
{
	if (findings->stalls.count)
		return findings->stalls.at[0].is_guess ? ANSWER_UNSURE : ANSWER_STALLS;
	return has_proof_of_health(findings, waits) ? ANSWER_HEALTHY : ANSWER_UNSURE;
}

/* A stall with most of its service's time is worst when that is. Any other has its slowest request.
 */
static void add_moments(struct findings *findings, const struct waits *waits)
{
	CLEANUP(single_requests_free) struct single_requests slowest;

	list_single_requests(&slowest, waits);
	list_for_each(finding, &findings->stalls) {
		const struct account *account = findings_account(findings, finding->service);

		if (finding->rank * 2 >= account->whole_ns)
			finding->worst = worst_moment(account);
		list_for_each(request, &slowest) {
			const struct single_wait *longest = request->waits.at;
			/* The steps of a long recording are too coarse to tell when. */
			bool lacks_second =
				!finding->worst.second || finding->worst.step_seconds > 1;

			if (lacks_second && longest && longest->reason == finding->reason &&
			    longest->function == finding->function)
				finding->worst =
					(struct moment){ request->kept->start_ns / NS_PER_S,
							 (double)request->kept->latency_ns,
							 finding->worst.burst_seconds };
		}
	}
}

static void add_answer(struct findings *findings, const struct waits *waits, const uint64_t *ids)
{
	AUTO_WAITS struct waits all_tasks = {};
	const struct waits *tasks = waits_classify_tasks(&all_tasks, waits) ? &all_tasks : NULL;

	find_telling_callers(&findings->stalls, waits, AFTER, ids);
	if (tasks) {
		CLEANUP(findings_free) struct findings of_tasks;
		uint64_t *task_ids = allocate(tasks->list.count, sizeof(*task_ids));

		findings->sites.of_tasks = task_ids;
		findings_group(&of_tasks, tasks, AFTER, task_ids);
		find_telling_callers(&of_tasks.stalls, tasks, AFTER, task_ids);
		adopt_task_findings(findings, waits, &of_tasks, tasks);
	}
	add_accounts(findings, waits, tasks);
	list_for_each(account, &findings->accounts) {
		add_upstream_findings(&findings->stalls, account, waits, AFTER);
		add_computing_finding(&findings->stalls, account, waits, AFTER,
				      computes_in_bursts(account, waits, AFTER));
	}
	rank_findings(findings, waits);
	add_moments(findings, waits);
	findings->opaque_frame = find_opaque_frame(waits);
	findings->answer = answer_of(findings, waits);
}

void findings_gather(struct findings *findings_ret, const struct waits *waits,
		     const struct scale *scale)
{
	struct finding_list *lists[] = { &findings_ret->stalls, &findings_ret->minor,
					 &findings_ret->idle, &findings_ret->running };
	uint64_t *ids = allocate(waits->list.count, sizeof(*ids));

	findings_group(findings_ret, waits, AFTER, ids);
	findings_ret->sites.of_waits = ids;
	if (findings_have_answer(waits))
		add_answer(findings_ret, waits, ids);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_for_each(finding, lists[i])
			finding->figures[AFTER] =
				scaled(scale, AFTER, finding->sides[AFTER].weight);
}
