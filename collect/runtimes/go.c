/* Go, from 1.18 on. Even a stripped program has a table of its functions and frame sizes. */
#include "bpf/shared/arch.h"
#include "collect/runtimes/runtime.h"

enum {
	MAGIC_1_18 = 0xfffffff0,
	MAGIC_1_20 = 0xfffffff1,
	MODULE_TEXT = 176,
};

/* Offsets into a function's entry. */
enum {
	FUNCTION_NAME = 4,
	FUNCTION_FRAME_SIZES = 16,
	FUNCTION_FLAGS_1_18 = 37,
	FUNCTION_FLAGS_1_20 = 41,
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

struct header {
	uint32_t magic;
	uint8_t padding[2], instruction_step, pointer_size;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, values, functions;
};

struct functions {
	const uint8_t *bytes;
	size_t size;
	struct header header;
};

/* The goroutine's stack is left behind for good, or is not the thread's to continue. */
static const char leaving_functions[] =
	"runtime.mcall runtime.morestack runtime.clone runtime.rt0_go";

static Elf_Scn *table_section(struct module *module)
{
	return elf_section_named(module->elf, ".gopclntab")
		       ?: elf_section_named(module->elf, ".data.rel.ro.gopclntab");
}

static bool is_go(struct module *module)
{
	return table_section(module) || elf_section_named(module->elf, ".go.buildinfo");
}

/* From 1.26 on, only this says where the code begins. With cgo that is not the start of .text. */
static uint64_t text_start_of_module(struct module *module)
{
	Elf_Scn *section = elf_section_named(module->elf, ".go.module");
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	uint64_t start = 0;

	if (data && data->d_buf && data->d_size >= MODULE_TEXT + sizeof(start))
		memcpy(&start, (const char *)data->d_buf + MODULE_TEXT, sizeof(start));
	return start;
}

static bool open_table(struct module *module, struct functions *table_ret)
{
	Elf_Scn *section = table_section(module);
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	struct header *header = &table_ret->header;

	if (!data || !data->d_buf || data->d_size < sizeof(*header))
		return false;
	*table_ret = (struct functions){ data->d_buf, data->d_size };
	memcpy(header, data->d_buf, sizeof(*header));
	header->text_start = header->text_start ?: text_start_of_module(module);
	return header->text_start && (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       header->functions < data->d_size &&
	       header->function_count < (data->d_size - header->functions) / 8;
}

/* What lies outside the table reads as zero. */
static uint32_t number_at(const struct functions *table, uint64_t offset)
{
	uint32_t number = 0;
	if (offset < table->size)
		memcpy(&number, table->bytes + offset, MIN(sizeof(number), table->size - offset));
	return number;
}

static uint64_t function_start(const struct functions *table, uint64_t index)
{
	return table->header.text_start + number_at(table, table->header.functions + index * 8);
}

static uint32_t function_field(const struct functions *table, uint64_t index, unsigned field)
{
	return number_at(table, table->header.functions +
					number_at(table, table->header.functions + index * 8 + 4) +
					field);
}

static const char *function_name(const struct functions *table, uint64_t index)
{
	uint64_t offset = table->header.names + function_field(table, index, FUNCTION_NAME);
	return offset < table->size &&
			       memchr(table->bytes + offset, '\0', MIN(table->size - offset, 4096))
		       ? (const char *)table->bytes + offset
		       : "";
}

static void list_functions(struct module *module, function_fn *take, void *context)
{
	struct functions table;

	if (!open_table(module, &table))
		return;
	for (uint64_t i = 0; i < table.header.function_count; i++)
		take(context, function_name(&table, i), function_start(&table, i),
		     function_start(&table, i + 1) - function_start(&table, i));
}

static uint32_t take_number(const struct functions *table, uint64_t *offset)
{
	uint32_t number = 0, byte = 0x80;
	for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = number_at(table, (*offset)++) & 0xff;
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

/* The table has pairs of steps, in the size and in the address. Negative if it ends too soon. */
static int32_t frame_size(const struct functions *table, uint64_t index, uint64_t address)
{
	uint64_t offset = table->header.values + function_field(table, index, FUNCTION_FRAME_SIZES);
	uint64_t start = function_start(table, index), end = start;
	uint32_t size = UINT32_MAX;

	while (offset < table->size) {
		uint32_t step = take_number(table, &offset);
		if (!step && end > start)
			break;
		size += -(step & 1) ^ step >> 1;
		end += (uint64_t)take_number(table, &offset) * table->header.instruction_step;
		if (address < end)
			return (int32_t)size;
	}
	return -1;
}

/* A function that calls nothing keeps no frame pointer, so that would skip its caller. */
static struct rule go_frame_rule(int32_t size)
{
	if (HAS_LINK_REGISTER)
		return (struct rule){ .kind = RULE_FROM_SP,
				      .cfa_offset = size,
				      .return_offset = -size };
	return (struct rule){ .kind = RULE_FROM_SP,
			      .cfa_offset = size - FRAME_RETURN_OFFSET,
			      .return_offset = FRAME_RETURN_OFFSET,
			      .fp_offset = size ? FRAME_FP_OFFSET : 0 };
}

static void find_rule(struct module *module, uint64_t address, struct rule *rule)
{
	struct functions table;

	if (!open_table(module, &table) || address < function_start(&table, 0) ||
	    address >= function_start(&table, table.header.function_count))
		return;
	uint64_t low = 0;
	for (uint64_t high = table.header.function_count; low + 1 < high;) {
		uint64_t middle = (low + high) / 2;
		*(function_start(&table, middle) <= address ? &low : &high) = middle;
	}

	uint8_t flags = function_field(&table, low,
				       table.header.magic == MAGIC_1_18 ? FUNCTION_FLAGS_1_18
									: FUNCTION_FLAGS_1_20);
	int32_t size = frame_size(&table, low, address);
	if (flags & FLAG_TOP_FRAME ||
	    slice_matches(slice_of(function_name(&table, low)), leaving_functions))
		*rule = (struct rule){ .kind = RULE_ROOT };
	else if (flags & FLAG_WRITES_SP)
		rule->kind = HAS_LINK_REGISTER ? RULE_COMPLEX
					       : RULE_SWITCH; /* there, no frame pointer leads to
								 the stack pointer */
	else if (size >= 0 && size < INT32_MAX / 2)
		*rule = go_frame_rule(size);
}

const struct runtime go_runtime = { "Go", is_go, find_rule, list_functions };
