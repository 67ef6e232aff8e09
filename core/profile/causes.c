#include "core/profile/causes.h"

const char *const cause_kind_names[CAUSE_COUNT] = {
	"file", "lock", "peer", "device", "rival", "owner", "waker", "deadlock", "holder", "source"
};

void causes_free(struct causes *causes)
{
	list_for_each(cause, causes)
		free(cause->name);
	free(causes->at);
	*causes = (struct causes){};
}

void causes_add_copy(struct causes *causes, const struct cause *cause)
{
	size_t low = 0, high = causes->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct cause *known = &causes->at[middle];
		int order = COMPARE(known->kind, cause->kind) ?: strcmp(known->name, cause->name) ?: COMPARE(known->stack, cause->stack);

		if (!order) {
			known->amount = add_saturated(known->amount, cause->amount);
			return;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	list_insert(causes, low,
		    (struct cause){ cause->kind, copy_string(cause->name), cause->amount,
				    cause->stack });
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
		for (; place && heaviest_ret[place - 1]->amount < cause->amount; place--)
			if (place < limit)
				heaviest_ret[place] = heaviest_ret[place - 1];
		if (place < limit)
			heaviest_ret[place] = cause;
		count = MIN(count + 1, limit);
	}
	return count;
}
