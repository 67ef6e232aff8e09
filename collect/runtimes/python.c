#include "collect/runtimes/python.h"

#include "collect/unwind/proc_maps.h"
#include "core/profile/frame.h"
#include <sys/syscall.h>

/* From each version's own headers, for builds with the GIL and without debugging. */
static const struct python_layout layouts[] = {
	{ 10, .runtime_main = 40, 352, .interpreter_threads = 8, .thread_next = 8, 176, 0,
	  .thread_frame = 24, .frame_previous = 24, 32, .code_name = 112, 104, 40, .ascii_data = 48,
	  72 },
	{ 11, .runtime_main = 48, 360, .interpreter_threads = 16, .thread_next = 8, 152, 160,
	  .thread_frame = 56, 8, .frame_previous = 48, 32, .frame_is_entry = 68, .code_name = 128,
	  112, 72, .ascii_data = 48, 72, .has_holder = true },
	{ 12, .runtime_main = 48, 76768, .interpreter_threads = 72, .thread_next = 8, 136, 144,
	  .thread_frame = 56, 0, .frame_previous = 8, 0, .frame_owner = 70, .code_name = 128, 112,
	  68, .ascii_data = 40, 56, .has_holder = true },
	{ 13, .runtime_main = 640, 96176, .interpreter_threads = 7344, .thread_next = 8, 152, 160,
	  .thread_frame = 72, .frame_previous = 8, 0, .frame_owner = 70, .code_name = 128, 112, 68,
	  .ascii_data = 40, 56 },
	{ 14, .runtime_main = 816, 98536, .interpreter_threads = 7344, .thread_next = 8, 152, 160,
	  .thread_frame = 72, .frame_previous = 8, 0, .frame_owner = 74, .code_name = 128, 112, 68,
	  .ascii_data = 40, 56 },
};

enum {
	STATE_COMPACT = 0x20,
	STATE_ASCII = 0x40,
};

static const struct python_layout *layout_of(unsigned long minor)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == minor)
			return &layouts[i];
	return NULL;
}

/* Letters after the version mark another layout: t for no GIL, d for debugging. */
static const struct python_layout *layout_of_file(const char *name)
{
	const char *version = strstr(name, "python3.");
	char *rest;
	unsigned long minor = version ? strtoul(version + strlen("python3."), &rest, 10) : 0;

	return minor && (!*rest || *rest == '.') ? layout_of(minor) : NULL;
}

enum python_finding python_find(struct code_map *code, uint32_t pid, struct python *python_ret,
				const char **file_ret)
{
	static const char *const patterns[] = { "libpython2.* libpython3.*",
						"python2.* python3.*" };
	enum python_finding finding = PYTHON_ABSENT;

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		uint64_t bias;
		struct module *module = code_map_find_file(code, pid, patterns[i], &bias);
		if (!module || !module_export(module, "PyCode_Type"))
			continue;
		const struct python_layout *layout = layout_of_file(module->name);
		*file_ret = module->name;
		finding = PYTHON_UNKNOWN;
		if (layout && module_export(module, "_PyRuntime")) {
			*python_ret = (struct python){ bias + module_export(module, "_PyRuntime"),
						       bias + module_export(module, "PyCode_Type"),
						       *layout };
			return PYTHON_FOUND;
		}
	}
	return finding;
}

static bool read_word(void *tid, __u64 address, __u64 *word_ret)
{
	return read_process_memory(*(uint32_t *)tid, address, word_ret, sizeof(*word_ret));
}

static bool copy_string_object(const struct python *python, uint32_t tid, uint64_t string,
			       void *bytes_ret, size_t most)
{
	return read_process_memory(tid, string, bytes_ret,
				   python_string_bytes(python, string, most, read_word, &tid));
}

void python_read_frames(const struct python *python, struct stack_head *head, python_code_fn *take,
			void *context)
{
	uint32_t tid = head->tid;
	uint64_t state = python_first_thread(python, read_word, &tid), address = 0;
	struct python_frame frame;
	struct blocked_call blocked;

	head->is_python = true;
	head->interpreted_count = 0;
	if (read_blocked_call(tid, &blocked) && blocked.call.number == __NR_futex &&
	    python_waits_for_gil(python, blocked.call.first))
		head->futex_use = FUTEX_USE_GIL;
	for (int i = 0; i < MAX_PYTHON_THREADS && state &&
			!(address = python_frame_of(python, state, head, read_word, &tid));
	     i++)
		state = python_word(state + python->layout.thread_next, read_word, &tid);
	for (int i = 0; i < 2 * MAX_INTERPRETED_FRAMES && address &&
			python_read_frame(python, address, &frame, read_word, &tid);
	     i++) {
		struct python_code_record record = { .minor = python->layout.minor,
						     .id = frame.id & ~INTERPRETED_ENTRY };
		if (frame.id &&
		    copy_string_object(python, tid, frame.name, record.name, sizeof(record.name)) &&
		    copy_string_object(python, tid, frame.file, record.file, sizeof(record.file)))
			take(context, &record);
		address = frame.previous;
		if (!python_add_frame(head, &frame))
			break;
	}
	if (address)
		head->interpreted[head->interpreted_count++] = INTERPRETED_CUT;
}

static void add_character(struct text *text, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	text_add_char(text, (char)(leads[more] | character >> 6 * more));
	while (more--)
		text_add_char(text, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

/* A string that was longer than the copy of it ends in an ellipsis. */
static bool add_string(struct text *text, const struct python_layout *layout, const uint8_t *object,
		       size_t size)
{
	uint8_t state = object[STRING_STATE_OFFSET], width = state >> 2 & 7;
	size_t at = state & STATE_ASCII ? layout->ascii_data : layout->compact_data;
	uint64_t length;

	memcpy(&length, object + STRING_LENGTH_OFFSET, sizeof(length));
	if (!(state & STATE_COMPACT) || (width != 1 && width != 2 && width != 4) || !length)
		return false;
	for (; length && at + width <= size; length--, at += width) {
		uint32_t character = 0;
		memcpy(&character, object + at, width);
		add_character(text, MIN(character, 0x10ffff) ?: '?');
	}
	text_add_string(text, length ? "…" : "");
	return true;
}

static const char *shown_file(const char *path)
{
	const char *packages = strstr(path, "-packages/"), *standard = strstr(path, "/python3.");

	if (packages)
		return packages + strlen("-packages/");
	if (standard && strchr(standard + 1, '/') && standard - path >= 3 &&
	    slice_matches(slice_between(path, standard), "*lib *lib64"))
		return strchr(standard + 1, '/') + 1;
	return basename(path);
}

bool python_add_name(struct text *text, const struct python_code_record *record)
{
	const struct python_layout *layout = layout_of(record->minor);
	AUTO_TEXT struct text file = {};

	if (!layout || !add_string(&file, layout, record->file, sizeof(record->file)) ||
	    !add_string(text, layout, record->name, sizeof(record->name)))
		return false;
	text_printf(text, " (%s)", shown_file(file.at));
	return true;
}

bool python_is_evaluator(const char *function)
{
	return slice_is(frame_function(frame_without_line(slice_of(function))),
			"_PyEval_EvalFrameDefault");
}
