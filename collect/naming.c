#include "collect/naming.h"

#include "collect/states.h"
#include "collect/symbols/kallsyms.h"
#include "collect/symbols/symbols.h"
#include "core/frame.h"

struct namer {
	const struct naming_input *input;
	struct profile *profile;
	struct kallsyms kallsyms;
	struct classifier classifier;
	uint32_t *name_of_location;
	struct table name_of_kernel_address;
	struct table detail_of_entry, detail_of_node;
	struct path path;
	struct text scratch;
};

static void namer_free(struct namer *namer)
{
	kallsyms_free(&namer->kallsyms);
	classifier_free(&namer->classifier);
	free(namer->name_of_location);
	table_free(&namer->name_of_kernel_address);
	table_free(&namer->detail_of_entry);
	table_free(&namer->detail_of_node);
	free(namer->path.at);
	text_free(&namer->scratch);
}

static uint32_t take_scratch_name(struct namer *namer)
{
	uint32_t name = profile_name(namer->profile, slice_of(text_string(&namer->scratch)));

	text_cut(&namer->scratch, 0);
	return name;
}

static void push(struct namer *namer, uint32_t name)
{
	if (name)
		list_add(&namer->path, name);
}

static void push_label(struct namer *namer, const char *label)
{
	push(namer, profile_name(namer->profile, slice_of(label)));
}

static void push_thread(struct namer *namer, const struct raw_stack *stack,
			const struct thread_record *thread)
{
	const char *comm = stack && stack->comm[0] ? stack->comm : thread ? thread->comm : "";

	text_printf(&namer->scratch, "%.*s", COMM_SIZE, *comm ? comm : FRAME_UNKNOWN);
	if (namer->input->options->per_thread && thread)
		text_printf(&namer->scratch, "-%u", thread->tid);
	/* A thread may call itself anything, even what a tracer's frame is called. */
	if (frame_is_tracer(slice_of(namer->scratch.at))) {
		AUTO_FREE char *name = text_take(&namer->scratch);

		text_printf(&namer->scratch, "\\x%02x%s", name[0], name + 1);
	}
	push(namer, take_scratch_name(namer));
}

static uint32_t user_name(struct namer *namer, uint64_t number)
{
	const struct location *location = &namer->input->code->locations.at[number];

	if (!namer->name_of_location[number]) {
		if (location->rule.kind == RULE_SIGNAL)
			text_add_string(&namer->scratch, FRAME_SIGNAL);
		else
			add_function_name(&namer->scratch, location->module, location->address);
		namer->name_of_location[number] = take_scratch_name(namer);
	}
	return namer->name_of_location[number];
}

static uint32_t kernel_name(struct namer *namer, uint64_t return_address)
{
	uint32_t name = table_get(&namer->name_of_kernel_address, return_address);

	if (name)
		return name;
	/* Never the address itself: that would give away where the kernel is loaded. */
	text_printf(&namer->scratch, "%s" SUFFIX_KERNEL,
		    kallsyms_name(&namer->kallsyms, return_address - 1) ?: FRAME_UNKNOWN);
	name = take_scratch_name(namer);
	if (name)
		table_set(&namer->name_of_kernel_address, return_address, name);
	return name;
}

static void push_kernel_frames(struct namer *namer, const struct raw_stack *stack)
{
	if (!namer->kallsyms.symbols.count && stack->kernel_count) {
		push_label(namer, "[kernel]" SUFFIX_KERNEL);
		return;
	}
	for (size_t i = stack->kernel_count; i-- > 0;) {
		uint32_t name = kernel_name(namer, stack->frames[i]);

		push(namer, name);
		/* What lies beyond is the hook, which may have no name by now. */
		if (name && slice_matches(frame_function(names_slice(&namer->profile->names, name)),
					  "__schedule schedule_tail"))
			break;
	}
}

static enum reason find_reason(struct namer *namer, const struct ledger_entry *entry,
			       enum futex_use futex_use)
{
	struct stack_shape shape = classify_stack(&namer->classifier, &namer->path);

	if (shape.reason == REASON_THROTTLED)
		return shape.reason;
	if (entry->state == STATE_RUNNABLE)
		return REASON_PREEMPTED;
	if (entry->state == STATE_STOPPED)
		return REASON_STOPPED;
	if ((shape.unidentified_futex || shape.reason == REASON_OTHER) &&
	    futex_use != FUTEX_USE_UNKNOWN)
		return futex_use == FUTEX_USE_LOCK ? REASON_LOCK : REASON_CHILD;
	return shape.reason == REASON_PREEMPTED ? REASON_OTHER : shape.reason;
}

/* Leaves the entry's frames in the path. The reason is found before -U or -K hide any. */
static enum reason build_path(struct namer *namer, const struct ledger_entry *entry)
{
	const struct collect_options *options = namer->input->options;
	struct path *path = &namer->path;

	path->count = 0;
	if (entry->kind != ENTRY_STACK) {
		push_thread(namer, NULL, entry->thread);
		push_label(namer, entry->kind == ENTRY_LOST ? FRAME_STACK_LOST : FRAME_NOT_SAMPLED);
		return find_reason(namer, entry, FUTEX_USE_UNKNOWN);
	}

