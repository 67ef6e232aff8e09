#include "core/rules/active.h"

#include <assert.h>

/* Each file's path and then its text, all ending in NUL. An empty path ends the list. */
__asm__(".pushsection .rodata\nbuilt_in_rules:\n.incbin \"rules.bundle\"\n.byte 0\n.popsection");
extern const char built_in_rules[];

static struct {
	struct rule_set *set;
	bool without_servers, is_complete;
} active;

bool rule_set_add_built_in(struct rule_set *set, bool with_servers, struct error *error)
{
	for (const char *path = built_in_rules, *text; *path; path = text + strlen(text) + 1) {
		bool is_server = starts_with(path, "servers/");

		text = path + strlen(path) + 1;
		if ((with_servers || !is_server) &&
		    !rule_set_add(set, path, slice_of(text),
				  is_server ? ORIGIN_SERVER : ORIGIN_GENERIC, error))
			return false;
	}
	return true;
}

bool active_rules_add(const char *file, struct slice text, struct error *error)
{
	active.set = active.set ?: rule_set_new();
	return rule_set_add(active.set, file, text, ORIGIN_USER, error);
}

void active_rules_leave_out_servers(void)
{
	active.without_servers = true;
}

const struct rule_set *active_rules(void)
{
	struct error error;

	if (!active.is_complete) {
		active.set = active.set ?: rule_set_new();
		/* A unit test names the faulty line. */
		active.is_complete =
			rule_set_add_built_in(active.set, !active.without_servers, &error);
		assert(active.is_complete);
	}
	return active.set;
}
