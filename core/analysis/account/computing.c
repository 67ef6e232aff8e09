#include "core/analysis/account/computing.h"

#include "core/analysis/judge/call_site.h"
#include "core/analysis/judge/limits.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"

/* Which samples are wanted. The names are the waits' own, and each may be 0. */
struct choice {
	uint32_t service;
	bool for_requests, in_handler, in_bursts;
	enum {
		FOR_ANYBODY,
		FOR_TARGETS,
		FOR_OTHERS
	} clients; /* of a followed service */
	uint32_t thread, under_function;
};

/* A function, with all that it calls. */
struct function_time {
	uint32_t name;
	double ns, depth_ns; /* the second is the first times its depth */
	size_t last_sample;
};

struct survey {
	struct profile *profile; /* of the samples */
	struct classifier classifier;
	struct path path;
	struct weighted_stacks samples;
	LIST(struct function_time) functions;
	struct hashmap function_of, tids;
	struct causes processes;
	double ns, count;
};

static void survey_free(struct survey *survey)
{
	classifier_free(&survey->classifier);
	free(survey->path.at);
	free(survey->samples.at);
	free(survey->functions.at);
	hashmap_free(&survey->function_of);
	hashmap_free(&survey->tids);
	causes_free(&survey->processes);
}

static bool is_same_pool(const char *a, const char *b)
{
	struct slice stem = thread_without_number(slice_of(a));
	struct slice pool = slice_of(b);

	pool.length -= slice_ends(pool, "*");
	pool = thread_without_number(pool);
	return stem.length == pool.length && !memcmp(stem.at, pool.at, stem.length);
}

static bool path_fits(struct survey *survey, const struct profile *named_in, struct choice choice)
{
	bool is_under = !choice.under_function;

	if (choice.thread && !is_same_pool(profile_true_name(survey->profile, survey->path.at[0]),
					   profile_true_name(named_in, choice.thread)))
		return false;
	list_for_each(name, &survey->path)
		is_under = is_under || !strcmp(profile_true_name(survey->profile, *name),
					       profile_true_name(named_in, choice.under_function));
	return is_under && (!choice.in_handler ||
			    classify_stack(&survey->classifier, &survey->path).in_handler);
}

static void add_functions(struct survey *survey, double ns)
{
	struct call_site site = call_site_of(survey->profile, &survey->classifier, &survey->path);

	for (size_t i = 1; i <= site.function; i++) {
		uint32_t name = survey->path.at[i];
		struct traits traits = classifier_traits(&survey->classifier, name);

		if (i < site.function && !is_own_frame(&site, traits))
			continue;
		struct function_time *function =
			list_find_or_add(&survey->functions, &survey->function_of, name,
					 (struct function_time){ name });

		/* A function that calls itself counts once. */
		if (function->last_sample == survey->samples.count)
			continue;
		function->last_sample = survey->samples.count;
		function->ns += ns;
		function->depth_ns += ns * (double)i;
	}
}

/* Without samples, the places where a thread was preempted stand in for them. */
static void take_survey(struct survey *survey, const struct waits *waits, enum side_index side,
			struct choice choice)
{
	struct profile *on_cpu = metric_find(waits->profile, METRIC_ON_CPU);
	double unit_ns = on_cpu ? profile_unit(on_cpu, false).ns : waits->unit.ns;

	survey->classifier.profile = survey->profile = on_cpu ?: waits->profile;
	list_for_each(detail, &survey->profile->sides[side].details.stacks) {
		double ns = (double)detail->weight * unit_ns;

		if (!on_cpu && detail->reason != REASON_RUNNING &&
		    detail->reason != REASON_PREEMPTED)
			continue;
		if ((choice.service && detail->service != choice.service) ||
		    (choice.for_requests &&
		     !(detail->evidence & (EVIDENCE_REQUEST | EVIDENCE_ANSWERS))))
			continue;
		if (choice.clients &&
		    !!(detail->evidence & EVIDENCE_OTHER_CLIENT) != (choice.clients == FOR_OTHERS))
			continue;
		if (choice.in_bursts && !(detail->evidence & EVIDENCE_LONG_RUN))
			continue;
		tree_get_path(&survey->profile->tree, detail->node, &survey->path);
		if (!survey->path.count || !path_fits(survey, waits->profile, choice))
			continue;
		list_add(&survey->samples, (struct weighted_stack){ detail->node, ns });
		survey->ns += ns;
		survey->count += (double)detail->stats.count;
		list_for_each(tid, &detail->stats.tids)
			hashmap_set(&survey->tids, *tid, true);
		if (on_cpu)
			causes_merge(&survey->processes, &detail->stats.causes);
		add_functions(survey, ns);
	}
}

