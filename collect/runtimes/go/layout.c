/*
 * A stripped program has no symbols for its variables, and offsets change between versions. So
 * everything is found by its shape, in what the runtime keeps for its own use:
 *
 *   1. The module's record is the place in the data that describes the function table. It gives
 *      the bounds of the code, the variables and the type descriptors.
 *   2. Type descriptors name the fields of each struct, for reflection. The one with a field
 *      called "atomicstatus" is `g`, and its other fields give the offsets that we need.
 *   3. `allgs` is the slice among the variables whose first element is goroutine 1.
 *   4. The wait reasons are the array of strings whose second is "GC assist marking".
 */
#include "collect/runtimes/go/layout.h"

/* Words of the module's record. Go 1.20 added two before the types. */
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_FUNCTION_INDEX = 16,
	MODULE_TEXT = 22,
	MODULE_DATA = 26,
	MODULE_BSS = 28,
	MODULE_TYPES_1_18 = 35,
	MODULE_TYPES_1_20 = 37,
};

enum {
	MAX_REGION_SIZE = 256 << 20,
	STRUCT_TYPE_FIELDS = 56, /* the slice of fields in a struct's descriptor */
	FIELD_SIZE = 24,	 /* the addresses of its name and its type, and its offset */
	MAX_FIELDS = 128,
	MAX_INLINED_CALLS = 64, /* within each other */
	INLINED_CALLS_TO_CHECK = 16,
};

/* A copy of a part of the process's memory. It is empty if that could not be read. */
struct region {
	uint8_t *bytes;
	uint64_t address, size;
};

static struct region read_region(const struct remote_memory *memory, uint64_t start, uint64_t end)
{
	struct region region = { NULL, start };

	if (end > start && end - start <= MAX_REGION_SIZE) {
		region.bytes = allocate(end - start, 1);
		region.size =
			remote_read(memory, start, region.bytes, end - start) ? end - start : 0;
	}
	return region;
}

/* NULL unless all of it lies in the region. */
static const uint8_t *region_bytes(const struct region *region, uint64_t address, uint64_t size)
{
	uint64_t offset = address - region->address;

	return offset < region->size && size <= region->size - offset ? region->bytes + offset
								      : NULL;
}

/* What lies outside the region reads as zero. */
static uint64_t region_word(const struct region *region, uint64_t address)
{
	const uint8_t *bytes = region_bytes(region, address, sizeof(uint64_t));

	return bytes ? go_word(bytes, 0) : 0;
}

/* The address of the next match at or after `from`, or 0. */
static uint64_t region_find(const struct region *region, uint64_t from, const void *bytes,
			    size_t size)
{
	const uint8_t *start = region_bytes(region, from, size);
	const uint8_t *match =
		start ? memmem(start, region->bytes + region->size - start, bytes, size) : NULL;

	return match ? region->address + (match - region->bytes) : 0;
}

static uint64_t first_word(const struct region *region)
{
	return (region->address + 7) & ~7UL;
}

struct remote_range go_module_section(struct module *module, uint64_t bias)
{
	Elf_Scn *section = elf_section_named(module->elf, ".go.module")
				   ?: elf_section_named(module->elf, ".noptrdata");
	GElf_Shdr header;

	return gelf_getshdr(section, &header)
		       ? (struct remote_range){ header.sh_addr + bias, header.sh_size }
		       : (struct remote_range){};
}

static bool find_module_record(struct go_layout *layout, struct remote_range range)
{
	AUTO_FREE struct region data =
		read_region(layout->memory, range.address, range.address + range.size);
	const struct go_table_header *header = &layout->table.header;

	for (uint64_t at = first_word(&data); region_bytes(&data, at, 8); at += 8) {
		uint64_t table = region_word(&data, at + MODULE_TABLE * 8UL);

		if (region_word(&data, at + MODULE_NAMES * 8UL) == table + header->names &&
		    region_word(&data, at + MODULE_FUNCTION_INDEX * 8UL) ==
			    table + header->functions)
			return remote_read(layout->memory, at, layout->module,
					   sizeof(layout->module));
	}
	return false;
}

/* A name is a byte of flags, its length and its text. */
static bool field_is_named(const struct region *types, uint64_t field, const char *name)
{
	size_t length = strlen(name);
	const uint8_t *bytes = region_bytes(types, region_word(types, field), 2 + length);

	return bytes && bytes[1] == length && !memcmp(bytes + 2, name, length);
}

static uint64_t field_offset(const struct region *types, uint64_t field)
{
	return region_word(types, field + 16);
}

/* Searches a struct's fields from the first. Their offsets never fall. Returns 0 for none. */
static uint64_t find_field(const struct region *types, uint64_t first, const char *name)
{
	for (uint64_t field = first; field - first < (uint64_t)MAX_FIELDS * FIELD_SIZE;
	     field += FIELD_SIZE) {
		if (field_is_named(types, field, name))
			return field;
		if (field_offset(types, field + FIELD_SIZE) < field_offset(types, field))
			break;
	}
	return 0;
}

