/* Where a stack is, to a programmer: a function of the program, and what that called. */
#pragma once

#include "core/profile/profile.h"
#include "core/rules/stack_shape.h"

struct call_site {
	struct stack_shape shape;
	size_t function;   /* the index of the nearest frame of the program's own code, or 0 */
	uint32_t callee;   /* the name of a library function or a system call, or 0 */
	bool is_installed; /* the program is an installed package, like its libraries */
};

/* Whether a frame of the site's stack is a named function of the program. */
static inline bool is_program_code(const struct call_site *site, struct traits traits)
{
	if (site->is_installed && traits.installed)
		return true;
	return !traits.library && !traits.unnamed;
}

/* The same, but in an interpreted program the native frames are the interpreter's. */
static inline bool is_own_frame(const struct call_site *site, struct traits traits)
{
	return is_program_code(site, traits) &&
	       (traits.interpreted || !site->shape.has_interpreted);
}

/* Whether it is the kernel's function that is named after one. */
bool is_system_call_frame(struct slice name);

/* May add the name of a system call to the profile. */
struct call_site call_site_of(struct profile *profile, struct classifier *classifier,
			      const struct path *path);

/* The place of the program's first function under the innermost `handler` rule, or 0. */
size_t handler_of(const struct call_site *site, struct classifier *classifier,
		  const struct path *path);

/* A thread other than the one that waits. Each is a name, and the last two may be 0. */
struct actor {
	uint32_t thread, function, callee;
};

/* From the name of a cause. */
struct actor actor_of(struct profile *profile, const char *folded);
/* Adds the waker's thread and function, as the name of a cause, if the stack has a waker. */
void add_waker(struct text *text, struct profile *profile, struct classifier *classifier,
	       const struct path *path, const struct stack_shape *shape);
