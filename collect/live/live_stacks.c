#include "collect/live/live_stacks.h"

#include "collect/build/wait_profile.h"
#include "collect/raw/states.h"
#include "core/analysis/classify.h"
#include "core/profile/frame.h"

enum {
	MAX_WAIT_SITE_THREADS = 64,
};

static const char parking_frames[] =
	"tokio::runtime::scheduler::multi_thread::park::Parker::park* tokio::runtime::thread_pool::park::* "
	"tokio::runtime::scheduler::multi_thread::park::Inner::park* "
	"tokio::runtime::scheduler::multi_thread::worker::Context::park* "
	"tokio::runtime::scheduler::current_thread::Context::park* tokio::runtime::driver::Driver::park*";

void live_stacks_free(struct live_stacks *live_stacks)
{
	list_for_each(wait_site, &live_stacks->wait_sites)
		stats_free(&wait_site->stats);
	classifier_free(&live_stacks->classifier);
	free(live_stacks->list.at);
	free(live_stacks->calls.at);
	free(live_stacks->wait_sites.at);
	hashmap_free(&live_stacks->live_stack_of);
	hashmap_free(&live_stacks->wait_site_of);
	hashmap_free(&live_stacks->resting);
}

static void add_call(struct live_stacks *live_stacks, struct live_stack *live_stack,
		     struct path *path, const struct raw_stack *stack, size_t index)
{
	AUTO_FREE struct frames frames = {};
	struct call call = { .location = stack->frames[stack->kernel_count + index] };
	size_t first = path->count;

	add_call_frames(&frames, live_stacks->stack_symbolizer, stack, index);
	path_add_frames(path, live_stacks->stacks, &frames);
	for (size_t i = first; i < path->count; i++) {
		struct slice name = names_slice(&live_stacks->stacks->names, path->at[i]);
		struct traits traits = classifier_traits(&live_stacks->classifier, path->at[i]);
		call.function = traits.interpreted || !call.function ? path->at[i] : call.function;
		call.is_own |= !traits.library && (traits.interpreted || !stack->interpreted_count);
		call.is_task |= slice_matches(name, "tokio::runtime::task::*") &&
				(live_stack->loop || !live_stack->in_blocking_pool);
		live_stack->parks |= slice_matches(name, parking_frames);
		live_stack->in_blocking_pool |= slice_matches(name, "tokio::runtime::blocking::*");
		live_stack->loop =
			live_stack->loop
				?: classifier_traits(&live_stacks->classifier, path->at[i]).loop;
	}
	call.node = tree_add_path(&live_stacks->stacks->tree, path);
	list_add(&live_stacks->calls, call);
	live_stack->depth++;
}

static struct live_stack describe(struct live_stacks *live_stacks, const struct sum_key *key)
{
	const struct raw_stack *stack =
		key->stack ? aggregates_stack(&live_stacks->stack_symbolizer->raw->aggregates,
					      key->stack)
			   : NULL;
	struct live_stack live_stack = { .first_call = live_stacks->calls.count };
	AUTO_FREE struct frames frames = {};
	AUTO_FREE struct path path = {};
	AUTO_TEXT struct text root = {};

	add_thread_frame(&root, stack, NULL, false);
	list_add(&frames, root.at);
	if (!stack || stack->end == STACK_CUT)
		list_add(&frames, stack ? FRAME_TRUNCATED : FRAME_STACK_LOST);
	path_add_frames(&path, live_stacks->stacks, &frames);
	frames.count = 0;
	for (size_t i = stack ? stack->user_count : 0; i-- > 0;)
		add_call(live_stacks, &live_stack, &path, stack, i);
	if (stack)
		add_kernel_frames(&frames, live_stacks->stack_symbolizer, stack);
	if (key->state == STATE_RUNNABLE)
		list_add(&frames, FRAME_PREEMPTED);
	path_add_frames(&path, live_stacks->stacks, &frames);

