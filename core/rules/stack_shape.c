#include "core/rules/stack_shape.h"

#include "core/profile/frame.h"
#include "core/rules/active.h"

/* The file in "name (file)", as the frames of interpreted functions spell it. */
static struct slice file_in_name(struct slice function)
{
	const char *open =
		slice_ends(function, ")") ? memrchr(function.at, '(', function.length) : NULL;

	return open ? slice_between(open + 1, slice_end(function) - 1) : slice_of("");
}

/* The file in "libc.so.6+0x1234" or "[libc.so.6]", which is all that such a frame tells. */
static struct slice without_bracket(struct slice function)
{
	return slice_between(function.at + slice_starts(function, "["), slice_end(function));
}

static struct traits traits_of(struct slice name, struct frame_info info)
{
	struct slice function = frame_function(frame_without_line(frame_without_suffix(name)));
	struct frame_identity identity = { function, slice_of(info.module ?: ""),
					   file_in_name(function),
					   frame_suffix(name) == 'j' ||
						   info.kind == FRAME_KIND_INTERPRETED };
	struct frame_rules rules = rule_set_match(active_rules(), identity);
	const struct name_rule *owner = rules.of_sort[SORT_OWNER], *loop = rules.of_sort[SORT_LOOP];

	if (!owner && slice_starts(function, "[")) {
		identity.function = without_bracket(function);
		owner = rule_set_match(active_rules(), identity).of_sort[SORT_OWNER];
	}
	return (struct traits){
		.known = true,
		.kernel_rule = rules.of_sort[SORT_KERNEL],
		.call_rule = rules.of_sort[SORT_CALL],
		.means_rule = rules.of_sort[SORT_MEANS],
		.judgement_rule = rules.of_sort[SORT_JUDGEMENT],
		.pinned_rule = rules.of_sort[SORT_PINNED],
		.tags = rules.tags,
		.kernel = frame_suffix(name) == 'k' || frame_is_kernel_entry(name) ||
			  slice_matches(function, "do_syscall_64 -"),
		.scheduler = rules.tags & TAG_SCHEDULER,
		.preempts = rules.tags & TAG_PREEMPTS,
		.interpreted = rules.tags & TAG_INTERPRETED,
		.library = owner ? owner->is_library : rules.of_sort[SORT_CALL] != NULL,
		.installed = owner && owner->is_installed,
		.unnamed = frame_is_unnamed(name),
		.in_shared_library = info.kind == FRAME_KIND_LIBRARY,
		.loop = loop ? loop->loop : LOOP_NONE,
	};
}

void classifier_free(struct classifier *classifier)
{
	free(classifier->traits.at);
}

struct traits classifier_traits(struct classifier *classifier, uint32_t name)
{
	while (classifier->traits.count <= name)
		list_add(&classifier->traits, (struct traits){});
	if (!classifier->traits.at[name].known)
		classifier->traits.at[name] =
			traits_of(names_slice(&classifier->profile->names, name),
				  profile_frame_info(classifier->profile, name));
	return classifier->traits.at[name];
}

bool is_waiting_leaf(struct slice name)
{
	/* Asked of every name of a large profile, so the cheap test comes first. */
	if (!slice_ends(name, "]") && !slice_find(name, "schedule") && !slice_find(name, "switch"))
		return false;

	struct slice function = frame_function(name);

	/* A stack taken from outside, of a thread that is still blocked, stops short of the
	 * scheduler. */
	if (frame_suffix(name) == 'k' && traits_of(name, (struct frame_info){}).kernel_rule)
		return true;
	return function_has_tag(function, TAG_SCHEDULER) ||
	       slice_matches(function, "schedule_* io_schedule*") ||
	       slice_is(name, FRAME_PREEMPTED) || slice_is(name, FRAME_RUNNING) ||
	       slice_is(name, FRAME_STACK_LOST) || slice_is(name, FRAME_NOT_SAMPLED);
}

static void find_parts(struct classifier *classifier, const struct path *path,
		       struct stack_shape *shape)
{
	shape->end = 0;
	while (shape->end < path->count &&
	       !slice_is(names_slice(&classifier->profile->names, path->at[shape->end]),
			 FRAME_WAKER_MARK))
		shape->end++;
	shape->kernel_start = MIN(1, shape->end);
	while (shape->kernel_start < shape->end &&
	       !classifier_traits(classifier, path->at[shape->kernel_start]).kernel)
		shape->kernel_start++;
	if (shape->kernel_start < shape->end || !shape->end ||
	    !classifier_traits(classifier, path->at[shape->end - 1]).scheduler)
		return;
	/* Nothing marks where the kernel begins: take the outermost frame that is known as its. */
	for (size_t i = shape->end; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.call_rule)
			break;
		if (traits.scheduler || traits.kernel_rule || traits.preempts)
			shape->kernel_start = i;
	}
}

static bool was_preempted(struct classifier *classifier, const struct path *path, size_t end)
{
	size_t caller = end;

	while (caller && classifier_traits(classifier, path->at[caller - 1]).scheduler)
		caller--;
	if (!caller || !classifier_traits(classifier, path->at[caller - 1]).preempts)
		return false;
	return caller < end ||
	       slice_is(names_slice(&classifier->profile->names, path->at[caller - 1]),
			FRAME_PREEMPTED);
}

static enum reason kernel_reason(struct classifier *classifier, const struct path *path,
				 const struct stack_shape *shape)
{
	const struct name_rule *best = NULL;

	for (size_t i = shape->kernel_start; i < shape->end; i++) {
		const struct name_rule *rule =
			classifier_traits(classifier, path->at[i]).kernel_rule;

		if (rule && (!best || rule < best))
			best = rule;
	}
	return best ? best->reason : REASON_OTHER;
}

