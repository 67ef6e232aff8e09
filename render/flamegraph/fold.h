/* Which frames the compact picture draws. The profile itself keeps them all. */
#pragma once

#include "render/flamegraph/marks.h"
#include "render/flamegraph/rows.h"

enum frame_role {
	ROLE_SHOWN,
	ROLE_FOLDED, /* counted in the box of the last frame shown, and drawn when that is clicked
		      */
	ROLE_HIDDEN, /* drawn only with all frames */
};

/* A zeroed folding folds nothing. */
struct folding {
	LIST(uint8_t) roles;
	LIST(size_t) starts; /* where the roles of each of the waits begin */
};

struct fold_options {
	const struct scale *scale;
	const struct marks *marks;
	const struct rows *rows; /* NULL, unless stacks stand on each other with these in between */
	bool split;		 /* a frame is wide or thin compared with its panel */
};

void fold_waits(struct folding *folding_ret, const struct waits *waits,
		const struct fold_options *options);
void folding_free(struct folding *folding);

/* One role for each frame of the stack at this index of the waits, or NULL. */
static inline const uint8_t *folding_roles(const struct folding *folding, size_t index)
{
	return folding && folding->starts.count ? folding->roles.at + folding->starts.at[index]
						: NULL;
}
