#include "collect/build/stack_path.h"

#include "core/profile/frame.h"

void stack_path_free(struct stack_path *path)
{
	free(path->names.at);
	free(path->call_ends.at);
}

/* Leaves the frames empty. */
static void take_frames(struct stack_path *path, struct profile *profile, struct frames *frames)
{
	list_for_each(frame, frames) {
		struct slice text = slice_of(*frame);

		profile_add_names(profile, &text, 1, &path->names);
	}
	frames->count = 0;
}

void stack_path_build(struct stack_path *path, struct profile *profile,
		      struct stack_symbolizer *symbolizer, struct stack_path_input input)
{
	const struct raw_stack *stack = input.stack;
	AUTO_FREE struct frames frames = {};
	AUTO_TEXT struct text root = {};

	path->names.count = path->call_ends.count = 0;
	add_thread_frame(&root, stack, input.thread, input.with_tid);
	list_add(&frames, root.at);
	if (!stack || stack->end == STACK_CUT)
		list_add(&frames, stack ? FRAME_TRUNCATED : input.stand_in);
	take_frames(path, profile, &frames);
	path->calls_start = path->names.count;
	for (size_t i = stack ? stack->user_count : 0; i-- > 0;) {
		add_call_frames(&frames, symbolizer, stack, i);
		take_frames(path, profile, &frames);
		list_add(&path->call_ends, path->names.count);
	}
	path->kernel_start = path->names.count;
	if (stack)
		add_kernel_frames(&frames, symbolizer, stack);
	take_frames(path, profile, &frames);
}

void stack_path_hide(struct stack_path *path, bool user_frames, bool kernel_frames)
{
	struct path *names = &path->names;

	if (kernel_frames)
		names->count = path->kernel_start;
	if (!user_frames)
		return;
	memmove(names->at + 1, names->at + path->kernel_start,
		(names->count - path->kernel_start) * sizeof(*names->at));
	names->count -= path->kernel_start - 1;
	path->calls_start = path->kernel_start = 1;
	path->call_ends.count = 0;
}