/* Looks no further out than the program's own code. */
static enum reason user_reason(struct classifier *classifier, const struct path *path, size_t end)
{
	for (size_t i = end; i-- > 1;) {
		struct traits traits = classifier_traits(classifier, path->at[i]);

		if (traits.call_rule)
			return traits.call_rule->reason;
		if (!traits.library && !traits.unnamed)
			break;
	}
	return REASON_OTHER;
}

/* Of two rules that say what a wait is for, whether the one nearer the leaf tells more. */
static bool tells_more(const struct name_rule *inner, const struct name_rule *outer)
{
	/* An interpreter waits on a condition for its lock, unless the script asked it to wait. */
	if (outer && inner->reason == REASON_GIL)
		return !inner->only_if_innermost;
	return !outer || (inner->origin == ORIGIN_USER && outer->origin != ORIGIN_USER) ||
	       (!outer->words && (inner->words || inner->only_if_innermost));
}

/* The rule, or NULL. */
static const struct name_rule *applies(const struct name_rule *rule,
				       const struct stack_shape *shape, bool is_innermost,
				       bool is_blocking)
{
	if (!rule || (rule->only_if_innermost && !is_innermost) ||
	    (rule->only_if_blocking && !is_blocking))
		return NULL;
	return !rule->only_for || rule->only_for == shape->reason ? rule : NULL;
}

static void apply_frame_rules(struct classifier *classifier, const struct path *path,
			      struct stack_shape *shape)
{
	size_t innermost = 0;

	for (size_t i = 1; i < shape->kernel_start; i++)
		innermost = classifier_traits(classifier, path->at[i]).interpreted ? i : innermost;
	shape->has_interpreted = innermost;
	for (size_t i = 1; i < shape->end; i++) {
		struct traits traits = classifier_traits(classifier, path->at[i]);
		const struct name_rule *means = traits.means_rule, *judges = traits.judgement_rule;

		shape->loop = shape->loop ?: traits.loop;
		if (traits.pinned_rule)
			shape->pinned = traits.pinned_rule;
		shape->in_handler |= (traits.tags & TAG_HANDLER) != 0;
		shape->is_ready |= (traits.tags & TAG_READY) != 0;

		bool blocks = i + 1 < shape->kernel_start &&
			      classifier_traits(classifier, path->at[i + 1]).call_rule;
		bool interpreter_blocks = blocks && innermost && i > innermost;

		means = applies(means, shape, i == innermost || interpreter_blocks, blocks);
		judges = applies(judges, shape, i == innermost, blocks);

		if (judges && (!shape->judgement || shape->judgement->origin != ORIGIN_USER ||
			       judges->origin == ORIGIN_USER))
			shape->judgement = judges;
		if (!means && judges && (judges->reason || judges->words))
			means = judges;
		if (means && tells_more(means, shape->meaning))
			shape->meaning = means;
	}
}

const struct name_rule *shape_meaning(const struct stack_shape *shape, enum reason reason)
{
	const struct name_rule *rule = shape->meaning;

	switch (reason) {
	case REASON_OTHER:
	case REASON_LOCK:
	case REASON_CONDITION:
	case REASON_NETWORK:
	case REASON_PIPE:
	case REASON_POLL:
	case REASON_SLEEP:
	case REASON_CHILD:
		return rule;
	default:
		/* The kernel knows these better than any rule. */
		return rule && (rule->reason == reason || (!rule->reason && reason == REASON_DISK))
			       ? rule
			       : NULL;
	}
}

struct stack_shape classify_stack(struct classifier *classifier, const struct path *path)
{
	struct stack_shape shape = {};

	find_parts(classifier, path, &shape);
	shape.reason = kernel_reason(classifier, path, &shape);
	if (shape.end && slice_is(names_slice(&classifier->profile->names, path->at[shape.end - 1]),
				  FRAME_RUNNING)) {
		shape.reason = REASON_RUNNING;
		shape.kernel_start = MIN(shape.kernel_start, shape.end - 1);
	} else if (!reason_is_cpu_wait(shape.reason) &&
		   was_preempted(classifier, path, shape.end)) {
		shape.reason = REASON_PREEMPTED;
	} else if (shape.reason == REASON_FUTEX) {
		shape.reason = user_reason(classifier, path, shape.kernel_start);
		shape.unidentified_futex = shape.reason == REASON_OTHER;
		if (shape.reason != REASON_LOCK && shape.reason != REASON_CHILD)
			shape.reason = REASON_CONDITION;
	} else if (shape.reason == REASON_OTHER && shape.end - shape.kernel_start <= 1) {
		/* Without BPF, all that is known of the kernel's side is one frame. */
		shape.reason = user_reason(classifier, path, shape.kernel_start);
	}
	for (size_t i = 1; i < shape.end && shape.reason == REASON_POLL; i++)
		shape.event_loop |=
			classifier_traits(classifier, path->at[i]).tags & TAG_EVENT_POLL;
	for (size_t i = shape.kernel_start; i < shape.end && shape.reason == REASON_SLEEP; i++)
		shape.awaits_tick |= classifier_traits(classifier, path->at[i]).tags & TAG_TICK;
	apply_frame_rules(classifier, path, &shape);

	/* Recordings keep this reason, so that of the servers' and the user's rules is left for
	 * later. */
	const struct name_rule *meaning = shape_meaning(&shape, shape.reason);
	if (meaning && meaning->origin == ORIGIN_GENERIC && meaning->reason)
		shape.reason = meaning->reason;
	return shape;
}
