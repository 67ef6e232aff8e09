/* Node. V8's built-in code and the code that it generates both keep frame pointers. */
#include "collect/runtimes/runtime.h"

static bool is_node(struct module *module)
{
	return slice_matches(slice_of(module->name), "node nodejs libnode.so*");
}

static void keep_frame_pointer_rule(struct module *module, uint64_t address, struct rule *rule)
{
}

/* "JS:*flush /app/log.js:3:15" becomes "flush (log.js)", so that its tiers of compilation merge. */
static void add_javascript_name(struct text *text, struct slice name)
{
	if (!slice_matches(name,
			   "JS:* LazyCompile:* Function:* Script:* InterpretedFunction:* Eval:*")) {
		text_add(text, name.at, name.length);
		return;
	}

	const char *start = name.at + strcspn(name.at, ":") + 1;
	start += start < slice_end(name) && strchr("~^+*", *start);
	start += start < slice_end(name) && *start == '\'';
	struct slice function = slice_between(start, slice_end(name));
	const char *space = slice_find(function, " /") ?: slice_find(function, " file:");
	space = space ?: memrchr(function.at, ' ', function.length);
	struct slice file = space ? slice_between(space + 1, slice_end(name)) : slice_of("");

	function.length = space ? (size_t)(space - start) : function.length;
	while (file.length && (is_digit(slice_end(file)[-1]) || slice_end(file)[-1] == ':'))
		file.length--;
	/* A scheme or a package's folder stays, and marks the file as a library's. */
	const char *slash = memrchr(file.at, '/', file.length);
	if (slice_find(file, "node_modules/"))
		file = slice_between(slice_find(file, "node_modules/"), slice_end(file));
	else if (slash && !slice_starts(file, "node:"))
		file = slice_between(slash + 1, slice_end(file));
	if (!function.length)
		function = slice_of("(anonymous)");
	text_printf(text, "%.*s (%.*s)", (int)function.length, function.at, (int)file.length,
		    file.at);
}

const struct runtime node_runtime = {
	"Node",
	is_node,
	keep_frame_pointer_rule,
	.add_jit_name = add_javascript_name,
	.map_advice = "start it with --perf-basic-prof --interpreted-frames-native-stack",
};
