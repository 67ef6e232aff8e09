#include "collect/build/stack_symbolizer.h"

#include <inttypes.h>

#include "core/profile/frame.h"

enum {
	MAX_UNNAMED_FILES = 3,
};

struct located_frames {
	struct text names; /* each ends in NUL */
	bool named;
	uint64_t ns;
};

void namer_init(struct namer *namer)
{

	if (!namer->books->without_bpf)
		kallsyms_read(&namer->kallsyms, "/proc/kallsyms");
}

void namer_free(struct namer *namer)
{
	list_for_each(located, &namer->locations)
		text_free(&located->names);
	free(namer->locations.at);
	downloads_free(&namer->symbolizer.downloads);
	kallsyms_free(&namer->kallsyms);
	names_free(&namer->kernel_names);
	table_free(&namer->kernel_name_of);
}

static struct located_frames *frames_at(struct namer *namer, uint64_t number)
{
	const struct location *location = &namer->books->unwinder.code.locations.at[number];
	while (namer->locations.count <= number)
		list_add(&namer->locations, (struct located_frames){});

	struct located_frames *located = &namer->locations.at[number];

	if (located->names.length)
		return located;
	located->named = location->rule.kind == RULE_SIGNAL;
	if (located->named)
		text_add(&located->names, FRAME_SIGNAL, sizeof(FRAME_SIGNAL));
	else
		located->named = add_code_frames(&located->names, &namer->symbolizer,
						 location->module, location->address);
	return located;
}

static const struct location *location_of(const struct namer *namer, const struct raw_stack *stack,
					  size_t index)
{
	return &namer->books->unwinder.code.locations
			.at[stack->frames[stack->kernel_count + index]];
}

static bool is_evaluator(struct namer *namer, const struct raw_stack *stack, size_t index)
{
	return python_is_evaluator(
		frames_at(namer, stack->frames[stack->kernel_count + index])->names.at);
}

/*
 * Each native call of the evaluator runs the Python frames up to an entry. If the two do not pair
 * off, as where part of the evaluator has no name, the innermost call gets them all.
 */
static void add_python_frames(struct frames *frames, struct namer *namer,
			      const struct raw_stack *stack, size_t index)
{
	const uint64_t *script = stack->frames + stack->kernel_count + stack->user_count;
	size_t evaluators = 0, inner = 0, groups = 0;

	if (!stack->script_count ||
	    (!is_evaluator(namer, stack, index) && index + 1 < stack->user_count))
		return;
	for (size_t i = 0; i < stack->user_count; i++) {
		evaluators += is_evaluator(namer, stack, i);
		inner = i < index ? evaluators : inner;
	}
	if (evaluators && !is_evaluator(namer, stack, index))
		return;
	for (size_t i = 0; i < stack->script_count; i++)
		groups += script[i] & SCRIPT_ENTRY || i + 1 == stack->script_count;

	bool paired = groups == evaluators;
	for (size_t i = stack->script_count; i-- > 0;) {
		groups -= script[i] & SCRIPT_ENTRY || i + 1 == stack->script_count;
		if (inner == (paired ? groups : 0))
			list_add(frames, scripts_name(&namer->books->scripts, script[i])
						 ?: FRAME_TRUNCATED);
	}
}

/* NULL unless the frame has a tag with a name. */
static const char *tag_name(const struct namer *namer, const struct raw_stack *stack, size_t index)
{
	size_t tag = 0;

	if (stack->is_python || !location_of(namer, stack, index)->rule.tag_offset)
		return NULL;
	for (size_t i = 0; i < index; i++)
		tag += location_of(namer, stack, i)->rule.tag_offset != 0;
	return tag < stack->script_count
		       ? scripts_name(&namer->books->scripts,
				      stack->frames[stack->kernel_count + stack->user_count + tag])
		       : NULL;
}

void add_call_frames(struct frames *frames, struct namer *namer, const struct raw_stack *stack,
		     size_t index)
{
	if (tag_name(namer, stack, index)) {
		list_add(frames, tag_name(namer, stack, index));
		return;
	}

	const struct text *names =
		&frames_at(namer, stack->frames[stack->kernel_count + index])->names;
	for (const char *name = names->at; name < names->at + names->length;
	     name += strlen(name) + 1)
		list_add(frames, name);
	if (stack->is_python)
		add_python_frames(frames, namer, stack, index);
}

void add_user_frames(struct frames *frames, struct namer *namer, const struct raw_stack *stack)
{
	if (stack->end == STACK_CUT)
		list_add(frames, FRAME_TRUNCATED);
	for (size_t i = stack->user_count; i-- > 0;)
		add_call_frames(frames, namer, stack, i);
}

