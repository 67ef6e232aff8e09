/* Why a thread waits, told from its stack. */
#pragma once

#include "core/profile/profile.h"
#include "core/profile/tree.h"
#include "core/rules/rules.h"
#include "core/util/names.h"

/* What a name says about a stack that holds it. */
struct traits {
	/* Each is NULL where no rule matches. */
	const struct name_rule *kernel_rule, *call_rule, *means_rule, *judgement_rule, *pinned_rule;
	uint32_t tags;	 /* of enum frame_tag */
	bool known : 1;	 /* the rest is filled in */
	bool kernel : 1; /* by its suffix, or as an entry into the kernel */
	bool scheduler : 1;
	bool preempts : 1;
	bool library : 1;   /* part of libc or a language's runtime, not of the program */
	bool installed : 1; /* a library's, unless the program is such a package itself */
	bool unnamed : 1;
	bool interpreted : 1; /* a function of an interpreted or JIT-compiled language */
	bool in_shared_library : 1;
	uint8_t loop : 2;
};

/* Whether a rule says what the work below this frame is, wherever the frame stands. */
static inline bool has_meaning(struct traits traits)
{
	return traits.means_rule && (traits.interpreted || !traits.means_rule->only_if_innermost);
}

/* Works the traits of each name out when they are first needed. */
struct classifier {
	const struct profile *profile;
	LIST(struct traits) traits;
};

void classifier_free(struct classifier *classifier);
struct traits classifier_traits(struct classifier *classifier, uint32_t name);

/* Whether only the stack of a waiting thread would end in this name. */
bool is_waiting_leaf(struct slice name);

/* The parts of a stack, as indexes into its path. The thread's name is at 0. */
struct stack_shape {
	size_t kernel_start, end; /* a waker's frames lie past the end */
	enum reason reason;
	bool unidentified_futex;
	bool event_loop;  /* it waits in the poll of one */
	bool awaits_tick; /* of a timer that sets the pace of its work */
	enum loop loop;
	bool has_interpreted;
	bool in_handler; /* of a request, or of a task from a queue */
	bool is_ready;	 /* a task that waits only for its turn */
	/* Each is NULL where no rule matches. */
	const struct name_rule *meaning, *judgement, *pinned;
};

/* The rule that says what a wait with this reason is really for, or NULL. */
const struct name_rule *shape_meaning(const struct stack_shape *shape, enum reason reason);

struct stack_shape classify_stack(struct classifier *classifier, const struct path *path);
