/* What some waits were on, and who was behind them. */
#pragma once

#include "core/util/hashmap.h"
#include "core/util/text.h"

enum cause_kind {
	CAUSE_FILE,
	CAUSE_LOCK,
	CAUSE_PEER,
	CAUSE_DEVICE,
	CAUSE_PREEMPTOR, /* a program that had the CPU */
	CAUSE_OWNER,	 /* a thread's name, then any frames of its own, joined by semicolons */
	CAUSE_WAKER,	 /* the same */
	CAUSE_DEADLOCK,	 /* the threads of the cycle */
	CAUSE_HOLDER,	 /* the name of the thread that ended the wait; see `stack` */
	CAUSE_SOURCE,	 /* "file:line" of the program's own frame */
	/* Each of these names a process: "psql (PID 655)". */
	CAUSE_PROCESS,	      /* the followed one that waited */
	CAUSE_HOLDER_PROCESS, /* the holder's, if that is another */
	CAUSE_CLIENT,	      /* the one for which the holder worked */
	CAUSE_AWAITED_CLIENT, /* the one for which the holder waited; see `stack` */
	CAUSE_CREATOR,	      /* the function that started a task */
	CAUSE_COUNT,
};

extern const char *const cause_kind_names[CAUSE_COUNT];

/* In place of the key of a holder's stack. */
enum {
	HOLDER_UNKNOWN,
	HOLDER_RUNNING,
};

struct cause {
	enum cause_kind kind;
	char *name;	 /* printable */
	uint64_t amount; /* nanoseconds, or the metric's own unit where that is not time */
	uint64_t stack;	 /* of a holder: the key of the stack where it waited meanwhile */
};

/* In no order. A zeroed set is empty. */
struct causes {
	struct cause *at;
	size_t count, capacity;
	struct hashmap by_identity; /* empty while the list is short */
};

void causes_free(struct causes *causes);
void causes_add(struct causes *causes, enum cause_kind kind, const char *name, uint64_t amount);
void causes_add_copy(struct causes *causes, const struct cause *cause);
void causes_merge(struct causes *into, const struct causes *from);

/* Fills in the heaviest of a kind, heaviest first. Returns how many, up to the limit. */
size_t causes_heaviest(const struct causes *causes, enum cause_kind kind,
		       const struct cause **heaviest_ret, size_t limit);
