#include "collect/tasks/sums.h"

enum {
	/* A server may start a task for every request, for hours. */
	MAX_NUMBERS = 1 << 18,
	MAX_HOLDERS = 64,
};

void task_sums_init(struct task_sums *sums)
{
	*sums = (struct task_sums){};
	task_stacks_init(&sums->stacks);
}

void task_sums_empty(struct task_sums *sums)
{
	list_for_each(site, &sums->sites) {
		for (enum lasting lasting = 0; lasting < LASTING_COUNT; lasting++)
			free(site->by_lasting[lasting].numbers.at);
		free(site->holders.at);
	}
	free(sums->sites.at);
	hashmap_free(&sums->site_of);
	hashmap_free(&sums->known_numbers);
	*sums = (struct task_sums){ sums->stacks };
}

void task_sums_free(struct task_sums *sums)
{
	task_sums_empty(sums);
	task_stacks_free(&sums->stacks);
}

uint32_t task_sums_site(struct task_sums *sums, const struct task_site *site)
{
	uint64_t hash = hash_mix(FNV_START, key_pair(site->program, site->stack));

	hash = hash_mix(hash, key_pair(site->creator, site->peer));
	hash = hash_mix(hash, key_pair(site->evidence, site->pid));

	uint32_t number = hashmap_get(&sums->site_of, hash);

	if (number)
		return number;
	list_add(&sums->sites, (struct site_sums){ *site });
	hashmap_set(&sums->site_of, hash, sums->sites.count);
	return sums->sites.count;
}

void task_sums_add(struct task_sums *sums, uint32_t site, enum lasting lasting, uint32_t number,
		   uint64_t ns)
{
	if (!site || !ns)
		return;

	struct task_sum *sum = &sums->sites.at[site - 1].by_lasting[lasting];
	uint64_t key = key_pair(site * LASTING_COUNT + lasting, number);

	sum->ns = add_saturated(sum->ns, ns);
	if (sum->numbers.count &&
	    (sums->known_numbers.count >= MAX_NUMBERS || hashmap_get(&sums->known_numbers, key)))
		return;
	hashmap_set(&sums->known_numbers, key, 1);
	list_add(&sum->numbers, number);
}

void task_sums_add_holder(struct task_sums *sums, uint32_t site, struct task_holder holder,
			  uint64_t ns)
{
	if (!site || !holder.frame)
		return;

	struct site_sums *waiters = &sums->sites.at[site - 1];

	list_for_each(known, &waiters->holders) {
		if (known->holder.frame == holder.frame && known->holder.site == holder.site &&
		    known->holder.is_running == holder.is_running) {
			known->ns += ns;
			return;
		}
	}
	if (waiters->holders.count < MAX_HOLDERS)
		list_add(&waiters->holders, (struct holder_sum){ holder, ns });
}
