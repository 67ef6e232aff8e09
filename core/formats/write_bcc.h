/* The two outputs of bcc's offcputime, from a recording whose roots are name-tid. */
#pragma once

#include "core/profile/profile.h"

struct bcc_style {
	bool folded;
	bool delimited;
	bool user_only, kernel_only;
};

/* Returns the number of waits whose stacks were lost. */
uint64_t write_bcc(const struct profile *profile, const struct bcc_style *style, FILE *out);
