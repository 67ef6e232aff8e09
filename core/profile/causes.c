#include "core/profile/causes.h"

enum {
	MOST_UNINDEXED = 16,
};

const char *const cause_kind_names[CAUSE_COUNT] = {
	"file",	   "lock",	     "peer",	 "device",	   "rival",
	"owner",   "waker",	     "deadlock", "holder",	   "source",
	"process", "holder-process", "client",	 "awaited-client", "creator",
};

void causes_free(struct causes *causes)
{
	list_for_each(cause, causes)
		free(cause->name);
	free(causes->at);
	hashmap_free(&causes->by_identity);
	*causes = (struct causes){};
}

static int compare_identity(const struct cause *a, const struct cause *b)
{
	return COMPARE(a->kind, b->kind) ?: strcmp(a->name, b->name) ?: COMPARE(a->stack, b->stack);
}

static uint64_t hash_identity(const struct cause *cause)
{
	return hash_mix(
		hash_mix(hash_fnv(FNV_START, cause->name, strlen(cause->name)), cause->kind),
		cause->stack);
}

static struct cause *find_cause(struct causes *causes, const struct cause *wanted)
{
	if (causes->count <= MOST_UNINDEXED) {
		list_for_each(cause, causes)
			if (!compare_identity(cause, wanted))
				return cause;
		return NULL;
	}
	for (size_t i = causes->by_identity.count; i < causes->count; i++)
		hashmap_set(&causes->by_identity, hash_identity(&causes->at[i]), i + 1);

	uint32_t number = hashmap_get(&causes->by_identity, hash_identity(wanted));

	return number ? &causes->at[number - 1] : NULL;
}

void causes_add_copy(struct causes *causes, const struct cause *cause)
{
	struct cause *known = find_cause(causes, cause);

	if (known)
		known->amount = add_saturated(known->amount, cause->amount);
	else
		list_add(causes, (struct cause){ cause->kind, copy_string(cause->name),
						 cause->amount, cause->stack });
}

/* Ties go by name, so that the order of the input changes nothing. */
static bool is_heavier(const struct cause *a, const struct cause *b)
{
	return (COMPARE(a->amount, b->amount) ?: compare_identity(b, a)) > 0;
}

void causes_add(struct causes *causes, enum cause_kind kind, const char *name, uint64_t amount)
{
	causes_add_copy(causes, &(struct cause){ kind, (char *)name, amount });
}

void causes_merge(struct causes *into, const struct causes *from)
{
	list_for_each(cause, from)
		causes_add_copy(into, cause);
}

size_t causes_heaviest(const struct causes *causes, enum cause_kind kind,
		       const struct cause **heaviest_ret, size_t limit)
{
	size_t count = 0;

	list_for_each(cause, causes) {
		size_t place = count;

		if (cause->kind != kind)
			continue;
		for (; place && is_heavier(cause, heaviest_ret[place - 1]); place--)
			if (place < limit)
				heaviest_ret[place] = heaviest_ret[place - 1];
		if (place < limit)
			heaviest_ret[place] = cause;
		count = MIN(count + 1, limit);
	}
	return count;
}
