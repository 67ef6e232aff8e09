/*
 * After the header comes an index of (start address, record offset) pairs, sorted by address. A
 * function's record points to its name and to several value tables, which map its addresses to a
 * frame size, a file, a line or an inlined call. A value table is a run of pairs of
 * variable-length numbers: a change of the value, which starts at -1, and how many instructions'
 * worth of bytes the new value holds for. So (+1, 4) (+24, 60) means 0 for the first 4 bytes of
 * an x86 function, and 24 for the next 60.
 */
#include "collect/runtimes/go/table.h"

enum {
	MAGIC_1_18 = 0xfffffff0,
	MAGIC_1_20 = 0xfffffff1,
	MODULE_TEXT = 176,
	MAX_NAME_LENGTH = 4096,
};

/* Offsets into a function's record. */
enum {
	RECORD_NAME = 4,
	RECORD_FRAME_SIZES = 16,
	RECORD_FILES = 20,
	RECORD_LINES = 24,
	RECORD_VALUE_TABLE_COUNT = 28,
	RECORD_UNIT = 32,
	/* Four bytes: the role, the flags, a gap and the count of data offsets. The offsets of more
	 * value tables follow, and then those of the data. */
	RECORD_TAIL_1_18 = 36,
	RECORD_TAIL_1_20 = 40,
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	VALUE_TABLE_INLINED_CALLS = 2,
	DATA_INLINED_CALLS = 3,
};

bool go_table_open(const void *bytes, size_t size, struct go_table *table_ret)
{
	struct go_table_header *header = &table_ret->header;

	if (size < sizeof(*header))
		return false;
	*table_ret = (struct go_table){ bytes, size };
	memcpy(header, bytes, sizeof(*header));
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       header->pointer_size == 8 && header->instruction_step && header->functions < size &&
	       header->function_count < (size - header->functions) / 8;
}

static Elf_Scn *table_section(struct module *module)
{
	return elf_section_named(module->elf, ".gopclntab")
		       ?: elf_section_named(module->elf, ".data.rel.ro.gopclntab");
}

bool module_is_go(struct module *module)
{
	return table_section(module) || elf_section_named(module->elf, ".go.buildinfo");
}

static struct slice section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? (struct slice){ data->d_buf, data->d_size }
				   : (struct slice){ "", 0 };
}

/* A C linker merges the table of a position-independent program into this section. */
static bool open_merged_table(struct module *module, struct go_table *table_ret)
{
	struct slice data = section_bytes(elf_section_named(module->elf, ".data.rel.ro"));

	for (size_t at = 0; at < data.length; at += 8)
		if (go_table_open(data.at + at, data.length - at, table_ret))
			return true;
	return false;
}

bool go_table_of_module(struct module *module, struct go_table *table_ret)
{
	struct slice data = section_bytes(table_section(module));

	if (data.length ? !go_table_open(data.at, data.length, table_ret)
			: !open_merged_table(module, table_ret))
		return false;

	/* From 1.26 on, only this says where the code begins. With cgo that is not at .text. */
	data = section_bytes(elf_section_named(module->elf, ".go.module"));
	if (!table_ret->header.text_start && data.length >= MODULE_TEXT + sizeof(uint64_t))
		memcpy(&table_ret->header.text_start, data.at + MODULE_TEXT, sizeof(uint64_t));
	return true;
}

bool go_table_is_before_1_20(const struct go_table *table)
{
	return table->header.magic == MAGIC_1_18;
}

static uint32_t number_at(const struct go_table *table, uint64_t offset)
{
	uint32_t number = 0;

	if (offset < table->size)
		memcpy(&number, table->bytes + offset, MIN(sizeof(number), table->size - offset));
	return number;
}

static const char *string_at(const struct go_table *table, uint64_t part, uint32_t offset)
{
	uint64_t at = part + offset;
	bool begins = at < table->size && (!offset || !(uint8_t)number_at(table, at - 1));

	return begins && memchr(table->bytes + at, '\0', MIN(table->size - at, MAX_NAME_LENGTH))
		       ? (const char *)table->bytes + at
		       : "";
}

