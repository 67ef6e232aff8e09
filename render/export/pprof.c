/* pprof: a function and a location for each name. The thread's name stays the root frame. */
#include "core/profile/metrics.h"

#include "pprof.pb-c.h"
#include "render/export/export.h"
#include "render/wording/caveats.h"

struct pprof_writer {
	const struct waits *waits;
	struct text *out;
	struct names strings;
	bool has_counts;
};

static int64_t string_index(struct pprof_writer *writer, const char *string)
{
	return *string ? names_add(&writer->strings, slice_of(string)) : 0;
}

/* Messages that are joined read as one, so each small part is packed as a profile of its own. */
static void add_part(struct pprof_writer *writer, const Pprof__Profile *part)
{
	AUTO_FREE uint8_t *bytes = allocate(pprof__profile__get_packed_size(part), 1);
	text_add(writer->out, (const char *)bytes, pprof__profile__pack(part, bytes));
}

#define ADD_ONE(writer, field, message)                          \
	do {                                                     \
		Pprof__Profile part = PPROF__PROFILE__INIT;      \
		part.n_##field = 1;                              \
		part.field = (__typeof__(message)[]){ message }; \
		add_part(writer, &part);                         \
	} while (0)

static void add_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	type.name = string_index(writer, name);
	type.unit = string_index(writer, unit);
	ADD_ONE(writer, types, &type);
}

static void add_comments(struct pprof_writer *writer)
{
	CLEANUP(lines_free) struct lines caveats = {};

	list_export_caveats(&caveats, writer->waits->profile);
	list_for_each(caveat, &caveats)
		ADD_ONE(writer, comments, string_index(writer, *caveat));
}

static void add_header(struct pprof_writer *writer)
{
	const struct waits *waits = writer->waits;
	const struct details *details = &waits->profile->sides[AFTER].details;
	const char *name = waits->off_cpu ? "off_cpu" : metric_name(waits->profile);
	const char *unit = waits->unit.ns > 0			? "nanoseconds"
			   : !strcmp(waits->unit.name, "bytes") ? "bytes"
								: "count";
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__ValueType period = PPROF__VALUE_TYPE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (writer->has_counts)
		add_type(writer, waits->off_cpu ? "waits" : "events", "count");
	add_type(writer, name, unit);
	list_for_each(recording, &details->recordings)
		if (!header.time_ns || recording->start_ns < (uint64_t)header.time_ns)
			header.time_ns = (int64_t)recording->start_ns;
	header.duration_ns = (int64_t)details_duration_ns(details);
	header.default_type = period.name = string_index(writer, name);
	period.unit = string_index(writer, unit);
	header.period_type = &period;
	header.period = 1;
	add_part(writer, &header);
	add_comments(writer);

	mapping.id = 1;
	mapping.has_functions = true; /* or pprof would look for names itself */
	ADD_ONE(writer, mappings, &mapping);
}

static void add_name(struct pprof_writer *writer, uint32_t name)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	function.id = location.id = line.function = name;
	function.name = string_index(writer, profile_true_name(writer->waits->profile, name));
	location.mapping = location.n_lines = 1;
	location.lines = (Pprof__Line *[]){ &line };
	ADD_ONE(writer, functions, &function);
	ADD_ONE(writer, locations, &location);
}

static Pprof__Label label(struct pprof_writer *writer, const char *key, const char *text)
{
	Pprof__Label made = PPROF__LABEL__INIT;
	made.key = string_index(writer, key);
	made.text = string_index(writer, text);
	return made;
}

static void add_sample(struct pprof_writer *writer, const struct classified_stack *wait,
		       bool *named)
{
	const struct waits *waits = writer->waits;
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
			add_name(writer, tree_name(tree, node));
		named[tree_name(tree, node)] = true;
		list_add(&locations, tree_name(tree, node));
	}
	for (size_t i = 0; details && i < wait->detail_count; i++)
		values[0] =
			(int64_t)MIN(add_saturated(values[0], details[i].stats.count), INT64_MAX);

	Pprof__Label labels[] = {
		label(writer, "reason", reason_name(wait->reason)),
		label(writer, "kind",
		      (const char *[]){ "stall", "idle", "running" }[wait_panel(wait)]),
		label(writer, "state", (char[]){ details ? details->state : '\0', '\0' })
	};
	sample.n_locations = locations.count;
	sample.locations = locations.at;
	sample.n_values = 1 + writer->has_counts;
	sample.values = values + !writer->has_counts;
	sample.n_labels = waits->off_cpu ? 2 + (labels[2].text != 0) : 0;
	sample.labels = (Pprof__Label *[]){ &labels[0], &labels[1], &labels[2] };
	ADD_ONE(writer, samples, &sample);
}

bool export_pprof(const struct analysis *analysis, struct text *out, struct error *error)
{
	const struct profile *profile = analysis->waits->profile;
	struct pprof_writer writer = { analysis->waits, out,
				       .has_counts = profile->sides[AFTER].details.stacks.count };
	AUTO_FREE bool *named = allocate(names_limit(&profile->names), sizeof(*named));

	if (!require_one_profile(analysis, "a pprof file", error))
		return false;
	add_header(&writer);
	list_for_each(wait, &analysis->waits->list)
		if (wait->weight)
			add_sample(&writer, wait, named);
	for (size_t i = 0; i < names_limit(&writer.strings); i++) {
		struct slice text = i ? names_slice(&writer.strings, i) : slice_of("");
		ProtobufCBinaryData string = { text.length, (uint8_t *)text.at };
		ADD_ONE(&writer, strings, string);
	}
	names_free(&writer.strings);
	return true;
}
