#include "core/util/base.h"

#include <malloc.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	HUGE_PAGE_BYTES = 2 << 20,
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
	/* Formatted aside, so that a new message can quote the old one. */
	struct error fresh = { .kind = kind };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, arguments);
	va_end(arguments);
	*error = fresh;
}

void note(const struct listener *listener, enum note_level level, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	if (!listener || level > listener->most_detailed)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	listener->hear(listener, level, text);
}

void *must_have(void *allocation)
{
	if (!allocation)
		out_of_memory();
	return allocation;
}

/* Large profiles are walked at random, and with small pages each step misses the TLB. */
static void *with_huge_pages(void *memory, size_t bytes)
{
	size_t into_page = (uintptr_t)memory % PAGE_BYTES;

	if (bytes >= HUGE_PAGE_BYTES)
		madvise((char *)memory - into_page, malloc_usable_size(memory) + into_page,
			MADV_HUGEPAGE);
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return with_huge_pages(must_have(calloc(count ? count : 1, size)), count * size);
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return with_huge_pages(must_have(reallocarray(memory, count ? count : 1, size)),
			       count * size);
}

char *copy_string(const char *string)
{
	return must_have(strdup(string));
}

char *format_string(const char *format, ...)
{
	char *string;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&string, format, arguments);
	va_end(arguments);
	return must_have(length < 0 ? NULL : string);
}

void *list_grow(void *items, size_t *capacity, size_t item_size)
{
	*capacity = *capacity ? *capacity * 2 : 4;
	return reallocate(items, *capacity, item_size);
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void close_indirect(const int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
}

void fclose_indirect(FILE *const *file)
{
	if (*file)
		fclose(*file);
}

bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(string + length - suffix_length, suffix);
}

static bool matches(const char *string, size_t length, const char *pattern, size_t size)
{
	bool open_start = pattern[0] == '*', open_end = size > 1 && pattern[size - 1] == '*';

	pattern += open_start;
	size -= (size_t)open_start + open_end;
	if (size > length)
		return false;
	if (open_start && open_end)
		return memmem(string, length, pattern, size);
	if (open_start)
		return !memcmp(string + length - size, pattern, size);
	return (open_end || size == length) && string[0] == pattern[0] &&
	       !memcmp(string, pattern, size);
}

bool matches_any(const char *string, size_t length, const char *patterns)
{
	while (*patterns) {
		const char *end = strchrnul(patterns, ' ');

		if (matches(string, length, patterns, end - patterns))
			return true;
		patterns = end + (*end == ' ');
	}
	return false;
}

uint64_t hash_fnv(uint64_t hash, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3;
	return hash;
}

uint64_t scale_rounded(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	if (!denominator)
		return 0;

	unsigned __int128 result =
		((unsigned __int128)value * numerator + denominator / 2) / denominator;
	return result > UINT64_MAX ? UINT64_MAX : (uint64_t)result;
}

char *copy_if_any(const char *string)
{
	return string ? copy_string(string) : NULL;
}

uint64_t hash_string(uint64_t hash, const char *string)
{
	return string ? hash_fnv(hash_mix(hash, 1), string, strlen(string)) : hash;
}

bool is_static_build(void)
{
	return !getauxval(AT_BASE); /* the dynamic loader's address */
}
