#include "collect/live/live_stacks.h"

#include "collect/build/wait_profile.h"
#include "collect/raw/states.h"
#include "core/analysis/classify.h"
#include "core/profile/frame.h"

enum {
	MAX_HAUNT_THREADS = 64,
};

static const char parking_frames[] =
	"tokio::runtime::scheduler::multi_thread::park::Parker::park* tokio::runtime::thread_pool::park::* "
	"tokio::runtime::scheduler::multi_thread::park::Inner::park* "
	"tokio::runtime::scheduler::multi_thread::worker::Context::park* "
	"tokio::runtime::scheduler::current_thread::Context::park* tokio::runtime::driver::Driver::park*";

void sightings_free(struct sightings *sightings)
{
	list_for_each(haunt, &sightings->haunts)
		stats_free(&haunt->stats);
	classifier_free(&sightings->classifier);
	free(sightings->list.at);
	free(sightings->calls.at);
	free(sightings->haunts.at);
	table_free(&sightings->sighting_of);
	table_free(&sightings->haunt_of);
	table_free(&sightings->resting);
}

static void add_call(struct sightings *sightings, struct sighting *sighting, struct path *path,
		     const struct raw_stack *stack, size_t index)
{
	AUTO_FREE struct frames frames = {};
	struct call call = { .location = stack->frames[stack->kernel_count + index] };
	size_t first = path->count;

	add_call_frames(&frames, sightings->namer, stack, index);
	path_add_frames(path, sightings->stacks, &frames);
	for (size_t i = first; i < path->count; i++) {
		struct slice name = names_slice(&sightings->stacks->names, path->at[i]);
		struct traits traits = classifier_traits(&sightings->classifier, path->at[i]);
		call.function = traits.script || !call.function ? path->at[i] : call.function;
		call.is_own |= !traits.library && (traits.script || !stack->script_count);
		call.is_task |= slice_matches(name, "tokio::runtime::task::*") &&
				(sighting->loop || !sighting->in_blocking_pool);
		sighting->parks |= slice_matches(name, parking_frames);
		sighting->in_blocking_pool |= slice_matches(name, "tokio::runtime::blocking::*");
		sighting->loop =
			sighting->loop
				?: classifier_traits(&sightings->classifier, path->at[i]).loop;
	}
	call.node = tree_add_path(&sightings->stacks->tree, path);
	list_add(&sightings->calls, call);
	sighting->depth++;
}

static struct sighting describe(struct sightings *sightings, const struct sum_key *key)
{
	const struct raw_stack *stack =
		key->stack ? ledger_stack(&sightings->namer->books->ledger, key->stack) : NULL;
	struct sighting sighting = { .first_call = sightings->calls.count };
	AUTO_FREE struct frames frames = {};
	AUTO_FREE struct path path = {};
	AUTO_TEXT struct text root = {};

	add_thread_frame(&root, stack, NULL, false);
	list_add(&frames, root.at);
	if (!stack || stack->end == STACK_CUT)
		list_add(&frames, stack ? FRAME_TRUNCATED : FRAME_STACK_LOST);
	path_add_frames(&path, sightings->stacks, &frames);
	frames.count = 0;
	for (size_t i = stack ? stack->user_count : 0; i-- > 0;)
		add_call(sightings, &sighting, &path, stack, i);
	if (stack)
		add_kernel_frames(&frames, sightings->namer, stack);
	if (key->state == STATE_RUNNABLE)
		list_add(&frames, FRAME_PREEMPTED);
	path_add_frames(&path, sightings->stacks, &frames);

	struct stack_shape shape = classify_stack(&sightings->classifier, &path);
	sighting.node = tree_add_path(&sightings->stacks->tree, &path);
	sighting.reason = reason_of_wait(shape, key, stack ? stack->futex_use : FUTEX_USE_UNKNOWN);
	sighting.parks |= shape.event_loop && sighting.loop != LOOP_TOKIO;
	/* Tokio runs its workers as tasks of that pool. */
	sighting.in_blocking_pool &= !sighting.loop;
	return sighting;
}

const struct sighting *sighting_of(struct sightings *sightings, const struct sum_key *key)
{
	uint64_t id = key_pair(key->stack, (key->flags & SUM_THROTTLED) << 8 | key->state);

	if (!table_get(&sightings->sighting_of, id)) {
		struct sighting sighting = describe(sightings, key);
		list_add(&sightings->list, sighting);
		table_set(&sightings->sighting_of, id, sightings->list.count);
	}
	return &sightings->list.at[table_get(&sightings->sighting_of, id) - 1];
}

void sightings_count_wait(struct sightings *sightings, const struct sum_key *key, uint32_t tid,
			  uint64_t ns)
{
	if (key->state == STATE_RUNNING || key->state == STATE_RUNNABLE)
		return;
	const struct sighting *sighting = sighting_of(sightings, key);
	if (!table_get(&sightings->haunt_of, sighting->node)) {
		list_add(&sightings->haunts, (struct haunt){ sighting->node, sighting->reason,
							     state_letter(key->state) });
		table_set(&sightings->haunt_of, sighting->node, sightings->haunts.count);
		sightings->has_new_haunt = true;
	}

	struct haunt *haunt =
		&sightings->haunts.at[table_get(&sightings->haunt_of, sighting->node) - 1];
	haunt->ns += ns;
	haunt->stats.count++;
	if (haunt->stats.tids.count < MAX_HAUNT_THREADS)
		stats_add_thread(&haunt->stats, tid);
}

/* The weights and details are only lent to the profile, while it classifies them. */
void sightings_find_resting_places(struct sightings *sightings)
{
	struct side *side = &sightings->stacks->sides[AFTER];
	AUTO_WAITS struct waits waits;
	struct error cannot_overflow;

	details_add_object(&side->details, json_pack("{ss ss ss}", "type", "recording", "metric",
						     METRIC_OFF_CPU, "unit", "us"));
	list_for_each(haunt, &sightings->haunts) {
		struct stack_detail detail = { .node = haunt->node,
					       .weight = haunt->ns / NS_PER_US + 1,
					       .state = haunt->state,
					       .reason = haunt->reason,
					       .kind = KIND_UNDECIDED,
					       .stats = haunt->stats };
		details_add_stack(&side->details, "", stack_detail_copy(&detail));
		profile_add(sightings->stacks, AFTER, haunt->node,
			    (struct decimal){ detail.weight }, &cannot_overflow);
	}
	details_tidy(&side->details);
	waits_classify(&waits, sightings->stacks,
		       &(struct wait_options){ .keep_woken_whole = true });

	table_free(&sightings->resting);
	list_for_each(wait, &waits.list)
		if (wait_panel(wait) == PANEL_IDLE)
			table_set(&sightings->resting, wait->node, true);
	details_free(&side->details);
	side->weights.count = side->total = 0;
	sightings->has_new_haunt = false;
}

bool sighting_is_rest(const struct sightings *sightings, const struct sighting *sighting)
{
	if (sighting->reason == REASON_RUNNING || reason_is_cpu_wait(sighting->reason))
		return false;
	return sighting->parks ||
	       (sighting->loop != LOOP_TOKIO && table_get(&sightings->resting, sighting->node));
}
