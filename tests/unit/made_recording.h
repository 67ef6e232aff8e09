/* Made-up recordings, and what the report says of them. */
#pragma once

#include "core/analysis/account/answer.h"
#include "core/profile/metrics.h"
#include "render/wording/wording.h"
#include "tests/unit/unit.h"

enum {
	SERVER = EVIDENCE_SERVER,
	SERVING = EVIDENCE_SERVER | EVIDENCE_REQUEST | EVIDENCE_REQUESTS_OPEN,
	CALLING = SERVING | EVIDENCE_ON_REPLY,
	LAUNCHED = EVIDENCE_JOB | EVIDENCE_LAUNCHED | EVIDENCE_MAIN_THREAD | EVIDENCE_ONLY_THREAD,
	FIRST_SECOND = 1800000000,
};

struct made_wait {
	const char *stack;
	enum reason reason; /* REASON_RUNNING makes samples on the CPU of it */
	uint32_t evidence;
	double ms;
	uint64_t count;
	unsigned threads;
	const char *holder; /* its stack */
	double run_queue_ms;
	double held_ms; /* all of its time, unless this is set */
	const char *peer;
	uint32_t service, callee;
	uint64_t requests; /* that had such a wait */
};

struct made_service {
	uint32_t id;
	uint64_t requests;
	double each_ms, queued_ms; /* for each request */
	double running_ms;	   /* in all */
	uint64_t workers, errors;
	uint64_t seconds; /* over which the requests are spread, or 0 for the whole recording */
	bool is_job;
};

struct made_recording {
	struct profile *profile;
	uint64_t seconds;    /* 0 if its length is not known */
	uint64_t running_ms; /* of all threads, where it has no services */
	bool has_evidence;
	struct waits waits;
	struct analysis analysis;
	struct text words;
};

void made_begin(struct made_recording *made, uint64_t seconds);
void made_add_wait(struct made_recording *made, struct made_wait wait);
void made_add_service(struct made_recording *made, struct made_service service);
/* The findings last until made_free(). */
const struct findings *made_analyse(struct made_recording *made);
/* The answer, and then the sentence of the first finding. */
const char *made_words(struct made_recording *made);
const char *made_function(const struct made_recording *made, const struct finding_list *list,
			  size_t index);
void made_free(struct made_recording *made);
