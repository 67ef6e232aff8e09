/* The text of `perf script`. A record ends at the next header: blank lines cannot be relied on. */
#include "core/formats/read/perf_metrics.h"
#include "core/profile/frame.h"

struct perf_script {
	struct reader *reader;
	struct perf_metrics perf_metrics;
	struct perf_sample sample;
	struct path names;	   /* the thread, then its frames from the leaf */
	uint32_t sampled_function; /* on the header's line, when there are no call graphs */
	bool has_call_graphs;
	/* Frame lines repeat, so each is worked out once. */
	struct names frame_texts;
	struct path name_of_text;
};

static void perf_script_free(struct perf_script *script)
{
	perf_metrics_free(&script->perf_metrics);
	free(script->names.at);
	names_free(&script->frame_texts);
	free(script->name_of_text.at);
}

bool looks_like_perf(struct slice line)
{
	struct perf_header header;

	return perf_parse_header(line, &header) && (header.has_time || slice_ends(line, ":"));
}

static const char *suffix_for(struct slice module)
{
	if (slice_matches(module, "[kernel* [guest.kernel* *vmlinux* *.ko *.ko.xz *.ko.zst"))
		return SUFFIX_KERNEL;
	if (slice_is(module, "inlined"))
		return "_[i]";
	return slice_matches(module, "*/jitted-*") ||
			       (slice_find(module, "/perf-") && slice_ends(module, ".map"))
		       ? "_[j]"
		       : "";
}

static uint32_t name_frame(struct reader *reader, struct slice text)
{
	struct slice symbol, module;

	perf_split_frame(text, &symbol, &module);
	if (symbol.length && !slice_is(symbol, FRAME_UNKNOWN))
		return reader_symbol_name(reader, symbol, suffix_for(module));

	const char *slash = module.length ? memrchr(module.at, '/', module.length) : NULL;
	struct slice file = slash ? slice_between(slash + 1, slice_end(module)) : module;
	AUTO_FREE char *name = format_string(slice_starts(file, "[") ? "%.*s%s" : "[%.*s]%s",
					     file.length ? (int)file.length : 7,
					     file.length ? file.at : "unknown", suffix_for(module));

	return profile_name(reader->profile, slice_of(name));
}

static uint32_t frame_name(struct perf_script *script, struct slice text)
{
	uint32_t number = names_add(&script->frame_texts, text);

	if (number > script->name_of_text.count)
		list_add(&script->name_of_text, name_frame(script->reader, text));
	return script->name_of_text.at[number - 1];
}

static void end_record(struct perf_script *script)
{
	if (!script->sample.event)
		return;
	if (script->names.count == 1 && script->sampled_function)
		list_add(&script->names, script->sampled_function);
	path_reverse(&script->names, 1);
	perf_end_sample(&script->perf_metrics, &script->sample,
			tree_add_path(&script->reader->profile->tree, &script->names));
}

static void begin_record(struct perf_script *script, const struct perf_header *header)
{
	struct profile *profile = script->reader->profile;
	struct slice frame = slice_ends(header->fields, ")") ? perf_frame_text(header->fields)
							     : (struct slice){};
	uint32_t thread = header->comm.length ? profile_name(profile, header->comm) : 0;

	end_record(script);
	script->sample = perf_begin_sample(&script->perf_metrics, header);
	script->sampled_function = frame.length ? frame_name(script, frame) : 0;
	script->names.count = 0;
	list_add(&script->names, thread ?: profile_name(profile, slice_of(FRAME_UNKNOWN)));
}

static bool read_line(struct perf_script *script, struct slice indented)
{
	struct slice line = slice_trim(indented), frame = perf_frame_text(line);
	struct perf_header header;

	if (!line.length || indented.at[0] == '#')
		return true;

	/* A thread can be called `dd` or `face`, but then a thread id follows, not a symbol. */
	bool surely_frame = frame.length && indented.at[0] == '\t' && !is_digit(frame.at[0]);

	if (!surely_frame && perf_parse_header(line, &header)) {
		begin_record(script, &header);
		return true;
	}
	if (!frame.length && slice_is_hex(line))
		frame = slice_of(FRAME_UNKNOWN);
	if (!frame.length || !script->names.count)
		return reader_skip_line(script->reader,
					"'%.*s' is neither a sample nor a frame of one",
					SLICE_ARGUMENT(line));

	uint32_t name = frame_name(script, frame);

	script->has_call_graphs = true;
	if (name)
		list_add(&script->names, name);
	return reader_check_depth(script->reader, script->names.count);
}

bool read_perf(struct reader *reader)
{
	CLEANUP(perf_script_free)
	struct perf_script script = { .reader = reader,
				      .perf_metrics.keeps_order = reader->profile->keeps_order };

	for (struct slice line; source_next_line(reader->source, &line);)
		if (!read_line(&script, line))
			return false;
	end_record(&script);
	if (script.names.count && !script.has_call_graphs)
		note(reader->options->listener, NOTE_WARNING,
		     "%s: it has no call graphs; record with `perf record -g` to see callers",
		     source_name(reader->source));
	return perf_choose_metric(&script.perf_metrics, reader);
}
