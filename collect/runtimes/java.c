/*
 * HotSpot. A perf map names compiled methods only, and slow code is rarely hot. So a frame of the
 * interpreter is tagged with its Method, whose name is read by the tables that the JVM keeps for
 * debuggers.
 */
#include "collect/os/files.h"
#include "collect/runtimes/java_attach.h"
#include "collect/runtimes/jit.h"
#include "collect/unwind/proc_maps.h"

enum {
	METHOD_FROM_FP = -24,
	MAX_TABLE_ROWS = 4096,

	MAX_SYMBOL_BYTES = 512,
};

enum field {
	INTERPRETER_CODE,
	QUEUE_START,
	QUEUE_SIZE,
	METHOD_CONSTANT_PART,
	METHOD_POOL,
	METHOD_NAME_INDEX,
	POOL_CLASS,
	CLASS_NAME,
	SYMBOL_LENGTH,
	SYMBOL_BYTES,
	FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT][2] = {
	{ "AbstractInterpreter", "_code" },
	{ "StubQueue", "_stub_buffer" },
	{ "StubQueue", "_buffer_limit" },
	{ "Method", "_constMethod" },
	{ "ConstMethod", "_constants" },
	{ "ConstMethod", "_name_index" },
	{ "ConstantPool", "_pool_holder" },
	{ "Klass", "_name" },
	{ "Symbol", "_length" },
	{ "Symbol", "_body" },
};

struct jvm {
	uint64_t fields[FIELD_COUNT]; /* offsets, but for the first, which is an address */
	uint64_t pool_header_bytes;
	uint64_t interpreter_start, interpreter_size;
};

struct reading {
	uint32_t pid;
	struct module *module;
	uint64_t bias;
};

static bool is_jvm(struct module *module)
{
	return !strcmp(module->name, "libjvm.so");
}

/* 0 where it cannot be read. */
static uint64_t number_at(uint32_t pid, uint64_t address, size_t size)
{
	uint64_t number = 0;
	return read_process_memory(pid, address, &number, size) ? number : 0;
}

static uint64_t exported(const struct reading *reading, const char *table, const char *ending)
{
	AUTO_FREE char *name = format_string("gHotSpotVM%s%s", table, ending);
	return number_at(reading->pid, reading->bias + module_export(reading->module, name),
			 sizeof(uint64_t));
}

static bool is_string_at(uint32_t pid, uint64_t address, const char *expected)
{
	char text[32];
	return read_process_memory(pid, address, text, strlen(expected) + 1) &&
	       !memcmp(text, expected, strlen(expected) + 1);
}

static unsigned find_fields(const struct reading *reading, struct jvm *jvm)
{
	uint64_t rows = exported(reading, "Struct", "s"),
		 stride = exported(reading, "Struct", "EntryArrayStride");
	uint64_t type = exported(reading, "Struct", "EntryTypeNameOffset"),
		 name = exported(reading, "Struct", "EntryFieldNameOffset");
	uint64_t offset = exported(reading, "Struct", "EntryOffsetOffset"),
		 address = exported(reading, "Struct", "EntryAddressOffset");
	unsigned found = 0;

	for (uint64_t i = 0, row = rows; i < MAX_TABLE_ROWS; i++, row += stride) {
		uint64_t type_name = number_at(reading->pid, row + type, 8);
		char first = (char)number_at(reading->pid, type_name, 1);
		if (!type_name)
			break;
		for (enum field field = 0; field < FIELD_COUNT; field++) {
			if (first == field_names[field][0][0] &&
			    is_string_at(reading->pid, type_name, field_names[field][0]) &&
			    is_string_at(reading->pid, number_at(reading->pid, row + name, 8),
					 field_names[field][1])) {
				jvm->fields[field] = number_at(
					reading->pid,
					row + (field == INTERPRETER_CODE ? address : offset), 8);
				found |= 1U << field;
			}
		}
	}
	return found;
}

static uint64_t size_of_type(const struct reading *reading, const char *wanted)
{
	uint64_t row = exported(reading, "Type", "s"),
		 stride = exported(reading, "Type", "EntryArrayStride");
	uint64_t name = exported(reading, "Type", "EntryTypeNameOffset");

	for (uint64_t i = 0, text;
	     i < MAX_TABLE_ROWS && (text = number_at(reading->pid, row + name, 8));
	     i++, row += stride)
		if (is_string_at(reading->pid, text, wanted))
			return number_at(reading->pid,
					 row + exported(reading, "Type", "EntrySizeOffset"), 8);
	return 0;
}

