/*
 * A stack runs from the program's name, through the goroutine's functions, to its wait reason:
 *
 *     shop;net/http.(*conn).serve;...;main.reserve;sync.(*Mutex).Lock;...;[sync.Mutex.Lock] 2841000
 */
#include "collect/runtimes/goroutine_profile.h"

#include "collect/build/processes.h"
#include "collect/runtimes/goroutine_evidence.h"
#include "core/profile/frame.h"
#include "core/profile/metrics.h"

struct builder {
	const struct goroutine_sums *sums;
	const struct build_input *input;
	struct profile *metric;
	struct hashmap name_of_frame;
	uint64_t total_ns, truncated_ns;
};

static void builder_free(struct builder *builder)
{
	hashmap_free(&builder->name_of_frame);
}

static const char *text_of(const struct builder *builder, uint32_t name)
{
	return name ? names_text(&builder->sums->frames.names, name) : NULL;
}

static uint32_t name_frame(struct builder *builder, uint32_t number, const char *program)
{
	const struct frame_style *style = &builder->input->options->style;
	const struct go_frame *frame = &builder->sums->frames.list.at[number];
	const char *file = text_of(builder, frame->file);
	uint32_t name = hashmap_get(&builder->name_of_frame, number);
	AUTO_TEXT struct text text = {};

	if (name)
		return name;
	text_add_string(&text, text_of(builder, frame->name));
	if (style->lines && file)
		text_printf(&text, " (%s:%u)", file_name_of(file), frame->line);
	if (style->inlined && frame->inlined)
		text_add_string(&text, SUFFIX_INLINED);
	name = profile_name(builder->metric, slice_of(text.at));
	hashmap_set(&builder->name_of_frame, number, name);
	if (file)
		details_set_frame_info(
			&builder->metric->sides[AFTER].details, slice_of(text.at),
			(struct frame_info){ FRAME_KIND_EXECUTABLE, program, file, frame->line });
	return name;
}

static uint32_t add_stack(struct builder *builder, const struct goroutine_site *site, uint64_t ns)
{
	const struct go_frame *frames = builder->sums->frames.list.at;
	AUTO_FREE char *leaf = format_string("[%s]", text_of(builder, site->wait_reason));
	AUTO_FREE struct path path = {};
	uint32_t node = 0;

	tree_get_path(&builder->sums->tree, site->node, &path);
	list_for_each(frame, &path) {
		uint32_t name =
			name_frame(builder, *frame, text_of(builder, frames[*path.at].name));

		node = name ? tree_child(&builder->metric->tree, node, name) : node;
		if (!strcmp(text_of(builder, frames[*frame].name), FRAME_TRUNCATED))
			builder->truncated_ns += ns;
	}
	return profile_child(builder->metric, node, slice_of(leaf));
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_cause(struct stack_detail *detail, enum cause_kind kind, const char *name)
{
	AUTO_FREE char *printable = printable_copy(name);

	causes_add(&detail->stats.causes, kind, printable, detail->weight);
}

static void add_detail(struct builder *builder, struct site_sums *site,
		       const struct site_evidence *evidence, enum lasting lasting)
{
	struct goroutine_sum *sum = &site->by_lasting[lasting];
	const struct go_frame *own = evidence->own_frame;
	struct stack_detail detail = {
		.node = add_stack(builder, &site->site, sum->ns),
		.weight = sum->ns,
		.reason = evidence->reason,
		.kind = KIND_UNDECIDED,
		.evidence = evidence->by_lasting[lasting],
		.service = processes_service(builder->input->processes, site->site.pid),
		.stats.estimated = true,
	};

	list_sort(&sum->ids, compare_ids);
	list_for_each(id, &sum->ids)
		stats_add_thread(&detail.stats, *id);
	if (site->site.peer)
		add_cause(&detail, CAUSE_PEER, text_of(builder, site->site.peer));
	if (own) {
		AUTO_FREE char *source =
			format_string("%s:%u", text_of(builder, own->file), own->line);

		add_cause(&detail, CAUSE_SOURCE, source);
	}
	builder->total_ns += sum->ns;
	details_add_stack(&builder->metric->sides[AFTER].details, builder->input->id, detail);
}

static struct recording describe(const struct builder *builder, const struct recording *whole)
{
	struct recording metric = { .metric = copy_string(METRIC_GOROUTINES),
				    .unit = copy_string("us"),
				    .poll_interval_ns = builder->sums->pass_interval_ns };

	recording_copy_field(&metric, whole, id);
	recording_copy_field(&metric, whole, start_ns);
	recording_copy_field(&metric, whole, duration_ns);
	recording_copy_field(&metric, whole, target);
	recording_copy_field(&metric, whole, kernel);
	recording_copy_field(&metric, whole, cost);
	recording_set(&metric, amounts.estimated, builder->total_ns);
	recording_set(&metric, amounts.truncated, builder->truncated_ns);
	return metric;
}

bool build_goroutine_profile(struct goroutine_sums *sums, const struct build_input *input,
			     struct profile *profile, struct error *error)
{
	CLEANUP(builder_free)
	struct builder builder = { sums, input, metric_profile(profile, METRIC_GOROUTINES) };
	AUTO_FREE struct site_evidence *evidence =
		find_goroutine_evidence(sums, input->options->command);

	for (size_t i = 0; i < sums->sites.count; i++)
		for (enum lasting lasting = 0; lasting < LASTING_COUNT; lasting++)
			if (sums->sites.at[i].by_lasting[lasting].ns)
				add_detail(&builder, &sums->sites.at[i], &evidence[i], lasting);
	details_add_recording(
		&builder.metric->sides[AFTER].details,
		describe(&builder, details_recording(&profile->sides[AFTER].details, input->id)));
	return weigh_by_details(builder.metric, NS_PER_US, error);
}
