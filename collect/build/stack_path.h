/* A raw stack as the names of a profile: the thread, the user frames, then the kernel's. */
#pragma once

#include "collect/build/stack_symbolizer.h"
#include "core/profile/profile.h"

/* A zeroed path is empty, and one can be built again and again. */
struct stack_path {
	struct path names;
	size_t calls_start, kernel_start;
	struct path call_ends; /* from the outermost call; one with inlined functions has several
				  names */
};

struct stack_path_input {
	const struct raw_stack *stack;
	const char *stand_in;		    /* the frame that says why, if there is no stack */
	const struct thread_record *thread; /* may be NULL */
	bool with_tid;
};

void stack_path_free(struct stack_path *path);
void stack_path_build(struct stack_path *path, struct profile *profile,
		      struct stack_symbolizer *symbolizer, struct stack_path_input input);
void stack_path_hide(struct stack_path *path, bool user_frames, bool kernel_frames);
