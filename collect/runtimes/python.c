#include "collect/runtimes/python.h"

#include "bpf/runtimes/python.h"
#include "collect/runtimes/runtimes.h"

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

static bool is_python(struct module *module)
{
	return slice_matches(slice_of(module->name),
			     "libpython2.* libpython3.* python2.* python3.*") &&
	       module_export(module, "PyCode_Type");
}

static bool attach(struct runtimes *runtimes, struct runtime_process *process)
{
	struct module *module = process->module;
	const struct python_layout *layout = layout_of_file(module->name);

	if (!layout || !module_export(module, "_PyRuntime")) {
		runtimes_note(
			runtimes,
			"%s is a Python whose frames we cannot read, so its stacks are native only; CPython 3.10 to 3.14 with the GIL has them",
			module->name);
		return true;
	}
	process->config.runtime = RUNTIME_PYTHON;
	*RUNTIME_CONFIG(struct python, &process->config) =
		(struct python){ process->bias + module_export(module, "_PyRuntime"),
				 process->bias + module_export(module, "PyCode_Type"), *layout };
	return true;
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
static bool add_string(struct text *text, const struct code_record *record, size_t index)
{
	struct slice bytes = code_text(record, index);
	size_t width = record->words[index];

	if ((width != 1 && width != 2 && width != 4) || bytes.length < width)
		return false;
	for (size_t at = 0; at + width <= bytes.length; at += width) {
		uint32_t character = 0;

		memcpy(&character, bytes.at + at, width);
		add_character(text, MIN(character, 0x10ffff) ?: '?');
	}
	text_add_string(text, record->sizes[index] > bytes.length ? "…" : "");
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

/* "flush (log.py)". A library's file keeps its package's folders. */
static bool describe(const struct code_record *record, const struct frame_walk *walk,
		     struct frame_description *frame)
{
	if (!add_string(&frame->file, record, PYTHON_FILE) ||
	    !add_string(&frame->name, record, PYTHON_NAME))
		return false;
	text_printf(&frame->name, " (%s)", shown_file(frame->file.at));
	return true;
}

const struct runtime python_runtime = {
	.name = "Python",
	.is_in = is_python,
	.attach = attach,
	.step = python_step,
	.evaluators = "_PyEval_EvalFrameDefault",
	.describe = describe,
};
