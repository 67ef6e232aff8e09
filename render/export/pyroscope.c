/*
 * A pprof file that Pyroscope takes with its default settings. The limits are those of its
 * pkg/validation/, and the rules for types those of pkg/og/convert/pprof/profile.go.
 */
#include <ctype.h>
#include <time.h>

#include "core/profile/frame.h"
#include "render/export/export.h"
#include "render/export/pprof.h"

enum {
	MAX_SAMPLES = 16000,
	/* It allows 4 MiB unpacked, but its rate limit never passes over 2 MiB at once. */
	MAX_BYTES = 2000000,
	MAX_STRING_BYTES = 65535, /* it would cut a longer one, perhaps within a character */
	MAX_AGE_S = 3600,
};

#define FIRST_CUT_OFF 1e-7

static bool is_wall_time(const struct profile *profile)
{
	list_for_each(recording, &profile->sides[AFTER].details.recordings)
		if (recording->filters.wall)
			return true;
	return false;
}

/*
 * Pyroscope files a type under CPU time if its name holds "cpu", as off_cpu and cpu-migrations do.
 * It refuses a hyphen, and its queries split at a colon.
 */
static char *type_name(const struct waits *waits)
{
	if (waits->off_cpu)
		return copy_string(is_wall_time(waits->profile) ? "wall" : "wait_time");

	char *name = copy_string(metric_name(waits->profile));

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	for (char *at; strcmp(name, "cpu") != 0 && (at = strstr(name, "cpu"));)
		at[0] = 'C', at[1] = 'P', at[2] = 'U';
	return name;
}

static void add_joined(struct pprof_content *content, struct hashmap *number_of,
		       struct pprof_sample sample)
{
	uint64_t key = key_pair(sample.node, sample.is_merged << 24 | sample.panel << 16 |
						     sample.reason << 8 | (uint8_t)sample.state);
	uint32_t number = hashmap_get(number_of, key);

	if (number) {
		struct pprof_sample *known = &content->samples.at[number - 1];

		known->count = add_saturated(known->count, sample.count);
		known->amount = add_saturated(known->amount, sample.amount);
	} else {
		list_add(&content->samples, sample);
		hashmap_set(number_of, key, content->samples.count);
	}
}

/* Adds a panel's samples, each cut back to the last frame that has this share of the panel. */
static void add_panel(struct pprof_content *cut, const struct pprof_content *whole,
		      enum panel panel, double share)
{
	const struct tree *tree = &whole->waits->profile->tree;
	AUTO_FREE uint64_t *totals = allocate(tree->nodes.count, sizeof(*totals));
	AUTO_FREE uint32_t *kept = allocate(tree->nodes.count, sizeof(*kept));
	AUTO_HASHMAP struct hashmap number_of = {};

	list_for_each(sample, &whole->samples)
		if (sample->panel == panel)
			totals[sample->node] += sample->amount;
	tree_sum_upwards(tree, totals);
	for (uint32_t node = 1; node < tree->nodes.count; node++)
		kept[node] = (double)totals[node] >= share * (double)MAX(totals[0], 1)
				     ? node
				     : kept[tree_parent(tree, node)];
	list_for_each(sample, &whole->samples) {
		struct pprof_sample moved = *sample;

		moved.node = kept[sample->node];
		moved.is_merged = moved.node != sample->node;
		if (sample->panel == panel && cut->samples.count <= MAX_SAMPLES)
			add_joined(cut, &number_of, moved);
	}
}

/* Stalls and idle time are cut apart, so that long idle waits do not cost the stalls their stacks.
 */
static bool write_if_it_fits(const struct pprof_content *whole, double share, struct text *out)
{
	CLEANUP(pprof_content_free)
	struct pprof_content cut = { whole->waits, whole->type,
				     .max_string_bytes = MAX_STRING_BYTES };

	for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
		add_panel(&cut, whole, panel, share);
	if (cut.samples.count > MAX_SAMPLES)
		return false;
	text_cut(out, 0);
	pprof_write(&cut, out);
	return out->length <= MAX_BYTES;
}

bool export_pyroscope(const struct analysis *analysis, struct text *out, struct error *error)
{
	if (!require_one_profile(analysis, "a file for Pyroscope", error))
		return false;

	AUTO_FREE char *type = type_name(analysis->waits);
	CLEANUP(pprof_content_free) struct pprof_content whole = { analysis->waits, type };
	uint64_t start_s = pprof_start_ns(analysis->waits) / NS_PER_S;
	double share = 0;

	pprof_list_samples(&whole);
	while (!write_if_it_fits(&whole, share, out)) {
		if (share > 1)
			return fail(
				error,
				"the recordings' warnings alone are too large for Pyroscope; export fewer at a time");
		share = share > 0 ? share * 2 : FIRST_CUT_OFF;
	}
	if (share > 0)
		note(analysis->listener, NOTE_WARNING,
		     "to fit Pyroscope's limits, stacks under %.2g%% of their kind are merged into their callers as " FRAME_THIN
		     "; totals are kept, and --format pprof keeps every stack",
		     MIN(share, 1) * 100);
	if (start_s && start_s + MAX_AGE_S < (uint64_t)time(NULL))
		note(analysis->listener, NOTE_WARNING,
		     "this recording began over an hour ago, so Pyroscope will refuse it unless it runs with -validation.reject-older-than=0");
	return true;
}
