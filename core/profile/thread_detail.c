#include "core/profile/thread_detail.h"

void thread_detail_free(struct thread_detail *thread)
{
	free(thread->recording);
	free(thread->name);
	free(thread->totals.at);
	free(thread->unknown_keys);
}

struct thread_detail thread_detail_copy(const struct thread_detail *thread)
{
	struct thread_detail copy = { .recording = copy_if_any(thread->recording),
				      .pid = thread->pid,
				      .tid = thread->tid,
				      .name = copy_if_any(thread->name),
				      .has_totals = thread->has_totals,
				      .unknown_keys = copy_if_any(thread->unknown_keys) };

	list_for_each(total, &thread->totals)
		list_add(&copy.totals, *total);
	return copy;
}

uint64_t thread_detail_hash(const struct thread_detail *thread)
{
	uint64_t hash = hash_mix(hash_mix(FNV_START, thread->pid), thread->tid), totals = 0;

	/* A sum, since their order means nothing. */
	list_for_each(total, &thread->totals)
		totals += hash_mix(hash_mix(hash_mix(1, total->state), total->count), total->ns);
	hash = hash_mix(hash_mix(hash, thread->has_totals), totals);
	hash = hash_string(hash_string(hash, thread->recording), thread->name);
	return hash_string(hash, thread->unknown_keys);
}
