/* pprof: a function and a location for each name. The thread's name stays the root frame. */
#include "render/export/pprof.h"

#include "core/profile/frame.h"
#include "core/profile/metrics.h"
#include "pprof.pb-c.h"
#include "render/export/export.h"
#include "render/wording/caveats.h"

struct pprof_writer {
	const struct waits *waits;
	struct text *out;
	struct names strings;
	bool has_counts;
	bool *named;	    /* for each name, whether it has its function yet */
	uint32_t thin_name; /* the leaf of a merged sample */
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

uint64_t pprof_start_ns(const struct waits *waits)
{
	uint64_t start = 0;

	list_for_each(recording, &waits->profile->sides[AFTER].details.recordings)
		if (!start || recording->start_ns < start)
			start = recording->start_ns;
	return start;
}

static void add_header(struct pprof_writer *writer, const char *name)
{
	const struct waits *waits = writer->waits;
	const struct details *details = &waits->profile->sides[AFTER].details;
	const char *unit = waits->unit.ns > 0			? "nanoseconds"
			   : !strcmp(waits->unit.name, "bytes") ? "bytes"
								: "count";
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__ValueType period = PPROF__VALUE_TYPE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (writer->has_counts)
		add_type(writer, waits->off_cpu ? "waits" : "events", "count");
	add_type(writer, name, unit);
	header.time_ns = (int64_t)pprof_start_ns(waits);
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

/* Returns the id of the name's location. */
static uint32_t add_name(struct pprof_writer *writer, uint32_t name)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	if (writer->named[name])
		return name;
	writer->named[name] = true;
	function.id = location.id = line.function = name;
	function.name = string_index(writer, profile_true_name(writer->waits->profile, name));
	location.mapping = location.n_lines = 1;
	location.lines = (Pprof__Line *[]){ &line };
	ADD_ONE(writer, functions, &function);
	ADD_ONE(writer, locations, &location);
	return name;
}

static Pprof__Label label(struct pprof_writer *writer, const char *key, const char *text)
{
	Pprof__Label made = PPROF__LABEL__INIT;
	made.key = string_index(writer, key);
	made.text = string_index(writer, text);
	return made;
}

static void add_sample(struct pprof_writer *writer, const struct pprof_sample *source)
{
	const struct tree *tree = &writer->waits->profile->tree;
	int64_t values[] = { (int64_t)MIN(source->count, INT64_MAX),
			     (int64_t)MIN(source->amount, INT64_MAX) };
	AUTO_FREE LIST(uint64_t) locations = {};
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	if (source->is_merged)
		list_add(&locations, add_name(writer, writer->thin_name));
	for (uint32_t node = source->node; node; node = tree_parent(tree, node))
		list_add(&locations, add_name(writer, tree_name(tree, node)));

	Pprof__Label labels[] = { label(writer, "reason", reason_name(source->reason)),
				  label(writer, "kind",
					(const char *[]){ "stall", "idle",
							  "running" }[source->panel]),
				  label(writer, "state", (char[]){ source->state, '\0' }) };
	sample.n_locations = locations.count;
	sample.locations = locations.at;
	sample.n_values = 1 + writer->has_counts;
	sample.values = values + !writer->has_counts;
	sample.n_labels = writer->waits->off_cpu ? 2 + (labels[2].text != 0) : 0;
	sample.labels = (Pprof__Label *[]){ &labels[0], &labels[1], &labels[2] };
	ADD_ONE(writer, samples, &sample);
}

static void add_string(struct pprof_writer *writer, struct slice text, size_t max_bytes)
{
	AUTO_TEXT struct text valid = {};

	if (max_bytes && text.length) {
		text_add_printable(&valid, text.at, text.length);
		text = (struct slice){ valid.at, MIN(valid.length, max_bytes) };
		while ((*slice_end(text) & 0xc0) == 0x80) /* within a character */
			text.length--;
	}

	ProtobufCBinaryData string = { text.length, (uint8_t *)text.at };
	ADD_ONE(writer, strings, string);
}

void pprof_write(const struct pprof_content *content, struct text *out)
{
	struct profile *profile = content->waits->profile;
	struct pprof_writer writer = { content->waits, out,
				       .has_counts = profile->sides[AFTER].details.stacks.count };

	list_for_each(sample, &content->samples)
		if (sample->is_merged && !writer.thin_name)
			writer.thin_name = profile_name(profile, slice_of(FRAME_THIN));
	writer.named = allocate(names_limit(&profile->names), sizeof(*writer.named));
	add_header(&writer, content->type);
	list_for_each(sample, &content->samples)
		add_sample(&writer, sample);
	for (size_t i = 0; i < names_limit(&writer.strings); i++)
		add_string(&writer, i ? names_slice(&writer.strings, i) : slice_of(""),
			   content->max_string_bytes);
	names_free(&writer.strings);
	free(writer.named);
}

static struct pprof_sample sample_of(const struct waits *waits, const struct classified_stack *wait)
{
	const struct stack_detail *details =
		wait->kind == KIND_WOKEN ? NULL : wait_details(waits, wait);
	struct pprof_sample sample = {
		.amount = waits->unit.ns > 0 ? amount_of_weight(&waits->unit, wait->weight)
					     : scale_rounded(wait->weight, 1,
							     power_of_ten(waits->unit.decimals)),
		.node = wait->node,
		.reason = wait->reason,
		.panel = wait_panel(wait),
		.state = details ? details->state : '\0',
	};

	for (size_t i = 0; details && i < wait->detail_count; i++)
		sample.count = add_saturated(sample.count, details[i].stats.count);
	return sample;
}

void pprof_list_samples(struct pprof_content *content)
{
	list_for_each(wait, &content->waits->list)
		if (wait->weight)
			list_add(&content->samples, sample_of(content->waits, wait));
}

void pprof_content_free(struct pprof_content *content)
{
	free(content->samples.at);
}

bool export_pprof(const struct analysis *analysis, struct text *out, struct error *error)
{
	const struct waits *waits = analysis->waits;
	CLEANUP(pprof_content_free)
	struct pprof_content content = { waits,
					 waits->off_cpu ? "off_cpu" : metric_name(waits->profile) };

	if (!require_one_profile(analysis, "a pprof file", error))
		return false;
	pprof_list_samples(&content);
	pprof_write(&content, out);
	return true;
}
