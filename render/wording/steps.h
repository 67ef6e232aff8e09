/* What the steps of a request tree are called. `names` is the profile that it was built from. */
#pragma once

#include "core/analysis/account/request_tree.h"
#include "render/wording/wording.h"

/* The program of a service, without its PID, which differs between the sides of a comparison. */
const char *program_of(const struct account *account);

/* "postgres", "waiting for a lock", "its holder: psql". A stack has no label. */
void add_step_label(struct text *text, const struct step *step, const struct profile *names);
/* What a holder does meanwhile, without its function. */
void add_holder_label(struct text *text, const struct chain_link *link,
		      const struct profile *names);
