#include "core/analysis/judge/classify.h"

#include "core/analysis/judge/judge.h"
#include "core/analysis/judge/task_evidence.h"
#include "core/analysis/select/range.h"
#include "core/analysis/select/slower_than.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"

/* Adds a wait for each reason that the details give. Returns the weight that they leave over. */
static uint64_t add_detailed(struct waits *waits, struct classified_stack wait, size_t first,
			     size_t end)
{
	const struct stack_detail *details = waits->profile->sides[wait.side].details.stacks.at;
	uint64_t total = wait.weight, described = 0;

	for (size_t i = first; i < end; i++)
		described = add_saturated(described, details[i].weight);
	/* The file was edited, and these details no longer describe its lines. */
	if (described > total)
		return total;
	for (size_t i = first; i < end;) {
		wait.reason = details[i].reason;
		wait.kind = details[i].kind;
		wait.merged = wait.kind != KIND_UNDECIDED;
		wait.first_detail = i;
		for (wait.weight = wait.detail_count = 0;
		     i < end && details[i].reason == wait.reason && details[i].kind == wait.kind &&
		     details[i].evidence == details[wait.first_detail].evidence &&
		     details[i].service == details[wait.first_detail].service &&
		     wait.detail_count < UINT16_MAX;
		     i++, wait.detail_count++)
			wait.weight += details[i].weight;
		if (wait.weight)
			list_add(&waits->list, wait);
	}
	return total - described;
}

static void add_side(struct waits *waits, enum side_index side, struct classifier *classifier)
{
	const struct side *from = &waits->profile->sides[side];
	AUTO_FREE struct path path = {};
	size_t end = 0;

	for (size_t node = 1; node < from->weights.count; node++) {
		struct classified_stack wait = { from->weights.at[node], node, .side = side,
						 .kind = KIND_UNDECIDED };
		size_t first = end;

		while (end < from->details.stacks.count &&
		       from->details.stacks.at[end].node == node)
			end++;
		if (end > first)
			wait.weight = add_detailed(waits, wait, first, end);
		if (!wait.weight)
			continue;
		if (waits->off_cpu) {
			tree_get_path(&waits->profile->tree, node, &path);
			wait.reason = classify_stack(classifier, &path).reason;
		}
		list_add(&waits->list, wait);
	}
}

/* From its wake-up on, a thread waits for a CPU and for nothing else, and that is a stall. */
static void split_off_woken(struct waits *waits)
{
	for (size_t i = 0, count = waits->list.count; i < count && waits->unit.ns > 0; i++) {
		struct classified_stack *whole = &waits->list.at[i], woken = *whole;
		double queued_ns = 0;

		if (whole->kind == KIND_RUNNING || whole->kind == KIND_WOKEN ||
		    reason_is_cpu_wait(whole->reason) || waits->workers || !waits->off_cpu)
			continue;
		for (size_t j = 0; j < whole->detail_count; j++)
			queued_ns += (double)wait_details(waits, whole)[j].stats.run_queue_ns;
		woken.weight = queued_ns / waits->unit.ns < (double)whole->weight
				       ? (uint64_t)(queued_ns / waits->unit.ns)
				       : whole->weight;
		if (!woken.weight)
			continue;
		whole->weight -= woken.weight;
		wait_decide(&woken, (struct judgement){ KIND_WOKEN, GROUNDS_RUNNABLE });
		woken.reason = REASON_PREEMPTED;
		list_add(&waits->list, woken);
	}
}

/* `whole` has the services and their requests. */
static void classify(struct waits *waits_ret, struct profile *profile, const struct profile *whole,
		     const struct wait_options *options)
{
	CLEANUP(classifier_free) struct classifier classifier = { .profile = profile };

	waits_describe(waits_ret, profile, options);
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		add_side(waits_ret, side, &classifier);
	list_for_each(wait, &waits_ret->list)
		if (wait->kind == KIND_UNDECIDED &&
		    (waits_ret->workers || wait->reason == REASON_RUNNING))
			wait->kind = waits_ret->workers ? KIND_STALL : KIND_RUNNING;
	for (enum side_index side = 0; waits_ret->are_tasks && side < profile_side_count(profile);
	     side++)
		judge_evidence_of_tasks(waits_ret, side, &classifier, &whole->sides[side].details);
	judge_waits(waits_ret, &classifier);
	if (range_is_set(options->range)) {
		range_narrow(waits_ret, options->range);
		waits_borrow_names(waits_ret);
	}
	if (slow_limit_is_set(options->slower_than))
		keep_slow_requests(waits_ret, options->slower_than);

	split_off_woken(waits_ret);
}

void waits_classify(struct waits *waits_ret, struct profile *profile,
		    const struct wait_options *options)
{
	classify(waits_ret, profile, metric_find(profile, METRIC_OFF_CPU) ?: profile, options);
}

bool waits_classify_tasks(struct waits *tasks_ret, const struct waits *waits)
{
	struct profile *tasks =
		waits->off_cpu && waits->options ? metric_find(waits->profile, METRIC_TASKS) : NULL;

	*tasks_ret = (struct waits){};
	if (tasks)
		classify(tasks_ret, tasks, waits->profile, waits->options);
	return tasks;
}
