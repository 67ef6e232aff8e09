/* pprof: a function and a location for each name. The thread's name stays the root frame. */
#include "core/profile/metrics.h"

#include "pprof.pb-c.h"
#include "render/export/export.h"
#include "render/wording/caveats.h"

struct packing {
	const struct waits *waits;
	struct text *out;
	struct names strings;
	bool has_counts;
};

static int64_t string_index(struct packing *packing, const char *string)
{
	return *string ? names_add(&packing->strings, slice_of(string)) : 0;
}

/* Messages that are joined read as one, so each small part is packed as a profile of its own. */
static void add_part(struct packing *packing, const Pprof__Profile *part)
{
	AUTO_FREE uint8_t *bytes = allocate(pprof__profile__get_packed_size(part), 1);
	text_add(packing->out, (const char *)bytes, pprof__profile__pack(part, bytes));
}

#define ADD_ONE(packing, field, message)                         \
	do {                                                     \
		Pprof__Profile part = PPROF__PROFILE__INIT;      \
		part.n_##field = 1;                              \
		part.field = (__typeof__(message)[]){ message }; \
		add_part(packing, &part);                        \
	} while (0)

static void add_type(struct packing *packing, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	type.name = string_index(packing, name);
	type.unit = string_index(packing, unit);
	ADD_ONE(packing, types, &type);
}

static void add_comments(struct packing *packing)
{
	CLEANUP(lines_free) struct lines caveats = {};

	list_export_caveats(&caveats, packing->waits->profile);
	list_for_each(caveat, &caveats)
		ADD_ONE(packing, comments, string_index(packing, *caveat));
}

static void add_header(struct packing *packing)
{
	const struct waits *waits = packing->waits;
	const struct details *details = &waits->profile->sides[AFTER].details;
	const char *name = waits->off_cpu ? "off_cpu" : metric_name(waits->profile);
	const char *unit = waits->unit.ns > 0			? "nanoseconds"
			   : !strcmp(waits->unit.name, "bytes") ? "bytes"
								: "count";
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__ValueType period = PPROF__VALUE_TYPE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (packing->has_counts)
		add_type(packing, waits->off_cpu ? "waits" : "events", "count");
	add_type(packing, name, unit);
	list_for_each(recording, &details->recordings)
		if (!header.time_ns || recording->start_ns < (uint64_t)header.time_ns)
			header.time_ns = (int64_t)recording->start_ns;
	header.duration_ns = (int64_t)details_duration_ns(details);
	header.default_type = period.name = string_index(packing, name);
	period.unit = string_index(packing, unit);
	header.period_type = &period;
	header.period = 1;
	add_part(packing, &header);
	add_comments(packing);

	mapping.id = 1;
	mapping.has_functions = true; /* or pprof would look for names itself */
	ADD_ONE(packing, mappings, &mapping);
}

static void add_name(struct packing *packing, uint32_t name)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	function.id = location.id = line.function = name;
	function.name = string_index(packing, profile_true_name(packing->waits->profile, name));
	location.mapping = location.n_lines = 1;
	location.lines = (Pprof__Line *[]){ &line };
	ADD_ONE(packing, functions, &function);
	ADD_ONE(packing, locations, &location);
}

static Pprof__Label label(struct packing *packing, const char *key, const char *text)
{
	Pprof__Label made = PPROF__LABEL__INIT;
	made.key = string_index(packing, key);
	made.text = string_index(packing, text);
	return made;
}

static void add_sample(struct packing *packing, const struct classified_stack *wait, bool *named)
{
	const struct waits *waits = packing->waits;
	const struct tree *tree = &waits->profile->tree;
	const struct stack_detail *details =
		wait->kind == KIND_WOKEN ? NULL : wait_details(waits, wait);
	uint64_t amount = waits->unit.ns > 0 ? amount_of_weight(&waits->unit, wait->weight)
					     : scale_rounded(wait->weight, 1,
							     power_of_ten(waits->unit.decimals));
	int64_t values[] = { 0, (int64_t)MIN(amount, INT64_MAX) };
	AUTO_FREE LIST(uint64_t) locations = {};
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	for (uint32_t node = wait->node; node; node = tree_parent(tree, node)) {
		if (!named[tree_name(tree, node)])
			add_name(packing, tree_name(tree, node));
		named[tree_name(tree, node)] = true;
		list_add(&locations, tree_name(tree, node));
	}
	for (size_t i = 0; details && i < wait->detail_count; i++)
		values[0] =
			(int64_t)MIN(add_saturated(values[0], details[i].stats.count), INT64_MAX);

	Pprof__Label labels[] = {
		label(packing, "reason", reason_name(wait->reason)),
		label(packing, "kind",
		      (const char *[]){ "stall", "idle", "running" }[wait_panel(wait)]),
		label(packing, "state", (char[]){ details ? details->state : '\0', '\0' })
	};
	sample.n_locations = locations.count;
	sample.locations = locations.at;
	sample.n_values = 1 + packing->has_counts;
	sample.values = values + !packing->has_counts;
	sample.n_labels = waits->off_cpu ? 2 + (labels[2].text != 0) : 0;
	sample.labels = (Pprof__Label *[]){ &labels[0], &labels[1], &labels[2] };
	ADD_ONE(packing, samples, &sample);
}

bool export_pprof(const struct analysis *analysis, struct text *out, struct error *error)
{
	const struct profile *profile = analysis->waits->profile;
	struct packing packing = { analysis->waits, out,
				   .has_counts = profile->sides[AFTER].details.stacks.count };
	AUTO_FREE bool *named = allocate(names_limit(&profile->names), sizeof(*named));

	if (!require_one_profile(analysis, "a pprof file", error))
		return false;
	add_header(&packing);
	list_for_each(wait, &analysis->waits->list)
		if (wait->weight)
			add_sample(&packing, wait, named);
	for (size_t i = 0; i < names_limit(&packing.strings); i++) {
		struct slice text = i ? names_slice(&packing.strings, i) : slice_of("");
		ProtobufCBinaryData string = { text.length, (uint8_t *)text.at };
		ADD_ONE(&packing, strings, string);
	}
	names_free(&packing.strings);
	return true;
}
