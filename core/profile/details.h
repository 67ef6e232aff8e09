/* What a profile knows beyond its plain lines. docs/format.md describes the JSON. */
#pragma once

#include <jansson.h>

#include "core/profile/reason.h"
#include "core/profile/stats.h"
#include "core/util/names.h"
#include "core/util/units.h"

#define DETAIL_PREFIX "# offcpu-flame/1 "
#define METRIC_OFF_CPU "off-cpu"
#define AUTO_JSON CLEANUP(json_decrefp)

/* Pictures store these numbers. */
enum wait_kind {
	KIND_STALL,
	KIND_IDLE,
	KIND_IDLE_GUESSED,
	KIND_WOKEN, /* the end of an idle wait, from wake-up to running: a stall */
	KIND_UNDECIDED,
	KIND_RUNNING,
};

/* The waits of one stack in one recording that share a state and a reason. */
struct stack_detail {
	uint64_t key; /* finds the node, once all plain lines are read */
	uint32_t node;
	uint32_t recording; /* among the details' ids */
	uint64_t weight;
	char state; /* as in ps, or 0 */
	uint8_t reason;
	uint8_t kind; /* decided only where the frames that would tell were merged away */
	struct wait_stats stats;
};

struct time_range {
	uint64_t start, end;
};

struct details {
	struct names ids;
	LIST(struct stack_detail) stacks;
	LIST(json_t *) recordings;
	struct names others; /* threads and unknown types, as JSON text */
};

void details_free(struct details *details);

/* These take ownership of the object or the stats. Repeats of an object are dropped. */
void details_add_object(struct details *details, json_t *object);
void details_add_stack(struct details *details, const char *id, struct stack_detail detail);
/* The copy has stats of its own. */
struct stack_detail stack_detail_copy(const struct stack_detail *detail);
/* Copies all but the stacks. */
void details_copy_objects(struct details *into, const struct details *from);

/* Orders the stacks by node, and merges those that differ only in their figures. */
void details_tidy(struct details *details);

/* Fills all but the weight and the recording. Returns false if the object is no stack of ours. */
bool stack_detail_from_json(const json_t *object, struct stack_detail *detail_ret);
json_t *stack_detail_to_json(const struct details *details, const struct stack_detail *detail,
			     unsigned decimals);

/* Adds JSON that has sorted keys, and no character that means something in markup. */
void text_add_json(struct text *text, const json_t *value);
json_t *json_printable(const char *string);
/* Looks up a path such as "cost.cpu_ns". What is absent, or of another type, is 0 or NULL. */
const json_t *json_at(const json_t *object, const char *path);
uint64_t json_count_at(const json_t *object, const char *path);
const char *json_string_at(const json_t *object, const char *path);
json_t *json_count(uint64_t count);
json_t *json_weight(uint64_t weight, unsigned decimals);
void json_set_count(json_t *object, const char *key, uint64_t count);

/* Over all recordings: the length of their union, a sum, and a value that they all share. */
uint64_t details_duration_ns(const struct details *details);
uint64_t details_sum(const struct details *details, const char *path);
const char *details_common(const struct details *details, const char *path);
