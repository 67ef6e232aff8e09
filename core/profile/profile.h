/* The profile: stacks, their weights and their details. Every reader fills one. */
#pragma once

#include "core/profile/details.h"
#include "core/profile/tree.h"
#include "core/util/names.h"

enum side_index {
	AFTER, /* also the only side of a profile that is no comparison */
	BEFORE,
	SIDE_COUNT,
};

enum {
	MAX_STACK_DEPTH = 100000,
	MAX_FRAME_NAMES = 10000000,
	MAX_TREE_NODES = 200000000,
};

struct side {
	LIST(uint64_t) weights; /* of the stack that ends at each node; may be short of the tree */
	uint64_t total;
	struct details details;
	double cut_off; /* the share below which a picture merged stacks into their callers */
};

struct occurrence {
	uint32_t node;
	uint64_t weight;
};

struct profile {
	struct names names;	 /* as plain lines spell them */
	struct names true_names; /* those that hold a semicolon */
	struct hashmap true_name_of;
	struct tree tree;
	unsigned decimals; /* of every weight */
	struct side sides[SIDE_COUNT];
	bool is_comparison;
	bool keeps_order; /* set before reading, for a flame chart */
	LIST(struct occurrence) order;

	/* The other measures of the same recording. They have no metrics of their own. */
	LIST(struct profile *) metrics;
	char *metric_name; /* of one of those */
};

struct profile *profile_new(void) NEVER_NULL;
void profile_free(struct profile *profile);
void profile_free_indirect(struct profile **profile);
#define AUTO_PROFILE CLEANUP(profile_free_indirect)

/* Takes any bytes. Returns 0 for a tracer's own frame, which stacks leave out. */
uint32_t profile_name(struct profile *profile, struct slice text);
/* The same for many, and faster. Appends to the path all but the tracer's frames. */
void profile_add_names(struct profile *profile, const struct slice *texts, size_t count,
		       struct path *path);
/* The same for frames joined by semicolons. */
void profile_add_folded_names(struct profile *profile, struct slice folded, struct path *path);
/* The name for people: with its semicolons, and still with its suffix. */
const char *profile_true_name(const struct profile *profile, uint32_t name);

/* Adds a node's frames from the root, joined by semicolons. */
void profile_spell_stack(const struct profile *profile, uint32_t node, struct text *text);

/* Adds a frame above a node, or stays on the node for a tracer's frame. */
uint32_t profile_child(struct profile *profile, uint32_t parent, struct slice text);

/* Fails past a limit, or when the sum overflows. Weight at the root goes under [no stack]. */
bool profile_add(struct profile *profile, enum side_index side, uint32_t node,
		 struct decimal weight, struct error *error);

static inline uint64_t profile_weight(const struct profile *profile, enum side_index side,
				      uint32_t node)
{
	const struct side *from = &profile->sides[side];

	return node < from->weights.count ? from->weights.at[node] : 0;
}

static inline enum side_index profile_side_count(const struct profile *profile)
{
	return profile->is_comparison ? SIDE_COUNT : 1;
}

/* Brings a weight and the profile to the same number of decimals. Fails on overflow. */
bool profile_align_decimals(struct profile *profile, struct decimal *weight, struct error *error);

/* Call once all input is in: finds each stack detail's node, and drops those that have none. */
void profile_link_details(struct profile *profile);

/* In its place, where details were moved to other nodes and waits rely on their order. */
void profile_refresh_keys(struct profile *profile);

/* The key of each node's stack, for the caller to free. */
uint64_t *profile_stack_keys(const struct profile *profile);

/* A string that all its recordings agree on, or NULL. */
#define profile_fact(profile, field) profile_fact_at(profile, RECORDING_OFFSET(field, char *))
const char *profile_fact_at(const struct profile *profile, size_t offset);

/* Where the frames with this name come from, by either side. Zeroed if that is not known. */
struct frame_info profile_frame_info(const struct profile *profile, uint32_t name);

/* From the details, or else a guess. */
struct unit profile_unit(const struct profile *profile, bool off_cpu);