const char *go_name_at(const struct go_table *table, uint32_t offset)
{
	return string_at(table, table->header.names, offset);
}

static uint64_t function_start(const struct go_table *table, uint64_t index)
{
	return table->header.text_start + number_at(table, table->header.functions + index * 8);
}

static uint32_t field(const struct go_function *function, uint64_t offset)
{
	return number_at(function->table, function->record + offset);
}

static uint64_t tail_offset(const struct go_table *table)
{
	return go_table_is_before_1_20(table) ? RECORD_TAIL_1_18 : RECORD_TAIL_1_20;
}

struct go_function go_function_at_index(const struct go_table *table, uint64_t index)
{
	uint64_t functions = table->header.functions;
	struct go_function function = { table,
					functions + number_at(table, functions + index * 8 + 4),
					function_start(table, index),
					function_start(table, index + 1) };
	uint32_t tail = field(&function, tail_offset(table));

	function.name = go_name_at(table, field(&function, RECORD_NAME));
	function.role = tail;
	function.is_root = tail >> 8 & FLAG_TOP_FRAME;
	function.writes_sp = tail >> 8 & FLAG_WRITES_SP;
	return function;
}

bool go_function_at_address(const struct go_table *table, uint64_t address,
			    struct go_function *function_ret)
{
	uint64_t low = 0, high = table->header.function_count;

	if (address < function_start(table, low) || address >= function_start(table, high))
		return false;
	while (low + 1 < high) {
		uint64_t middle = (low + high) / 2;

		*(function_start(table, middle) <= address ? &low : &high) = middle;
	}
	*function_ret = go_function_at_index(table, low);
	return true;
}

static uint32_t take_number(const struct go_table *table, uint64_t *offset)
{
	uint32_t number = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = number_at(table, (*offset)++) & 0xff;
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

/* Negative if the function has no such value table, or it ends before the address. */
static int32_t value_at(const struct go_function *function, uint64_t field_offset, uint64_t address)
{
	const struct go_table *table = function->table;
	uint64_t offset = table->header.values + field(function, field_offset);
	uint64_t end = function->start;
	uint32_t value = UINT32_MAX;

	while (offset > table->header.values && offset < table->size) {
		uint32_t change = take_number(table, &offset);

		if (!change && end > function->start)
			break;
		value += -(change & 1) ^ change >> 1;

		uint64_t length = take_number(table, &offset);

		if (!length)
			break;
		end += length * table->header.instruction_step;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_frame_size(const struct go_function *function, uint64_t address)
{
	return value_at(function, RECORD_FRAME_SIZES, address);
}

const char *go_source_line(const struct go_function *function, uint64_t address, uint32_t *line_ret)
{
	const struct go_table *table = function->table;
	int32_t file = value_at(function, RECORD_FILES, address);
	int32_t line = value_at(function, RECORD_LINES, address);
	/* Each compilation unit numbers its own files. */
	uint64_t entry = table->header.units + ((uint64_t)field(function, RECORD_UNIT) + file) * 4;
	const char *path = string_at(table, table->header.files, number_at(table, entry));

	*line_ret = MAX(line, 0);
	return file >= 0 && *path ? path : NULL;
}

bool go_inlined_calls_offset(const struct go_function *function, uint32_t *offset_ret)
{
	uint64_t tail = tail_offset(function->table);
	uint64_t value_tables = field(function, RECORD_VALUE_TABLE_COUNT);

	*offset_ret = field(function, tail + 4 + (value_tables + DATA_INLINED_CALLS) * 4);
	return field(function, tail) >> 24 > DATA_INLINED_CALLS && *offset_ret != UINT32_MAX;
}

int32_t go_inlined_call_index(const struct go_function *function, uint64_t address)
{
	if (field(function, RECORD_VALUE_TABLE_COUNT) <= VALUE_TABLE_INLINED_CALLS)
		return -1;
	return value_at(function,
			tail_offset(function->table) + 4 + VALUE_TABLE_INLINED_CALLS * 4UL,
			address);
}
