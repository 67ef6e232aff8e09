/* The rules that this run of the program judges by. They are chosen once, from its options. */
#pragma once

#include "core/rules/rules.h"

/* Both must come before the first active_rules(). A user's rules win over the built-in ones. */
bool active_rules_add(const char *file, struct slice text, struct error *error);
void active_rules_leave_out_servers(void);

const struct rule_set *active_rules(void) NEVER_NULL;

/* For a function that is in no profile yet. */
static inline bool function_has_tag(struct slice function, enum frame_tag tag)
{
	return rule_set_match(active_rules(), (struct frame_identity){ function }).tags & tag;
}

/* Adds the files of core/rules/data/. Fails only if one of them is faulty. */
bool rule_set_add_built_in(struct rule_set *set, bool with_servers, struct error *error);
