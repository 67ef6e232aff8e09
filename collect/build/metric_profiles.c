#include "collect/build/metric_profiles.h"

#include "core/profile/frame.h"
#include "core/profile/metrics.h"

/* One metric, on its way into a profile. */
struct measure {
	const struct naming_input *input;
	const struct event_plan *plan;
	enum meter meter;
	const struct table *thread_of_serial;
	struct profile *profile;
	struct table detail_of_node, node_of_site;
	uint64_t events, estimated, lost, truncated;
};

static void measure_free(struct measure *measure)
{
	table_free(&measure->detail_of_node);
	table_free(&measure->node_of_site);
}

static const struct meter_spec *spec_of(const struct measure *measure)
{
	return &measure->plan->meters[measure->meter];
}

static const struct thread_record *thread_of(const struct measure *measure, uint32_t serial)
{
	uint32_t number = table_get(measure->thread_of_serial, serial);
	return number ? &measure->input->namer->books->ledger.threads.at[number - 1] : NULL;
}

static uint32_t node_of_stack(struct measure *measure, const struct sum_key *key)
{
	const struct collect_options *options = measure->input->options;
	struct namer *namer = measure->input->namer;
	const struct raw_stack *stack = ledger_stack(&namer->books->ledger, key->stack);
	uint64_t site = key_pair(key->stack, options->per_thread ? key->thread : 0);
	AUTO_FREE struct frames frames = {};
	AUTO_FREE struct path path = {};
	AUTO_TEXT struct text root = {};

	if (table_get(&measure->node_of_site, site))
		return table_get(&measure->node_of_site, site);
	add_thread_frame(&root, stack, thread_of(measure, key->thread), options->per_thread);
	list_add(&frames, root.at);
	if (!options->kernel_only)
		add_user_frames(&frames, namer, stack);
	/* A call that is open at the end borrows a wait's stack, and must merge with those that
	 * ended. */
	if (!options->user_only && measure->meter > METER_WRITE_CALLS)
		add_kernel_frames(&frames, namer, stack);
	path_add_frames(&path, measure->profile, &frames);
	table_set(&measure->node_of_site, site, tree_add_path(&measure->profile->tree, &path));
	return table_get(&measure->node_of_site, site);
}

/* The part is the stack's leaf. */
static struct stack_detail *detail_at(struct measure *measure, uint32_t node, unsigned part)
{
	struct details *details = &measure->profile->sides[AFTER].details;
	const char *name = meter_part_name(measure->plan, measure->meter, part);

	if (name) {
		AUTO_FREE char *leaf = format_string("[%s]", name);
		node = profile_child(measure->profile, node, slice_of(leaf));
	}
	if (!table_get(&measure->detail_of_node, node)) {
		details_add_stack(details, measure->input->id,
				  (struct stack_detail){ .node = node, .kind = KIND_UNDECIDED });
		table_set(&measure->detail_of_node, node, details->stacks.count);
	}
	return &details->stacks.at[table_get(&measure->detail_of_node, node) - 1];
}

static void add_tally(struct measure *measure, const struct tally *tally, uint64_t amount)
{
	struct namer *namer = measure->input->namer;
	const struct known_subject *subject =
		subjects_find(&namer->books->subjects, &namer->symbolizer, tally->key.subject);
	const struct thread_record *thread = thread_of(measure, tally->key.thread);
	struct stack_detail *detail =
		detail_at(measure, node_of_stack(measure, &tally->key), tally->key.part);
	struct wait_stats *stats = &detail->stats;
	uint64_t count = MAX(scale_rounded(tally->sum.count, amount, tally->sum.ns), 1);

	detail->weight += amount;
	stats->count += count;
	if (tally->key.flags & SUM_DRAWN) {
		stats->estimated = true;
		measure->estimated += amount;
	}
	if (ledger_stack(&namer->books->ledger, tally->key.stack)->end == STACK_CUT)
		measure->truncated += amount;
	if (spec_of(measure)->unit == UNIT_TIME) {
		stats->longest_ns = MAX(stats->longest_ns, tally->sum.longest_ns);
		stats_add_bin(stats,
			      (struct length_bin){ tally->sum.ns / tally->sum.count, count });
	}
	if (thread)
		stats_add_thread(stats, thread->tid);
	if (subject)
		causes_add(&stats->causes, subject->kind, subject->name, amount);
}

