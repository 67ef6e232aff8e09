/* Writing the folded file. docs/format.md describes it. */
#pragma once

#include "core/profile/profile.h"

/* Plain lines, sorted bytewise. A comparison gets two counts to a line: before, then after. */
void write_folded(const struct profile *profile, FILE *out);

/* The same, with the earlier side multiplied by the factor that normalizes it. */
void write_folded_scaled(const struct profile *profile, double before_factor, FILE *out);

/* Plain lines, then details. A comparison gets its two counts, and no details. */
void write_recording(const struct profile *profile, FILE *out);