/* The first field of the struct that begins with `first_name` and also has `rare_name`, or 0. */
static uint64_t find_struct(const struct region *types, const char *first_name,
			    const char *rare_name)
{
	AUTO_FREE char *encoded = format_string("%c%s", (int)strlen(rare_name), rare_name);
	uint64_t match = region_find(types, types->address, encoded, strlen(encoded));
	uint64_t name = match - 1; /* the linker keeps one copy of each name */

	for (uint64_t use = types->address; match && (use = region_find(types, use, &name, 8));
	     use++)
		for (uint64_t i = 1; i < MAX_FIELDS; i++) {
			uint64_t field = use - i * FIELD_SIZE;

			if (field_is_named(types, field, first_name))
				return field;
			if (!field_offset(types, field))
				break;
		}
	return 0;
}

struct field_reader {
	const struct region *types;
	unsigned shift; /* Go 1.18 doubles offsets, to keep a flag in the lowest bit */
	uint32_t size;	/* covers two words at each offset so far */
	bool failed;
};

static uint32_t take_offset(struct field_reader *reader, uint64_t first, uint32_t base,
			    const char *name)
{
	uint64_t field = find_field(reader->types, first, name);
	uint64_t offset = base + (field_offset(reader->types, field) >> reader->shift);

	if (!field || offset > MAX_GO_RECORD_SIZE - 16) {
		reader->failed = true;
		return 0;
	}
	reader->size = MAX(reader->size, offset + 16);
	return offset;
}

static bool find_offsets(struct go_layout *layout, uint64_t start, uint64_t end)
{
	static const char *const g_names[] = {
		"stack", "m",  "atomicstatus", "goid", "waitreason", "trackingSeq",
		"gopc",	 "sp", "pc",	       "g",    "lr",
	};
	static const char *const socket_names[] = { "family", "isConnected", "raddr" };
	AUTO_FREE struct region types = read_region(layout->memory, start, end);
	uint64_t g = find_struct(&types, "stack", "atomicstatus");
	uint64_t saved_type = region_word(&types, find_field(&types, g, "sched") + 8);
	uint64_t saved = region_word(&types, saved_type + STRUCT_TYPE_FIELDS);
	/* The first field has two words. */
	unsigned shift = field_offset(&types, g + FIELD_SIZE) == 32;
	struct field_reader reader = { &types, shift };
	uint32_t saved_offset = take_offset(&reader, g, 0, "sched");

	for (enum g_field i = 0; i < G_FIELD_COUNT; i++)
		layout->g[i] = i < G_SP ? take_offset(&reader, g, 0, g_names[i])
					: take_offset(&reader, saved, saved_offset, g_names[i]);
	layout->g_size = reader.size;
	if (reader.failed)
		return false;

	uint64_t socket = find_struct(&types, "pfd", "sotype");

	reader = (struct field_reader){ &types, shift };
	for (enum socket_field i = 0; i < SOCKET_FIELD_COUNT; i++)
		layout->socket[i] = take_offset(&reader, socket, 0, socket_names[i]);
	layout->socket_size = reader.failed ? 0 : reader.size;
	return true;
}

static bool find_goroutines(struct go_layout *layout, uint64_t start, uint64_t end)
{
	AUTO_FREE struct region bss = read_region(layout->memory, start, end);
	uint8_t g[MAX_GO_RECORD_SIZE];

	for (uint64_t at = first_word(&bss); region_bytes(&bss, at, 8); at += 8) {
		uint64_t array = region_word(&bss, at), length = region_word(&bss, at + 8);
		uint64_t capacity = region_word(&bss, at + 16), first;

		if (array && length && length <= capacity && capacity <= UINT32_MAX &&
		    remote_read(layout->memory, array, &first, sizeof(first)) &&
		    remote_read(layout->memory, first, g, layout->g_size) &&
		    go_word(g, layout->g[G_SELF]) == first && go_word(g, layout->g[G_ID]) == 1) {
			layout->goroutines = at;
			return true;
		}
	}
	return false;
}

bool go_read_wait_reason(const struct go_layout *layout, uint8_t number,
			 char text_ret[MAX_WAIT_REASON_LENGTH + 1])
{
	struct remote_range string;

	memset(text_ret, 0, MAX_WAIT_REASON_LENGTH + 1);
	return remote_read(layout->memory, layout->wait_reasons + number * sizeof(string), &string,
			   sizeof(string)) &&
	       string.size && string.size <= MAX_WAIT_REASON_LENGTH &&
	       remote_read(layout->memory, string.address, text_ret, string.size);
}

