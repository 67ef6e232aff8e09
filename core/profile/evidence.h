/* What the recorder saw of who was waiting for a thread, and of what the thread waited on. */
#pragma once

#include "core/util/text.h"

/* A wait has any number of these. docs/format.md gives their names in files. */
enum evidence {
	/* Who was waiting for it. */
	EVIDENCE_REQUEST = 1 << 0,	   /* a request was open, and this wait held it up */
	EVIDENCE_REQUESTS_OPEN = 1 << 1,   /* some request was open in its process */
	EVIDENCE_WORKER = 1 << 2,	   /* the thread answers requests that others read */
	EVIDENCE_UNSERVED_CLIENT = 1 << 3, /* its process kept a client waiting throughout */
	EVIDENCE_UNREAD_INPUT = 1 << 4,
	EVIDENCE_UNCLEAR = 1 << 5, /* one request lasted throughout: a stream, or else a hang */

	/* What it waited on. */
	EVIDENCE_ON_LISTENER = 1 << 6,
	EVIDENCE_ON_CLIENT = 1 << 7,
	EVIDENCE_ON_EVENTS = 1 << 8, /* a terminal, a device, a signal or inotify */
	EVIDENCE_ON_STDIN = 1 << 9,
	EVIDENCE_ON_PIPE = 1 << 10,
	EVIDENCE_ON_MESSAGE = 1 << 11, /* from a peer that owes no reply */
	EVIDENCE_ON_REPLY = 1 << 12,
	EVIDENCE_ON_ROOM = 1 << 13, /* in a full pipe or socket */

	/* What its process and its thread are. */
	EVIDENCE_SERVER = 1 << 14, /* it, or a traced ancestor, accepts connections */
	EVIDENCE_JOB = 1 << 15,
	EVIDENCE_LAUNCHED = 1 << 16, /* by the recorder, which waits for it to end */
	EVIDENCE_MAIN_THREAD = 1 << 17,
	EVIDENCE_ONLY_THREAD = 1 << 18,

	EVIDENCE_MEMORY_LIMIT = 1 << 19, /* it read a file while its cgroup's memory was full */
	EVIDENCE_LONG_RUN = 1 << 20, /* of a sample: it had run for a while, with no read or send */
	EVIDENCE_ANSWERS = 1 << 21,  /* the thread answered some request during the recording */
	EVIDENCE_OTHER_CLIENT = 1 << 22, /* its process is followed, and it worked for no target */

	/* Of a task: what lasted for nine tenths of the recording, and had not ended by its end. */
	EVIDENCE_SAME_WORK = 1 << 23,
	EVIDENCE_SAME_WAIT = 1 << 24,
	EVIDENCE_ON_SIGNAL = 1 << 25, /* an event that any other task may set */

	EVIDENCE_BITS = 26,
	EVIDENCE_ON_NEW_WORK = EVIDENCE_ON_LISTENER | EVIDENCE_ON_CLIENT,
	EVIDENCE_ON_ANYTHING = EVIDENCE_ON_NEW_WORK | EVIDENCE_ON_EVENTS | EVIDENCE_ON_STDIN |
			       EVIDENCE_ON_PIPE | EVIDENCE_ON_MESSAGE | EVIDENCE_ON_REPLY |
			       EVIDENCE_ON_ROOM | EVIDENCE_ON_SIGNAL,
};

/* By the number of the bit. */
extern const char *const evidence_names[EVIDENCE_BITS];