static void add_stackless(struct measure *measure, const char *frame, unsigned part,
			  uint64_t amount)
{
	if (amount)
		detail_at(measure, profile_child(measure->profile, 0, slice_of(frame)), part)
			->weight += amount;
}

/* Scales the drawn stacks to the exact total, and shows what is left over. */
static void settle(struct measure *measure, const struct gauge_total *gauge)
{
	const struct state_total *total = &gauge->total;
	uint64_t exact = 0, drawn = 0, shared_out = 0;

	list_for_each(tally, &measure->input->namer->books->ledger.measured) {
		uint64_t amount = tally->sum.ns;
		if (tally->key.metric != gauge->meter || tally->key.part != gauge->part)
			continue;
		if (tally->key.flags & SUM_DRAWN) {
			/* Rounding the running sum keeps the total exact. */
			drawn += tally->sum.weight_ns;
			amount = scale_rounded(drawn, total->lottery_ns, total->drawn_ns) -
				 shared_out;
			shared_out += amount;
		} else {
			exact += amount;
		}
		if (amount)
			add_tally(measure, tally, amount);
	}

	uint64_t unsampled = total->drawn_ns ? 0 : total->lottery_ns;
	uint64_t lost = total->ns - MIN(total->ns, exact + shared_out + unsampled);
	add_stackless(measure,
		      spec_of(measure)->machine_wide ? FRAME_MACHINE_WIDE : FRAME_NOT_SAMPLED,
		      gauge->part, unsampled);
	add_stackless(measure, FRAME_STACK_LOST, gauge->part, lost);
	measure->lost += lost;
	measure->events += total->count;
}

static json_t *describe_measure(const struct measure *measure, const json_t *recording)
{
	static const char *const shared[] = { "type",	     "id",	   "start_ns",
					      "duration_ns", "target",	   "threads",
					      "kernel",	     "per_thread", "cost" };
	const struct meter_spec *spec = spec_of(measure);
	const char *unit = spec->unit == UNIT_TIME    ? "us"
			   : spec->unit == UNIT_BYTES ? "bytes"
						      : spec->noun;
	json_t *object = must_have(json_pack("{so so ss so}", "metric", json_printable(spec->name),
					     "group", json_printable(spec->group), "unit", unit,
					     "events", json_count(measure->events)));

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		json_object_set(object, shared[i], json_object_get(recording, shared[i]));
	json_object_set_new(object, "amounts",
			    json_pack("{so so so}", "estimated", json_count(measure->estimated),
				      "lost", json_count(measure->lost), "truncated",
				      json_count(measure->truncated)));
	if (spec->machine_wide)
		json_object_set_new(object, "machine_wide", json_true());
	return object;
}

bool name_measures(const struct naming_input *input, const struct event_plan *plan,
		   const json_t *recording, struct profile *profile, struct error *error)
{
	const struct books *books = input->namer->books;
	AUTO_TABLE struct table thread_of_serial = {};

	for (size_t i = 0; i < books->ledger.threads.count; i++)
		table_set(&thread_of_serial, books->ledger.threads.at[i].serial, i + 1);
	for (enum meter meter = 0; meter < MAX_METERS; meter++) {
		if (!plan->meters[meter].name)
			continue;
		CLEANUP(measure_free)
		struct measure measure = { input, plan, meter, &thread_of_serial,
					   metric_profile(profile, plan->meters[meter].name) };
		list_for_each(gauge, &books->gauges)
			if (gauge->meter == meter)
				settle(&measure, gauge);
		details_add_object(&measure.profile->sides[AFTER].details,
				   describe_measure(&measure, recording));
		if (!weigh_by_details(measure.profile,
				      plan->meters[meter].unit == UNIT_TIME ? NS_PER_US : 1, error))
			return false;
	}
	return true;
}