static bool find_wait_reasons(struct go_layout *layout, uint64_t start, uint64_t end)
{
	static const char second[] = "GC assist marking";
	AUTO_FREE struct region data = read_region(layout->memory, start, end);
	char text[MAX_WAIT_REASON_LENGTH + 1];

	for (uint64_t at = first_word(&data); region_bytes(&data, at, 8); at += 8) {
		layout->wait_reasons = at;
		if (!region_word(&data, at + 8) && region_word(&data, at + 24) == strlen(second) &&
		    go_read_wait_reason(layout, 1, text) && !strcmp(text, second))
			return true;
	}
	return false;
}

struct inlined_call {
	const char *name;
	uint8_t role;
	uint64_t call_address; /* an instruction that has the file and line of the call */
};

static bool read_inlined_call(const struct go_layout *layout, const struct go_function *function,
			      int32_t index, struct inlined_call *call_ret)
{
	/* In words of 32 bits. The address of the call follows the name. */
	bool is_old = go_table_is_before_1_20(&layout->table);
	size_t size = is_old ? 20 : 16, name = is_old ? 3 : 1;
	uint32_t offset, words[5];

	if (!go_inlined_calls_offset(function, &offset) ||
	    !remote_read(layout->memory, layout->function_data + offset + index * size, words,
			 size))
		return false;
	*call_ret = (struct inlined_call){ go_name_at(&layout->table, words[name]),
					   is_old ? words[0] >> 16 : words[0],
					   function->start + words[name + 1] };
	/* A call is listed after the one that it was inlined into. */
	return *call_ret->name && call_ret->call_address < function->end &&
	       go_inlined_call_index(function, call_ret->call_address) < index;
}

bool go_list_calls(const struct go_layout *layout, const struct go_function *function,
		   uint64_t address, struct go_calls *calls_ret)
{
	for (size_t depth = 0; depth < MAX_INLINED_CALLS; depth++) {
		int32_t index = go_inlined_call_index(function, address);
		struct inlined_call inlined = { function->name, function->role };

		if (index >= 0 && !read_inlined_call(layout, function, index, &inlined))
			return false;

		struct go_call call = { inlined.name, .inlined = index >= 0,
					.is_wrapper = inlined.role == layout->wrapper_role };

		call.file = go_source_line(function, address, &call.line);
		list_add(calls_ret, call);
		if (!call.inlined)
			return true;
		address = inlined.call_address;
	}
	return false;
}

static bool inlined_calls_are_readable(const struct go_layout *layout)
{
	size_t checked = 0;

	for (uint64_t i = 0;
	     i < layout->table.header.function_count && checked < INLINED_CALLS_TO_CHECK; i++) {
		struct go_function function = go_function_at_index(&layout->table, i);
		struct inlined_call call;
		uint32_t offset;

		if (!go_inlined_calls_offset(&function, &offset))
			continue;
		if (!read_inlined_call(layout, &function, 0, &call))
			return false;
		checked++;
	}
	return true;
}

static size_t types_word(const struct go_layout *layout)
{
	return go_table_is_before_1_20(&layout->table) ? MODULE_TYPES_1_18 : MODULE_TYPES_1_20;
}

/* It is one of the words after the types: the one from which the inlined calls make sense. */
static bool find_function_data(struct go_layout *layout)
{
	for (size_t i = types_word(layout); i < GO_MODULE_WORDS; i++) {
		layout->function_data = layout->module[i];
		if (inlined_calls_are_readable(layout))
			return true;
	}
	return false;
}

/* The roles are numbered anew in each version, and this one is always the last. */
static uint8_t find_wrapper_role(const struct go_table *table)
{
	uint8_t role = 0;

	for (uint64_t i = 0; i < table->header.function_count; i++) {
		struct go_function function = go_function_at_index(table, i);

		role = MAX(role, function.role);
	}
	return role;
}

const char *go_layout_find_code(struct go_layout *layout, struct remote_range module_section)
{
	if (!find_module_record(layout, module_section))
		return "the module's record";
	layout->table.header.text_start = layout->module[MODULE_TEXT];
	return find_function_data(layout) ? NULL : "the list of inlined calls";
}

const char *go_layout_find(struct go_layout *layout, struct remote_range module_section)
{
	const char *missing = go_layout_find_code(layout, module_section);
	const uint64_t *module = layout->module, *types = module + types_word(layout);

	if (missing)
		return missing;
	/* After 1.26, a length lies between the start of the types and their end. */
	if (!find_offsets(layout, types[0], MAX(types[1], types[2])))
		return "the layout of a goroutine";
	if (!find_goroutines(layout, module[MODULE_BSS], module[MODULE_BSS + 1]))
		return "the list of goroutines";
	if (!find_wait_reasons(layout, module[MODULE_DATA], module[MODULE_DATA + 1]))
		return "the list of wait reasons";
	layout->wrapper_role = find_wrapper_role(&layout->table);
	return NULL;
}
