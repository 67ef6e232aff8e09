/* Making a profile safe to post. core/util/secrets.h says what is masked. */
#pragma once

#include "core/profile/profile.h"

/*
 * Call once the details are linked. Files and frames that become equal are merged. `homes` may be
 * NULL, or has the home folders that lie outside the usual places.
 */
void profile_mask(struct profile *profile, const struct lines *homes);
