/* What a profile knows beyond its plain lines. docs/format.md describes the JSON. */
#pragma once

#include "core/profile/evidence.h"
#include "core/profile/frame_info.h"
#include "core/profile/kept_requests.h"
#include "core/profile/reason.h"
#include "core/profile/recording.h"
#include "core/profile/requests.h"
#include "core/profile/services.h"
#include "core/profile/stats.h"
#include "core/profile/thread_detail.h"
#include "core/util/units.h"

/* Pictures store these numbers. */
enum wait_kind {
	KIND_STALL,
	KIND_IDLE,
	KIND_IDLE_GUESSED,
	KIND_WOKEN, /* the end of a wait, from wake-up to running: a stall */
	KIND_UNDECIDED,
	KIND_RUNNING,
};

/* The waits of one stack in one recording that share a state, a reason, their evidence and
 * their service. */
struct stack_detail {
	uint64_t key;	       /* finds the node, once all plain lines are read */
	uint64_t recorded_key; /* the key in its file, by which holders name it */
	uint32_t node;
	uint32_t recording; /* among the details' ids */
	uint64_t weight;
	char state; /* as in ps, or 0 */
	uint8_t reason;
	uint8_t kind;	   /* decided only where the frames that would tell were merged away */
	uint32_t evidence; /* of enum evidence */
	uint32_t judged_evidence; /* of tasks: with what the rules add. No file has it */
	uint32_t service;	  /* its id, or 0 */
	struct wait_stats stats;
};

struct time_range {
	uint64_t start, end;
};

/* What --from and --to chose, among recordings that have no timeline. No file has it. */
struct selection {
	struct time_range range; /* Unix time; an open range has 0 or UINT64_MAX */
	uint64_t kept, total;	 /* recordings; 0 if nothing was chosen */
};

struct details {
	struct names ids;
	LIST(struct stack_detail) stacks;
	LIST(struct recording) recordings;
	LIST(struct thread_detail) threads;
	struct frame_infos frames;
	struct services services;
	LIST(struct services)
	services_by_recording;	    /* as they were read, by the number of the id */
	struct endpoints endpoints; /* the sums of the next, by role and name */
	struct endpoints endpoints_by_recording;
	struct endpoints queued_endpoints; /* in no order, and not yet in either list */
	struct kept_requests kept_requests;
	struct names others; /* details of unknown types, as JSON text */
	struct selection selection;
	struct hashmap recording_of_hash, recording_of_id, known_threads;
};

#define METRIC_TASKS "tasks"
#define METRIC_ON_CPU "on-cpu"
#define METRIC_SENDS "sends"
/* The waits of followed processes. Their other metrics have this, a dash and the usual name. */
#define METRIC_FOLLOWED "followed"

void details_free(struct details *details);
void details_drop_recordings(struct details *details);
void details_drop_threads(struct details *details);
void details_drop_services_by_recording(struct details *details);

/* These take ownership. A repeat of a recording or of a thread is dropped. */
void details_add_recording(struct details *details, struct recording recording);
void details_add_thread(struct details *details, struct thread_detail thread);
void details_add_stack(struct details *details, const char *id, struct stack_detail detail);
/* These copy. */
void details_add_service(struct details *details, const char *id, const struct service *service);
void details_add_endpoint(struct details *details, const char *id, struct endpoint endpoint);
/* Takes ownership. Many in no order are added far faster at once, when the details are linked. */
void details_queue_endpoint(struct details *details, const char *id, struct endpoint endpoint);
void details_add_queued_endpoints(struct details *details);
/* The sum of all served ports, for the caller to free. Totals cannot be cut to a range of time, so
 * there it is empty. */
struct endpoint details_served(const struct details *details);
/* For the caller to change, add again and free. */
struct endpoints details_take_endpoints(struct details *details);
/* The copy has stats of its own. */
struct stack_detail stack_detail_copy(const struct stack_detail *detail);
/* Copies all but the stacks. */
void details_copy_objects(struct details *into, const struct details *from);

/* Orders the stacks by node, and merges those that differ only in their figures. */
void details_tidy(struct details *details);

/* The first with this id, or NULL. */
const struct recording *details_recording(const struct details *details, const char *id);

/* NULL if no service was read with this id. */
const struct services *details_services_of(const struct details *details, const char *id);

/* The same for the intervals of one target on one machine. */
static inline uint64_t recording_series(const struct recording *recording)
{
	return hash_string(hash_string(FNV_START, recording->label), recording->target);
}

/* Where a frame comes from. The frame is its whole text, with any suffix. See frame_info.h. */
void details_set_frame_info(struct details *details, struct slice frame, struct frame_info info);
struct frame_info details_frame_info(const struct details *details, struct slice frame);

/* Whether any stack has any of this evidence. */
bool details_have_evidence(const struct details *details, uint32_t evidence);

/* Unix time, of the first recording. 0 if one does not say. */
uint64_t details_start_ns(const struct details *details);
uint64_t details_end_ns(const struct details *details);
/* Whether a time of day alone would not tell which day is meant. */
bool details_span_days(const struct details *details);
/* The length of the union of the recordings, or 0 if one has no length. */
uint64_t details_duration_ns(const struct details *details);

/* Over all recordings: the sum of a field, and a string on which all that have it agree. */
#define details_sum(details, field) details_sum_at(details, RECORDING_OFFSET(field, uint64_t))
#define details_common(details, field) details_common_at(details, RECORDING_OFFSET(field, char *))
uint64_t details_sum_at(const struct details *details, size_t offset);
const char *details_common_at(const struct details *details, size_t offset);
