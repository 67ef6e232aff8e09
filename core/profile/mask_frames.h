/* Takes home folders out of the names of frames, as JIT maps and other profilers write them. */
#pragma once

#include "core/profile/profile.h"

/* Leaves the profile's metrics alone. */
void profile_mask_frames(struct profile *profile, const struct lines *homes);
