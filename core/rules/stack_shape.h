/* Why a thread waits, told from its stack. */
#pragma once

#include "core/profile/reason.h"
#include "core/profile/tree.h"
#include "core/util/names.h"

/* What a name says about a stack that holds it. */
struct traits {
	uint8_t kernel_rule, user_rule; /* the first that matches, counting from 1 */
	bool known : 1;			/* the rest is filled in */
	bool kernel : 1;		/* by its suffix, or as an entry into the kernel */
	bool scheduler : 1;
	bool preempts : 1;
	bool event_loop : 1;
	bool library : 1; /* part of libc or a language's runtime, not of the program */
	bool unnamed : 1;
	uint8_t loop : 2;
	bool interpreted : 1; /* a function of Python, Java or JavaScript */
	bool rests : 1;	      /* only a runtime's idle threads wait here */
	uint8_t refined;      /* what a wait on a condition really is, or 0 */
};

/* Works the traits of each name out when they are first needed. */
struct classifier {
	const struct names *names;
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
	bool event_loop; /* it waits in the poll of one */
	enum loop loop;
	bool has_interpreted, rests;
};

struct stack_shape classify_stack(struct classifier *classifier, const struct path *path);