static bool was_started_with(uint32_t pid, const char *flag)
{
	AUTO_TEXT struct text words = {};

	for (int i = 0; i < 2; i++) {
		AUTO_FREE char *path = format_string("/proc/%u/%s", pid, i ? "environ" : "cmdline");
		if (read_small_file(path, &words) &&
		    slice_find((struct slice){ words.at, words.length }, flag))
			return true;
	}
	return false;
}

static void meet(struct jit_code *code, struct module *module, uint64_t bias)
{
	struct reading reading = { code->pid, module, bias };
	struct jvm jvm = { .pool_header_bytes = size_of_type(&reading, "ConstantPool") };

	if (jvm.pool_header_bytes && find_fields(&reading, &jvm) == (1U << FIELD_COUNT) - 1)
		code->runtime_state = memcpy(allocate(1, sizeof(jvm)), &jvm, sizeof(jvm));
	else
		code->warning =
			"its version is unknown, so methods that are not compiled have no names";
	if (!was_started_with(code->pid, "+PreserveFramePointer"))
		code->warning =
			"its stacks break off, or skip frames, in compiled methods; start it with -XX:+PreserveFramePointer";
}

static void find_jit_rule(struct jit_code *code, uint64_t address, struct rule *rule)
{
	struct jvm *jvm = code->runtime_state;

	if (jvm && !jvm->interpreter_size) {
		uint64_t queue = number_at(code->pid, jvm->fields[INTERPRETER_CODE], 8);
		jvm->interpreter_start = number_at(code->pid, queue + jvm->fields[QUEUE_START], 8);
		jvm->interpreter_size = number_at(code->pid, queue + jvm->fields[QUEUE_SIZE], 4);
	}
	if (jvm && address - jvm->interpreter_start < jvm->interpreter_size)
		rule->tag_offset = METHOD_FROM_FP;
}

static bool add_symbol(struct text *text, const struct jit_code *code, uint64_t symbol)
{
	const struct jvm *jvm = code->runtime_state;
	size_t length = number_at(code->pid, symbol + jvm->fields[SYMBOL_LENGTH], 2);
	char bytes[MAX_SYMBOL_BYTES];

	if (!length || length > sizeof(bytes) ||
	    !read_process_memory(code->pid, symbol + jvm->fields[SYMBOL_BYTES], bytes, length))
		return false;
	for (size_t i = 0; i < length; i++) {
		if ((unsigned char)bytes[i] <= ' ')
			return false;
		text_add_char(text, (char)(bytes[i] == '/' ? '.' : bytes[i]));
	}
	return true;
}

static bool add_method_name(struct text *text, const struct jit_code *code, uint64_t method)
{
	const struct jvm *jvm = code->runtime_state;
	uint64_t constant = number_at(code->pid, method + jvm->fields[METHOD_CONSTANT_PART], 8);
	uint64_t pool = number_at(code->pid, constant + jvm->fields[METHOD_POOL], 8);
	uint64_t class = number_at(code->pid, pool + jvm->fields[POOL_CLASS], 8);
	uint64_t index = number_at(code->pid, constant + jvm->fields[METHOD_NAME_INDEX], 2);

	if (!add_symbol(text, code, number_at(code->pid, class + jvm->fields[CLASS_NAME], 8)))
		return false;
	text_add_char(text, '.');
	return add_symbol(text, code,
			  number_at(code->pid, pool + jvm->pool_header_bytes + index * 8, 8));
}

/* "void shop.Log.flush(int)" becomes "shop.Log.flush", as it is called while it is interpreted. */
static void add_compiled_name(struct text *text, struct slice name)
{
	const char *parameters = slice_ends(name, ")") ? slice_find(name, "(") : NULL;

	if (parameters && parameters > name.at && parameters[-1] != ' ') {
		struct slice declaration = slice_between(name.at, parameters);
		name = slice_take_last_word(&declaration);
	}
	text_add(text, name.at, name.length);
}

const struct runtime java_runtime = {
	"Java",
	is_jvm,
	NULL,
	NULL,
	meet,
	find_jit_rule,
	add_method_name,
	add_compiled_name,
	java_ask_for_map,
	"add --jit-map, or start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
};