	const struct raw_stack *stack = ledger_stack(namer->input->ledger, entry->stack);

	push_thread(namer, stack, entry->thread);
	if (stack->end == STACK_CUT)
		push_label(namer, FRAME_TRUNCATED);
	for (size_t i = stack->user_count; i-- > 0;)
		push(namer, user_name(namer, stack->frames[stack->kernel_count + i]));

	size_t kernel_start = path->count;

	push_kernel_frames(namer, stack);

	enum reason reason = find_reason(namer, entry, stack->futex_use);

	if (options->user_only) {
		path->count = kernel_start;
	} else if (options->kernel_only) {
		memmove(path->at + 1, path->at + kernel_start,
			(path->count - kernel_start) * sizeof(*path->at));
		path->count -= kernel_start - 1;
	}
	return reason;
}

/* Until the weights are rounded, a detail's weight is in nanoseconds. */
static struct stack_detail *detail_for(struct namer *namer, const struct ledger_entry *entry)
{
	struct details *details = &namer->profile->sides[AFTER].details;
	bool root_from_thread =
		entry->thread && (namer->input->options->per_thread || entry->kind != ENTRY_STACK ||
				  !ledger_stack(namer->input->ledger, entry->stack)->comm[0]);
	uint64_t id = hash_mix(
		hash_mix(0, key_pair(entry->stack, root_from_thread ? entry->thread->serial : 0)),
		entry->state << 8 | entry->kind);
	uint32_t number = table_get(&namer->detail_of_entry, id);

	if (number)
		return &details->stacks.at[number - 1];

	struct stack_detail detail = { .reason = build_path(namer, entry),
				       .state = state_letter(entry->state),
				       .kind = KIND_UNDECIDED };

	if (entry->state == STATE_RUNNABLE)
		push_label(namer, FRAME_PREEMPTED);
	detail.node = tree_add_path(&namer->profile->tree, &namer->path);

	uint64_t identity = key_pair(detail.node, detail.reason << 8 | entry->state);

	number = table_get(&namer->detail_of_node, identity);
	if (!number) {
		details_add_stack(details, namer->input->id, detail);
		number = details->stacks.count;
		table_set(&namer->detail_of_node, identity, number);
	}
	table_set(&namer->detail_of_entry, id, number);
	return &details->stacks.at[number - 1];
}

static void add_entry(struct stack_detail *detail, const struct ledger_entry *entry)
{
	struct wait_stats *stats = &detail->stats;

	detail->weight += entry->ns;
	stats->count += entry->count;
	stats->run_queue_ns += entry->run_queue_ns;
	stats->longest_ns = MAX(stats->longest_ns, entry->longest_ns);
	stats->estimated |= entry->estimated;
	if (entry->mean_ns)
		stats_add_bin(stats, (struct length_bin){ entry->mean_ns, entry->count });
	if (entry->thread)
		stats_add_thread(stats, entry->thread->tid);
}

static void add_coverage(struct coverage *coverage, const struct ledger *ledger,
			 const struct ledger_entry *entry)
{
	if (entry->kind == ENTRY_LOST)
		coverage->lost_ns += entry->ns;
	else if (entry->kind == ENTRY_NOT_SAMPLED)
		coverage->not_sampled_ns += entry->ns;
	else if (ledger_stack(ledger, entry->stack)->end == STACK_CUT)
		coverage->truncated_ns += entry->ns;
	else
		coverage->complete_ns += entry->ns;
	if (entry->estimated)
		coverage->estimated_ns += entry->ns;
}

/* Each stack passes its remainder on to the next, so the total is right to a microsecond. */
static bool round_to_microseconds(struct profile *profile, struct error *error)
{
	uint64_t carried = NS_PER_US / 2;

	list_for_each(detail, &profile->sides[AFTER].details.stacks) {
		carried += detail->weight;
		detail->weight = carried / NS_PER_US;
		carried %= NS_PER_US;
		if (!profile_add(profile, AFTER, detail->node,
				 (struct decimal){ detail->weight, 0 }, error))
			return false;
	}
	profile_link_details(profile);
	return true;
}

bool name_stacks(const struct naming_input *input, struct profile *profile,
		 struct coverage *coverage_ret, struct error *error)
{
	AUTO_FREE struct ledger_entries entries = {};
	CLEANUP(namer_free)
	struct namer namer = {
		.input = input,
		.profile = profile,
		.classifier.names = &profile->names,
		.name_of_location = allocate(input->code->locations.count, sizeof(uint32_t)),
	};

	kallsyms_read(&namer.kallsyms, "/proc/kallsyms");
	*coverage_ret = (struct coverage){ .kernel_names_hidden = !namer.kallsyms.symbols.count };
	ledger_settle(input->ledger, input->options->per_thread, &entries);
	list_for_each(entry, &entries) {
		add_entry(detail_for(&namer, entry), entry);
		add_coverage(coverage_ret, input->ledger, entry);
	}
	return round_to_microseconds(profile, error);
}