static bool is_better_name(const struct survey *survey, const struct function_time *a,
			   const struct function_time *b)
{
	double named_ns = survey->ns * limits.named_share;
	int by_time = COMPARE(MIN(a->ns, named_ns), MIN(b->ns, named_ns));
	int by_depth = COMPARE(a->depth_ns / a->ns, b->depth_ns / b->ns);

	if (by_time)
		return by_time > 0;
	if (by_depth)
		return by_depth > 0;
	return strcmp(profile_true_name(survey->profile, a->name),
		      profile_true_name(survey->profile, b->name)) < 0;
}

/* The innermost function with a good share of the time, or else the largest. May be NULL. */
static const struct function_time *hot_function(const struct survey *survey)
{
	const struct function_time *best = NULL;

	list_for_each(function, &survey->functions) {
		bool is_candidate = function->ns >= survey->ns * limits.least_share;

		if (is_candidate && (!best || is_better_name(survey, function, best)))
			best = function;
	}
	return best;
}

/* What most of the samples did. The names are the waits' own. */
struct work {
	uint32_t thread, function, callee;
	size_t other_thread_groups;
	double share; /* of the function */
	const char *words;
	enum loop loop;
};

/* The name that has most of `ns` among these, in the waits' profile. Else 0. */
static uint32_t majority(const struct causes *votes, enum cause_kind kind, double ns,
			 struct profile *profile)
{
	const struct cause *first;

	if (!causes_heaviest(votes, kind, &first, 1) || (double)first->amount * 2 < ns)
		return 0;
	return profile_name(profile, slice_of(first->name));
}

static size_t count_other_groups(const struct causes *threads, const char *name)
{
	CLEANUP(causes_free) struct causes groups = {};

	list_for_each(thread, threads) {
		struct slice stem = thread_without_number(slice_of(thread->name));
		AUTO_FREE char *group = format_string("%.*s", (int)stem.length, stem.at);

		if (!is_same_pool(thread->name, name))
			causes_add(&groups, CAUSE_HOLDER, group, thread->amount);
	}
	return groups.count;
}

static struct work describe_work(struct survey *survey, struct profile *profile)
{
	const struct function_time *hot = hot_function(survey);
	CLEANUP(causes_free) struct causes threads = {}, callees = {}, meanings = {};
	struct work work = {};
	const struct cause *first;
	double loop_ns = 0;

	list_for_each(sample, &survey->samples) {
		tree_get_path(&survey->profile->tree, sample->node, &survey->path);

		struct call_site site =
			call_site_of(survey->profile, &survey->classifier, &survey->path);
		const struct name_rule *meaning = site.shape.meaning;
		uint32_t function = site.function ? survey->path.at[site.function] : 0;

		causes_add(&threads, CAUSE_HOLDER,
			   profile_true_name(survey->profile, survey->path.at[0]),
			   (uint64_t)sample->ns);
		if (site.callee && function == (hot ? hot->name : 0))
			causes_add(&callees, CAUSE_HOLDER,
				   profile_true_name(survey->profile, site.callee),
				   (uint64_t)sample->ns);
		if (meaning && meaning->words && !meaning->reason) {
			causes_add(&meanings, CAUSE_HOLDER, meaning->words, (uint64_t)sample->ns);
			causes_heaviest(&meanings, CAUSE_HOLDER, &first, 1);
			work.words = (double)first->amount * 2 > survey->ns &&
						     !strcmp(first->name, meaning->words)
					     ? meaning->words
					     : work.words;
		}
		loop_ns += site.shape.loop ? sample->ns : 0;
		work.loop =
			site.shape.loop && loop_ns * 2 > survey->ns ? site.shape.loop : work.loop;
	}
	work.thread = majority(&threads, CAUSE_HOLDER, 0, profile);
	if (work.thread)
		work.other_thread_groups =
			count_other_groups(&threads, profile_true_name(profile, work.thread));
	if (survey->count < limits.least_samples)
		return (struct work){ work.thread,
				      .other_thread_groups = work.other_thread_groups };
	work.callee = majority(&callees, CAUSE_HOLDER, hot ? hot->ns : survey->ns, profile);
	if (hot) {
		work.function = profile_name(
			profile, slice_of(profile_true_name(survey->profile, hot->name)));
		work.share = hot->ns / survey->ns;
	}
	return work;
}

static bool has_tasks(const struct finding_list *stalls, const struct account *account,
		      const struct waits *waits, enum side_index side)
{
	CLEANUP(survey_free) struct survey survey = {};

	list_for_each(finding, stalls)
		if (finding->demand == DEMAND_TASK && account_covers(account, finding->service))
			return true;
	take_survey(&survey, waits, side,
		    (struct choice){ account->service.id, .in_handler = true });
	return survey.samples.count;
}

