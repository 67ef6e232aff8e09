/* Memory, growable lists, scope guards and the error convention. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM_VERSION "0.2.0"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* These evaluate each argument once, since it may read a clock or another program's memory. */
#define MIN(a, b) WITH_VALUES(LESSER, a, b, __COUNTER__)
#define MAX(a, b) WITH_VALUES(GREATER, a, b, __COUNTER__)
#define COMPARE(a, b) WITH_VALUES(ORDER, a, b, __COUNTER__)

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define NUMBERED(name, number) name##number
#define WITH_VALUES(operation, a, b, number)                                        \
	({                                                                          \
		__typeof__(1 ? (a) : (b)) NUMBERED(first, number) = (a);            \
		__typeof__(NUMBERED(first, number)) NUMBERED(second, number) = (b); \
		operation(NUMBERED(first, number), NUMBERED(second, number));       \
	})

enum error_kind {
	ERROR_FAILED = 1,
	ERROR_USAGE = 2,
	ERROR_NOT_PERMITTED = 77,
};

/* A call that can fail takes one of these last, and returns false or NULL once it is filled. */
struct error {
	enum error_kind kind;
	char text[1024]; /* one line: the cause, then the fix */
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...) PRINTF(3);
#define fail_as(error, kind, ...) (error_set(error, kind, __VA_ARGS__), false)
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)

enum note_level {
	NOTE_WARNING,
	NOTE_INFO,
	NOTE_DEBUG,
};

/* Where modules send what is worth saying but is no failure. A NULL listener hears nothing. */
struct listener {
	void (*hear)(const struct listener *listener, enum note_level level, const char *text);
	enum note_level most_detailed;
};

void note(const struct listener *listener, enum note_level level, const char *format, ...)
	PRINTF(3);

/* Each program defines this. The allocators call it, so they never return NULL. */
_Noreturn void out_of_memory(void);

/* For messages: the static build loads no library, and so lacks what those would add. */
bool is_static_build(void);

#define NEVER_NULL __attribute__((returns_nonnull))
void *must_have(void *allocation) NEVER_NULL;
void *allocate(size_t count, size_t size) NEVER_NULL; /* zeroed */
void *reallocate(void *memory, size_t count, size_t size) NEVER_NULL;
char *copy_string(const char *string) NEVER_NULL;
char *copy_if_any(const char *string); /* NULL stays NULL */
char *format_string(const char *format, ...) PRINTF(1) NEVER_NULL;

/* A zeroed list is empty. Adding an item may move the others. */
#define LIST(type)                      \
	struct {                        \
		type *at;               \
		size_t count, capacity; \
	}

void *list_grow(void *items, size_t *capacity, size_t item_size) NEVER_NULL;

#define list_reserve(list, more)                          \
	while ((list)->capacity - (list)->count < (more)) \
	(list)->at = list_grow((list)->at, &(list)->capacity, sizeof(*(list)->at))
#define list_add(list, ...)                                \
	do {                                               \
		list_reserve(list, 1);                     \
		(list)->at[(list)->count] = (__VA_ARGS__); \
		(list)->count++;                           \
	} while (0)
#define list_insert(list, place, ...)                                       \
	do {                                                                \
		list_reserve(list, 1);                                      \
		memmove((list)->at + (place) + 1, (list)->at + (place),     \
			((list)->count++ - (place)) * sizeof(*(list)->at)); \
		(list)->at[place] = (__VA_ARGS__);                          \
	} while (0)
#define list_last(list) (&(list)->at[(list)->count - 1])
#define list_for_each(item, list)                        \
	for (__typeof__(*(list)->at) *item = (list)->at; \
	     item && item < (list)->at + (list)->count; item++)
#define list_sort(list, compare) sort_items((list)->at, (list)->count, sizeof(*(list)->at), compare)

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
int compare_strings(const void *a, const void *b); /* for lists of char * */

#define CLEANUP(function) __attribute__((cleanup(function)))
/* For a pointer to the heap, or a LIST, whose first member is one. */
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_indirect)
#define AUTO_FCLOSE CLEANUP(fclose_indirect)

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

void close_indirect(const int *descriptor);
void fclose_indirect(FILE *const *file);

static inline bool starts_with(const char *string, const char *prefix)
{
	return !strncmp(string, prefix, strlen(prefix));
}

bool ends_with(const char *string, const char *suffix);

/* What follows the last slash. Only glibc has a basename() that leaves its argument alone. */
static inline const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Matches against alternatives split by spaces. A `*` may begin or end each of them. */
bool matches_any(const char *string, size_t length, const char *patterns);

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* 64-bit FNV-1a. Stack keys in files depend on it. */
#define FNV_START 0xcbf29ce484222325
uint64_t hash_fnv(uint64_t hash, const char *bytes, size_t length);
uint64_t hash_string(uint64_t hash, const char *string); /* NULL differs from "" */

/* value * numerator / denominator, rounded, with no overflow on the way. */
uint64_t scale_rounded(uint64_t value, uint64_t numerator, uint64_t denominator);

static inline uint64_t add_saturated(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}
