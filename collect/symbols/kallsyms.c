#include "collect/symbols/kallsyms.h"

#include "core/profile/frame.h"

enum {
	MAX_GAP_BYTES =
		32, /* room for the padding before a function, which has a symbol of its own */
	/* The list has no sizes. No function is this long, so a wider gap is not code. */
	MAX_FUNCTION_BYTES = 1 << 17,
	/* The list can begin with some per-CPU variables, of which the first are at address 0. */
	LINES_TO_AN_ADDRESS = 16,
};

#define RUNNING_KERNEL "/proc/kallsyms"

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->name, b->name);
}

static struct slice symbol_name(const char *line)
{
	struct slice rest = { line, strcspn(line, "\n") };

	slice_take_word(&rest);
	slice_take_word(&rest);
	return slice_take_word(&rest);
}

void kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[1024], *type;

	while (file && fgets(line, sizeof(line), file)) {
		uint64_t start = strtoull(line, &type, 16);
		struct slice name = symbol_name(line);

		/* arm64's modules mark where code and data begin with $x and $d. */
		if (!start || !name.length || name.at[0] == '$')
			continue;
		list_add(&kallsyms->symbols, (struct kernel_symbol){ start, kallsyms->names.length,
								     strchr("tTwW", type[1]) });
		text_add(&kallsyms->names, name.at, name.length);
		text_add_char(&kallsyms->names, '\0');
	}
	list_sort(&kallsyms->symbols, compare_symbols);
}

static bool shows_addresses(void)
{
	AUTO_FCLOSE FILE *file = fopen(RUNNING_KERNEL, "re");
	char line[1024];

	for (int i = 0; file && i < LINES_TO_AN_ADDRESS && fgets(line, sizeof(line), file); i++)
		if (strtoull(line, NULL, 16))
			return true;
	return false;
}

/* A lookup would work where the kernel hides its addresses too, but that is the host's choice. */
void kallsyms_open(struct kallsyms *kallsyms)
{
	if (shows_addresses())
		kallsyms->lookup = kernel_lookup_new();
	if (!kallsyms->lookup)
		kallsyms_read(kallsyms, RUNNING_KERNEL);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	kernel_lookup_free(kallsyms->lookup);
	free(kallsyms->symbols.at);
	text_free(&kallsyms->names);
}

/* Such a name can share its address with a function. */
static bool marks_section(const char *name)
{
	return ends_with(name, "_text_start");
}

static const char *listed_name(const struct kallsyms *kallsyms, uint64_t address,
			       uint64_t *start_ret)
{
	const struct kernel_symbol *symbols = kallsyms->symbols.at;
	size_t low = 0, high = kallsyms->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || !symbols[low - 1].is_code ||
	    address - symbols[low - 1].start > MAX_FUNCTION_BYTES)
		return NULL;

	/* Of several names for one address, the kernel lists its own choice first. */
	size_t first = low - 1;

	while (first && symbols[first - 1].start == symbols[first].start)
		first--;
	while (first + 1 < low && marks_section(kallsyms->names.at + symbols[first].name))
		first++;
	*start_ret = symbols[first].start;
	return kallsyms->names.at + symbols[first].name;
}

const char *kallsyms_name(struct kallsyms *kallsyms, uint64_t address, uint64_t *start_ret)
{
	if (kallsyms->lookup) {
		uint64_t offset = 0;
		const char *name = kernel_lookup_name(kallsyms->lookup, address, &offset);

		if (name && !marks_section(name) && offset <= MAX_FUNCTION_BYTES) {
			*start_ret = address - offset;
			return name;
		}
		/* Only the list has a function's other names, and the trampolines of ftrace. */
		kernel_lookup_free(kallsyms->lookup);
		kallsyms->lookup = NULL;
		kallsyms_read(kallsyms, RUNNING_KERNEL);
	}
	return listed_name(kallsyms, address, start_ret);
}

struct address_range kallsyms_range(const struct kallsyms *kallsyms, const char *patterns)
{
	struct address_range range = {};

	for (size_t i = 0; i + 1 < kallsyms->symbols.count; i++) {
		const struct kernel_symbol *symbol = &kallsyms->symbols.at[i];

		if (!slice_matches(slice_of(kallsyms->names.at + symbol->name), patterns))
			continue;
		if (!range.start)
			range.start = symbol->start;
		else if (symbol->start > range.end + MAX_GAP_BYTES)
			break;
		range.end = symbol[1].start;
	}
	return range;
}

const char *kallsyms_find_function(const char *name, char *found_ret, size_t size)
{
	AUTO_FCLOSE FILE *file = fopen(RUNNING_KERNEL, "re");
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		struct slice symbol = symbol_name(line);

		if (slice_starts(symbol, name) && slice_is(frame_function(symbol), name) &&
		    !slice_find(symbol, ".cold")) {
			snprintf(found_ret, size, "%.*s", (int)symbol.length, symbol.at);
			return found_ret;
		}
	}
	return NULL;
}