	struct stack_shape shape = classify_stack(&live_stacks->classifier, &path);
	live_stack.node = tree_add_path(&live_stacks->stacks->tree, &path);
	live_stack.reason =
		reason_of_wait(shape, key, stack ? stack->futex_use : FUTEX_USE_UNKNOWN);
	live_stack.parks |= shape.event_loop && live_stack.loop != LOOP_TOKIO;
	/* Tokio runs its workers as tasks of that pool. */
	live_stack.in_blocking_pool &= !live_stack.loop;
	return live_stack;
}

const struct live_stack *live_stack_of(struct live_stacks *live_stacks, const struct sum_key *key)
{
	uint64_t id = key_pair(key->stack, (key->flags & SUM_THROTTLED) << 8 | key->state);

	if (!hashmap_get(&live_stacks->live_stack_of, id)) {
		struct live_stack live_stack = describe(live_stacks, key);
		list_add(&live_stacks->list, live_stack);
		hashmap_set(&live_stacks->live_stack_of, id, live_stacks->list.count);
	}
	return &live_stacks->list.at[hashmap_get(&live_stacks->live_stack_of, id) - 1];
}

void live_stacks_count_wait(struct live_stacks *live_stacks, const struct sum_key *key,
			    uint32_t tid, uint64_t ns)
{
	if (key->state == STATE_RUNNING || key->state == STATE_RUNNABLE)
		return;
	const struct live_stack *live_stack = live_stack_of(live_stacks, key);
	if (!hashmap_get(&live_stacks->wait_site_of, live_stack->node)) {
		list_add(&live_stacks->wait_sites,
			 (struct wait_site){ live_stack->node, live_stack->reason,
					     state_letter(key->state) });
		hashmap_set(&live_stacks->wait_site_of, live_stack->node,
			    live_stacks->wait_sites.count);
		live_stacks->has_new_wait_site = true;
	}

	struct wait_site *wait_site =
		&live_stacks->wait_sites
			 .at[hashmap_get(&live_stacks->wait_site_of, live_stack->node) - 1];
	wait_site->ns += ns;
	wait_site->stats.count++;
	if (wait_site->stats.tids.count < MAX_WAIT_SITE_THREADS)
		stats_add_thread(&wait_site->stats, tid);
}

/* The weights and details are only lent to the profile, while it classifies them. */
void live_stacks_find_resting_places(struct live_stacks *live_stacks)
{
	struct side *side = &live_stacks->stacks->sides[AFTER];
	AUTO_WAITS struct waits waits;
	struct error cannot_overflow;

	details_add_recording(&side->details,
			      (struct recording){ .metric = copy_string(METRIC_OFF_CPU),
						  .unit = copy_string("us") });
	list_for_each(wait_site, &live_stacks->wait_sites) {
		struct stack_detail detail = { .node = wait_site->node,
					       .weight = wait_site->ns / NS_PER_US + 1,
					       .state = wait_site->state,
					       .reason = wait_site->reason,
					       .kind = KIND_UNDECIDED,
					       .stats = wait_site->stats };
		details_add_stack(&side->details, "", stack_detail_copy(&detail));
		profile_add(live_stacks->stacks, AFTER, wait_site->node,
			    (struct decimal){ detail.weight }, &cannot_overflow);
	}
	details_tidy(&side->details);
	waits_classify(&waits, live_stacks->stacks, &(struct wait_options){});

	hashmap_free(&live_stacks->resting);
	list_for_each(wait, &waits.list)
		if (wait_panel(wait) == PANEL_IDLE)
			hashmap_set(&live_stacks->resting, wait->node, true);
	details_free(&side->details);
	side->weights.count = side->total = 0;
	live_stacks->has_new_wait_site = false;
}

bool live_stack_is_rest(const struct live_stacks *live_stacks, const struct live_stack *live_stack)
{
	if (live_stack->reason == REASON_RUNNING || reason_is_cpu_wait(live_stack->reason))
		return false;
	return live_stack->parks || (live_stack->loop != LOOP_TOKIO &&
				     hashmap_get(&live_stacks->resting, live_stack->node));
}
