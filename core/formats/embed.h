/*
 * The profile that an SVG or HTML file carries, for its own script and for us to read back.
 * docs/format.md describes it.
 */
#pragma once

#include "core/profile/profile.h"

#define EMBED_MARK "offcpu-flame-profile"

enum {
	EMBED_VERSION = 1,
	EMBED_INDEX_BASE = 36,
	EMBED_DEFAULT_CLASS = KIND_UNDECIDED << 5,
};

/* What a picture knows of a weight, packed into one number. */
struct weight_class {
	enum reason reason;
	enum wait_kind kind;
	enum side_index side;
	bool merged;
};

static inline unsigned class_pack(struct weight_class class)
{
	return class.reason | class.kind << 5 | class.side << 8 | class.merged << 9;
}

static inline struct weight_class class_unpack(uint64_t bits)
{
	return (struct weight_class){
		.reason = (bits & 31) < REASON_COUNT ? bits & 31 : REASON_OTHER,
		.kind = (bits >> 5 & 7) <= KIND_RUNNING ? bits >> 5 & 7 : KIND_UNDECIDED,
		.side = bits >> 8 & 1,
		.merged = bits >> 9 & 1
	};
}
