/* Whatever a recording says is missing is said in words, and no sentence contradicts another. */
#include "core/formats/read/read.h"
#include "render/export/stall_trace.h"
#include "render/wording/caveats.h"
#include "tests/unit/unit.h"

static void set_key(struct recording *recording, const struct recording_key *key)
{
	static const char *const backends[] = { "bpf", "perf", "proc" };
	void *field = recording_field(recording, key);

	if (key->type == KEY_COUNT)
		*(uint64_t *)field = 1 + random_below(NS_PER_S);
	else if (key->type == KEY_FLAG || key->type == KEY_GROUP)
		*(bool *)field = true;
	else if (key->type == KEY_STRING)
		*(char **)field = copy_string(
			strcmp(key->path, "backend") != 0 ? "x" : backends[random_below(3)]);
	else if (key->type == KEY_LINES)
		list_add((struct lines *)field, copy_string("a warning"));
}

static char *caveats_of(const struct profile *profile)
{
	CLEANUP(lines_free) struct lines lines = {};
	struct text all = {};

	list_export_caveats(&lines, profile);
	list_for_each(line, &lines)
		text_printf(&all, "%s\n", *line);
	return text_take(&all);
}

START_TEST(every_loss_and_filter_has_a_sentence)
{
	for (const struct recording_key *key = recording_keys; key->path; key++) {
		struct slice path = slice_of(key->path);

		/* These two add to a recording. */
		if (!slice_matches(path, "losses.* filters.* stacks.* warnings") ||
		    slice_matches(path, "filters.wakers filters.wall"))
			continue;

		AUTO_PROFILE struct profile *profile = profile_new();
		struct recording recording = {};

		set_key(&recording, key);
		details_add_recording(&profile->sides[AFTER].details, recording);

		AUTO_FREE char *said = caveats_of(profile);

		ck_assert_msg(*said, "nothing is said of %s", key->path);
	}
}

START_TEST(no_sentence_contradicts_another)
{
	static const char *const contradictions[][2] = {
		{ "has its own stack", "[stack lost]" },
		{ "has its own stack", "[not sampled]" },
		{ "has its own stack", "were sampled" },
		{ "has its own stack", "there are no stacks" },
		{ "has its own stack", "without BPF" },
		{ "has its own stack", "is missing" },
		{ "has its own stack", "was full" },
		{ "has its own stack", "merged into their callers" },
		{ "complete for 100%", "[stack lost]" },
		{ "complete for 100%", "[not sampled]" },
		{ "Stacks are complete", "there are no stacks" },
		{ "are exact", "is missing" },
		{ "is exact", "is missing" },
		{ "are exact", "are rough" },
	};
	size_t claims[ARRAY_SIZE(contradictions)] = {};

	for (int round = 0; round < 3000; round++) {
		AUTO_PROFILE struct profile *profile = profile_new();
		uint64_t rarity = 2 + random_below(30);

		for (uint64_t count = 1 + random_below(2); count; count--) {
			struct recording recording = { .waits = 1, .stacks.complete_ns = NS_PER_S };

			for (const struct recording_key *key = recording_keys; key->path; key++)
				if (!random_below(rarity))
					set_key(&recording, key);
			details_add_recording(&profile->sides[AFTER].details, recording);
		}
		profile->sides[AFTER].cut_off = random_below(8) ? 0 : 0.01;

		AUTO_FREE char *said = caveats_of(profile);

		for (size_t i = 0; i < ARRAY_SIZE(contradictions); i++) {
			if (!strstr(said, contradictions[i][0]))
				continue;
			claims[i]++;
			ck_assert_msg(!strstr(said, contradictions[i][1]), "%s", said);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(contradictions); i++)
		ck_assert_msg(claims[i], "'%s' was never said", contradictions[i][0]);
}

START_TEST(what_top_did_not_see_is_in_its_report_and_its_export)
{
	CLEANUP(stall_log_free)
	struct stall_log log = { profile_new(), .target = copy_string("app"), .now_ns = NS_PER_S,
				 .lost = 12, .dropped = 5 };
	AUTO_FCLOSE FILE *file = tmpfile();
	struct stall_trace trace = { file };
	AUTO_PROFILE struct profile *exported = profile_new();
	struct error error;

	stall_log_add(&log,
		      (struct stall){ NS_PER_S, .ns = NS_PER_MS,
				      .node = profile_child(log.stacks, 0, slice_of("worker")) });
	stall_trace_add(&trace, &log, list_last(&log.stalls));
	stall_trace_end(&trace, &log);
	ck_assert_int_eq(fseek(file, 0, SEEK_SET), 0);
	ck_assert(read_profile(exported, fileno(file), "export", &(struct read_options){}, &error));

	AUTO_PROFILE struct profile *shown = stall_log_profile(&log, true);
	AUTO_FREE char *of_report = caveats_of(shown);
	AUTO_FREE char *of_export = caveats_of(exported);

	ck_assert(strstr(of_report, "did not see 7 waits") && strstr(of_report, "oldest 5 stalls"));
	ck_assert(strstr(of_export, "did not see 7 waits") && !strstr(of_export, "oldest"));
}

UNIT_SUITE("losses", what_top_did_not_see_is_in_its_report_and_its_export,
	   every_loss_and_filter_has_a_sentence, no_sentence_contradicts_another)