static uint32_t any_thread(const struct account *account, const struct waits *waits)
{
	return profile_name(waits->profile, slice_of(account->service.program ?: FRAME_UNKNOWN));
}

bool computes_in_bursts(const struct account *account, const struct waits *waits,
			enum side_index side)
{
	CLEANUP(survey_free) struct survey survey = {};
	double felt_ns = (double)account->served.lengths.count * limits.least_ns;

	if (!requests_have_tail(account) ||
	    (double)account->service.serving_running_ns >= felt_ns ||
	    requests_part_ns(account, PART_QUEUED) >= felt_ns)
		return false;
	take_survey(
		&survey, waits, side,
		(struct choice){ account->service.id, .for_requests = true, .in_bursts = true });
	return survey.count >= limits.least_samples &&
	       survey.ns >= account->whole_ns * limits.least_share &&
	       survey.ns >= (double)account->service.serving_running_ns * limits.least_share &&
	       hot_function(&survey);
}

/* It delays a target's requests only by the queue behind it. Splits the last finding. */
static void add_computing_for_others(struct finding_list *stalls, const struct account *account,
				     const struct waits *waits, enum side_index side)
{
	CLEANUP(survey_free) struct survey survey = {};
	struct finding others = *list_last(stalls);

	take_survey(&survey, waits, side,
		    (struct choice){ account->service.id, .for_requests = true,
				     .clients = FOR_OTHERS });
	if (survey.count < limits.least_samples)
		return;

	struct work work = describe_work(&survey, waits->profile);

	list_last(stalls)->worker_ns = MAX(others.worker_ns - survey.ns, others.cost_ns);
	others.id++;
	others.function = work.function;
	others.callee = work.callee;
	others.function_share = work.share;
	others.activity = work.words;
	others.evidence |= EVIDENCE_OTHER_CLIENT;
	others.sides[AFTER] = (struct finding_side){ .threads = survey.tids.count };
	others.cost_ns = others.worker_ns = survey.ns;
	others.request_ns = 0;
	causes_merge(&others.sides[AFTER].stats.causes, &survey.processes);
	list_add(stalls, others);
}

void add_computing_finding(struct finding_list *stalls, const struct account *account,
			   const struct waits *waits, enum side_index side, bool only_bursts)
{
	CLEANUP(survey_free) struct survey survey = {};
	bool is_job = account->service.is_job;
	struct choice choice = { account->service.id, .for_requests = !is_job,
				 .in_handler = is_job && has_tasks(stalls, account, waits, side),
				 .in_bursts = only_bursts, .clients = FOR_TARGETS };

	if (metric_find(waits->profile, METRIC_ON_CPU))
		take_survey(&survey, waits, side, choice);

	/* The account has the exact time of the requests that it counts. */
	bool is_counted = account->whole_ns > 0 && !choice.in_handler && !choice.in_bursts;
	double ns = is_counted ? requests_part_ns(account, PART_RUNNING) : survey.ns;
	struct work work = describe_work(&survey, waits->profile);

	if (ns <= 0 || waits->is_narrowed)
		return;
	list_add(stalls,
		 (struct finding){
			 .reason = REASON_RUNNING,
			 .kind = KIND_STALL,
			 .id = hash_mix(REASON_RUNNING, key_pair(account->service_id, only_bursts)),
			 .function = work.function,
			 .callee = work.callee,
			 .thread = work.thread ?: any_thread(account, waits),
			 .other_thread_groups = work.other_thread_groups,
			 .loop = work.loop,
			 .sides[AFTER] = { .threads = survey.tids.count,
					   .stats.estimated = !is_counted },
			 .grounds = GROUNDS_SAMPLES,
			 .demand = choice.in_handler ? DEMAND_TASK
				   : is_job	     ? DEMAND_JOB
						     : DEMAND_REQUEST,
			 .evidence = is_job ? EVIDENCE_JOB : EVIDENCE_SERVER,
			 .activity = work.words,
			 .service = account->service_id,
			 .cost_ns = ns,
			 .request_ns = is_job ? 0 : ns,
			 .worker_ns =
				 is_job ? 0 : MAX(ns, (double)account->service.serving_running_ns),
			 .function_share = work.share,
			 .is_in_bursts = choice.in_bursts,
		 });
	causes_merge(&list_last(stalls)->sides[AFTER].stats.causes, &survey.processes);
	if (account->service.is_followed && !is_job)
		add_computing_for_others(stalls, account, waits, side);
}

