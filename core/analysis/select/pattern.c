#include "core/analysis/select/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/profile/frame.h"

void patterns_free(struct patterns *patterns)
{
	list_for_each(code, &patterns->codes)
		pcre2_code_free(*code);
	free(patterns->codes.at);
}

bool patterns_add(struct patterns *patterns, const char *expression, struct error *error)
{
	int problem;
	PCRE2_SIZE offset;
	PCRE2_UCHAR message[128];
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, PCRE2_UTF,
					 &problem, &offset, NULL);

	if (code) {
		list_add(&patterns->codes, code);
		return true;
	}
	pcre2_get_error_message(problem, message, sizeof(message));
	return fail_as(
		error, ERROR_USAGE,
		"'%s' is not a regular expression (%s); put a backslash before special characters",
		expression, message);
}

static bool finds(const pcre2_code *code, struct slice text, pcre2_match_data *match)
{
	return pcre2_match(code, (PCRE2_SPTR)text.at, text.length, 0, 0, match, NULL) >= 0;
}

bool *patterns_match_names(const struct patterns *patterns, const struct profile *profile)
{
	size_t limit = names_limit(&profile->names);
	bool *matched = allocate(limit, sizeof(*matched));
	pcre2_match_data *match = must_have(pcre2_match_data_create(1, NULL));

	list_for_each(code, &patterns->codes) {
		for (size_t name = 1; name < limit; name++) {
			struct slice text = slice_of(profile_true_name(profile, name));

			matched[name] = matched[name] || finds(*code, text, match) ||
					(frame_suffix(text) &&
					 finds(*code, frame_without_suffix(text), match));
		}
	}
	pcre2_match_data_free(match);
	return matched;
}

bool path_has_any(const struct path *names, const bool *chosen_names)
{
	list_for_each(name, names)
		if (chosen_names[*name])
			return true;
	return false;
}
