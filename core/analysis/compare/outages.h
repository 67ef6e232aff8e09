/* Failures that no latency shows: requests without an answer, errors, and programs that end. */
#pragma once

#include "core/analysis/account/compared.h"

void find_outages(struct comparison *comparison, const struct profile *profile);

/* Whether most of them got no answer, or an error, so that their latency says nothing. */
bool requests_mostly_fail(const struct account *account);