static const char *kernel_frame(struct namer *namer, const struct raw_stack *stack, size_t index)
{
	uint64_t return_address = stack->frames[index] + !index; /* the leaf is no return address */
	uint32_t name = table_get(&namer->kernel_name_of, return_address);
	AUTO_TEXT struct text text = {};
	uint64_t start = 0;

	if (name)
		return names_text(&namer->kernel_names, name);
	/* Never the address itself: that would give away where the kernel is loaded. */
	text_add_string(&text, kallsyms_name(&namer->kallsyms, return_address - 1, &start)
				       ?: FRAME_UNKNOWN);
	if (start && namer->symbolizer.style.offsets)
		text_printf(&text, "+0x%" PRIx64, return_address - start);
	text_add_string(&text, SUFFIX_KERNEL);
	name = names_add(&namer->kernel_names, slice_of(text.at));
	table_set(&namer->kernel_name_of, return_address, name);
	return names_text(&namer->kernel_names, name);
}

static struct slice kernel_function(struct namer *namer, const struct raw_stack *stack,
				    size_t index)
{
	const char *name = kernel_frame(namer, stack, index);
	return frame_function((struct slice){ name, strcspn(name, "+") });
}

void add_kernel_frames(struct frames *frames, struct namer *namer, const struct raw_stack *stack)
{
	if (namer->books->without_bpf && stack->kernel_count) {
		list_add(frames, names_text(&namer->books->wait_channels, stack->frames[0]));
		return;
	}
	if (!namer_knows_kernel(namer) && stack->kernel_count) {
		list_add(frames, "[kernel]" SUFFIX_KERNEL);
		return;
	}
	size_t interrupted = 0;
	while (interrupted < stack->kernel_count &&
	       !slice_matches(kernel_function(namer, stack, interrupted), INTERRUPT_ENTRIES))
		interrupted++;

	for (size_t i = stack->kernel_count; i-- > 0;) {
		struct slice function = kernel_function(namer, stack, i);
		bool is_hook =
			frame_is_tracer(function) ||
			slice_matches(function, "perf_trace_* trace_call_bpf finish_task_switch");

		if (!is_hook)
			list_add(frames, kernel_frame(namer, stack, i));
		/* What lies beyond is our hook, which may have no name by now, or an interrupt. */
		if ((is_hook || slice_matches(function, "__schedule schedule_tail")) &&
		    i <= interrupted)
			break;
	}
}

void add_thread_frame(struct text *text, const struct raw_stack *stack,
		      const struct thread_record *thread, bool with_tid)
{
	const char *comm = stack && stack->comm[0]     ? stack->comm
			   : thread && thread->comm[0] ? thread->comm
						       : FRAME_UNKNOWN;
	struct slice name = { comm, strnlen(comm, COMM_SIZE) };

	/* A thread may call itself anything, even what a tracer's frame is called. */
	if (frame_is_tracer(name) || slice_is(name, FRAME_WAKER_MARK)) {
		text_printf(text, "\\x%02x", name.at[0]);
		name = slice_between(name.at + 1, slice_end(name));
	}
	text_add(text, name.at, name.length);
	if (with_tid && thread)
		text_printf(text, "-%u", thread->tid);
}

void namer_count_unnamed(struct namer *namer, const struct raw_stack *stack, uint64_t ns)
{
	/* An interpreter's own insides matter little once its script has names. */
	for (size_t i = 0; i < stack->user_count && !stack->script_count; i++) {
		struct located_frames *located =
			frames_at(namer, stack->frames[stack->kernel_count + i]);

		located->ns = add_saturated(located->ns, located->named ? 0 : ns);
	}
}

json_t *namer_list_unnamed(const struct namer *namer)
{
	const struct code_map *code = &namer->books->unwinder.code;
	CLEANUP(causes_free) struct causes files = {};
	const struct cause *heaviest[MAX_UNNAMED_FILES];
	json_t *array = json_array();

	for (size_t i = 0; i < namer->locations.count; i++)
		if (namer->locations.at[i].ns && code->locations.at[i].module->path[0] == '/')
			causes_add(&files, CAUSE_FILE, code->locations.at[i].module->path,
				   namer->locations.at[i].ns);
	for (size_t i = 0, count = causes_heaviest(&files, CAUSE_FILE, heaviest, MAX_UNNAMED_FILES);
	     i < count; i++)
		json_array_append_new(
			array, json_pack("{so so}", "file", json_printable(heaviest[i]->name),
					 "frame_ns", json_count(heaviest[i]->amount)));
	return array;
}
