/* What a profile's plain lines measure. */
#pragma once

#include "core/profile/profile.h"

/* Whether the stacks are those of waiting threads, by the details or else by their leaves. */
bool profile_is_off_cpu(const struct profile *profile);

const char *metric_name(const struct profile *profile);

/* Gives the plain lines to the named metric. The one that had them joins the others. */
bool metric_select(struct profile **profile, const char *name, struct error *error);