void list_samples(struct weighted_stacks *samples_ret, const struct finding *computing,
		  const struct waits *waits)
{
	CLEANUP(survey_free) struct survey survey = {};
	struct choice choice = {
		computing->service,
		.for_requests = computing->demand == DEMAND_REQUEST,
		.in_handler = computing->demand == DEMAND_TASK,
		.in_bursts = computing->is_in_bursts,
		.clients = computing->evidence & EVIDENCE_OTHER_CLIENT ? FOR_OTHERS : FOR_TARGETS,
	};

	if (metric_find(waits->profile, METRIC_ON_CPU))
		take_survey(&survey, waits, AFTER, choice);
	if (survey.count >= limits.least_samples) {
		*samples_ret = survey.samples;
		survey.samples = (struct weighted_stacks){};
	}
	samples_ret->profile = survey.profile ?: waits->profile;
}

/* Leaves each function, and the whole, with what it has more than in the other survey. */
static void subtract_survey(struct survey *survey, const struct survey *other, double factor)
{
	survey->ns = MAX(survey->ns - other->ns * factor, 1);
	list_for_each(function, &survey->functions) {
		uint32_t place = hashmap_get(&other->function_of, function->name);
		double other_ns = place ? other->functions.at[place - 1].ns * factor : 0;
		double more_ns = MIN(MAX(function->ns - other_ns, 0), survey->ns);

		function->depth_ns *= more_ns / function->ns;
		function->ns = more_ns;
	}
}

void name_computing_change(struct finding *finding, const struct waits *waits,
			   const struct scale *scale)
{
	CLEANUP(survey_free) struct survey more = {}, less = {};
	enum side_index side = finding->described;
	struct choice choice = { finding->service,
				 .for_requests = finding->evidence & EVIDENCE_SERVER,
				 .in_bursts = finding->is_in_bursts };

	if (!metric_find(waits->profile, METRIC_ON_CPU))
		return;
	take_survey(&more, waits, side, choice);
	take_survey(&less, waits, !side, choice);
	subtract_survey(&more, &less, scale->factors[!side] / scale->factors[side]);

	struct work work = describe_work(&more, waits->profile);

	finding->function = work.function;
	finding->callee = work.callee;
	finding->function_share = work.share;
}

/* Whoever runs holds an interpreter's lock, whichever waiter passed it on last. */
static void locate_interpreter(struct finding *finding, const struct waits *waits,
			       enum side_index side)
{
	CLEANUP(survey_free) struct survey survey = {};

	take_survey(&survey, waits, side, (struct choice){ finding->service });

	struct work work = describe_work(&survey, waits->profile);

	if (!work.thread)
		return;

	AUTO_FREE uint32_t *pools = thread_group_names(waits->profile);

	finding->chain = (struct chain){ .count = 1 };
	finding->chain.links[0] = (struct chain_link){
		.thread = pools[work.thread],
		.is_explained = true,
		.reason = REASON_RUNNING,
		.function = survey.profile != waits->profile ? work.function : 0,
		.words = work.words,
		.share = 1,
	};
}

/* However many waited together, the holder must have run for as long as one of them waited. */
static bool can_have_run(const struct finding *finding, const struct waits *waits,
			 enum side_index side)
{
	const struct finding_side *figures = &finding->sides[AFTER];
	double running_ns =
		(double)details_sum(&waits->profile->sides[side].details, work.running_ns);
	double held_ns =
		(double)figures->weight * waits->unit.ns / (double)MAX(figures->threads, 1);

	return running_ns <= 0 || running_ns >= held_ns * limits.rare_share;
}

void locate_running_holder(struct finding *finding, const struct waits *waits, enum side_index side)
{
	struct chain_link *link =
		finding->chain.count ? &finding->chain.links[finding->chain.count - 1] : NULL;
	CLEANUP(survey_free) struct survey survey = {};

	if (finding->reason == REASON_GIL) {
		locate_interpreter(finding, waits, side);
		return;
	}
	if (!link || !link->is_explained || link->reason != REASON_RUNNING)
		return;

	if (!can_have_run(finding, waits, side)) {
		link->is_explained = false;
		finding->chain.count -= finding->chain.count > 1;
		return;
	}

	/* The waiters' own pool also computes without the lock, so only the same function counts.
	 */
	bool is_same_work = finding->chain.count == 1 && link->thread == finding->thread &&
			    finding->demand != DEMAND_HELPER;

	take_survey(
		&survey, waits, side,
		(struct choice){ .service = finding->evidence & EVIDENCE_JOB ? 0 : finding->service,
				 .thread = link->thread,
				 .under_function = is_same_work ? finding->function : 0 });
	/* A few preemptions only show where the thread woke others. */
	if (survey.profile == waits->profile &&
	    survey.ns < (double)details_duration_ns(&waits->profile->sides[side].details) *
				limits.least_share)
		return;

	struct work work = describe_work(&survey, waits->profile);

	link->function = work.function;
	link->callee = work.callee;
	link->words = work.words;
}
