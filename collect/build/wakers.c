#include "collect/build/wakers.h"

#include "core/profile/frame.h"
#include "core/rules/active.h"

/* The innermost frame with a tag, counting from 1, or 0. */
static size_t find_last(const struct frames *frames, enum frame_tag tag)
{
	size_t number = frames->count;

	while (number && !function_has_tag(frame_function(slice_of(frames->at[number - 1])), tag))
		number--;
	return number;
}

/* Where the frames begin that are not the doing of the task beneath them, counting from 1, or 0. */
static size_t find_interruption(const struct frames *kernel)
{
	size_t entry = find_last(kernel, TAG_INTERRUPT);

	/* A packet to this machine is delivered in a softirq within its sender's own call. */
	if (entry || (find_last(kernel, TAG_TRANSMITS) && find_last(kernel, TAG_DELIVERS)))
		return entry;
	return find_last(kernel, TAG_SOFTIRQ);
}

static void push(struct path *path, struct profile *profile, const char *frame)
{
	struct slice bare = frame_without_suffix(slice_of(frame));
	AUTO_FREE char *marked = format_string("%.*s" SUFFIX_WAKER, (int)bare.length, bare.at);
	struct slice text = slice_of(marked);

	profile_add_names(profile, &text, 1, path);
}

void add_waker_names(struct path *path, struct profile *profile,
		     struct stack_symbolizer *stack_symbolizer,
		     const struct collect_options *options, uint32_t waker)
{
	AUTO_FREE struct frames kernel = {};
	AUTO_FREE struct frames user = {};
	AUTO_TEXT struct text name = {};

	list_add(path, profile_name(profile, slice_of(FRAME_WAKER_MARK)));
	if (waker == WAKER_NOT_SAMPLED || waker == WAKER_LOST) {
		push(path, profile, waker == WAKER_LOST ? FRAME_STACK_LOST : FRAME_NOT_SAMPLED);
		return;
	}

	const struct raw_stack *stack = aggregates_stack(&stack_symbolizer->raw->aggregates, waker);

	add_kernel_frames(&kernel, stack_symbolizer, stack);

	size_t interruption = find_interruption(&kernel);

	if (!stack_symbolizer_knows_kernel(stack_symbolizer)) {
		/* Without names, an interrupt cannot be told from the task that it interrupted. */
		text_add_string(&name, FRAME_UNKNOWN);
	} else if (interruption || stack->end == STACK_INTERRUPT) {
		text_add_string(&name, find_last(&kernel, TAG_TIMER) > interruption
					       ? FRAME_TIMER
					       : FRAME_INTERRUPT);
	} else {
		add_user_frames(&user, stack_symbolizer, stack);
		add_thread_frame(&name, stack, NULL, false);
	}
	for (size_t number = kernel.count; !options->user_only && number >= MAX(interruption, 1);
	     number--)
		push(path, profile, kernel.at[number - 1]);
	while (!options->kernel_only && user.count)
		push(path, profile, user.at[--user.count]);
	push(path, profile, name.at);
}
