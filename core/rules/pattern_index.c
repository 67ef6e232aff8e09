/*
 * A large profile has more names than could each be tried against every pattern. So patterns lie in
 * buckets by their first letters before any `*`, of which at most KEY_LENGTH count, and a name is
 * tried only against the buckets of its own beginnings: "fsync" against "", "f", "fs" and so on.
 */
#include "core/rules/pattern_index.h"

enum {
	KEY_LENGTH = 5,
};

void pattern_index_free(struct pattern_index *index)
{
	names_free(&index->texts);
	free(index->patterns.at);
	hashmap_free(&index->bucket_of);
}

static uint64_t bucket_key(const char *start, size_t length)
{
	return hash_fnv(FNV_START, start, length);
}

/*
 * A bit for each two neighbouring letters. A name has all the bits of a pattern that it matches,
 * which rules out most of the patterns that begin with `*` at little cost.
 */
static uint64_t letter_pairs(struct slice text)
{
	uint64_t pairs = 0;

	for (size_t i = 1; i < text.length; i++) {
		unsigned char first = text.at[i - 1], second = text.at[i];

		if (first != '*' && second != '*')
			pairs |= 1ULL << (first * 31 + second) % 64;
	}
	return pairs;
}

void pattern_index_add(struct pattern_index *index, struct slice pattern, uint32_t value)
{
	const char *star = slice_find(pattern, "*") ?: slice_end(pattern);
	uint64_t key = bucket_key(pattern.at, MIN((size_t)(star - pattern.at), KEY_LENGTH));

	list_add(&index->patterns,
		 (struct indexed_pattern){ names_add(&index->texts, pattern), value,
					   hashmap_get(&index->bucket_of, key),
					   letter_pairs(pattern) });
	hashmap_set(&index->bucket_of, key, index->patterns.count);
}

void pattern_index_find(const struct pattern_index *index, struct slice name,
			struct pattern_values *values)
{
	uint64_t pairs = letter_pairs(name);

	for (size_t length = 0; name.length && length <= MIN(name.length, KEY_LENGTH); length++) {
		uint32_t number = hashmap_get(&index->bucket_of, bucket_key(name.at, length));

		while (number) {
			const struct indexed_pattern *pattern = &index->patterns.at[number - 1];
			bool may_match = !(pattern->pairs & ~pairs);

			if (may_match &&
			    wildcard_matches(names_slice(&index->texts, pattern->text), name))
				list_add(values, pattern->value);
			number = pattern->next;
		}
	}
}

/* Not fnmatch(), because frame names are full of brackets and backslashes. */
bool wildcard_matches(struct slice pattern, struct slice name)
{
	for (bool anchored = true;; anchored = false) {
		const char *star = slice_find(pattern, "*");
		size_t length = star ? (size_t)(star - pattern.at) : pattern.length;

		if (length > name.length)
			return false;
		if (!star)
			return (!anchored || length == name.length) &&
			       !memcmp(slice_end(name) - length, pattern.at, length);

		const char *found =
			memmem(name.at, anchored ? length : name.length, pattern.at, length);
		if (!found)
			return false;
		name = slice_between(found + length, slice_end(name));
		pattern = slice_between(star + 1, slice_end(pattern));
	}
}
