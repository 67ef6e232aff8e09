#include "collect/raw/aggregates.h"

#include <math.h>

void ledger_free(struct ledger *ledger)
{
	names_free(&ledger->stacks);
	table_free(&ledger->stack_of_id);
	table_free(&ledger->tally_of);
	free(ledger->spent_tickets[0].at);
	free(ledger->spent_tickets[1].at);
	free(ledger->tallies.at);
	free(ledger->measured.at);
	free(ledger->threads.at);
}

uint32_t ledger_add_stack(struct ledger *ledger, const struct stack_record *stack)
{
	const struct stack_head *head = &stack->head;
	size_t size =
		sizeof(struct raw_stack) +
		(head->kernel_count + head->user_count + head->script_count) * sizeof(uint64_t);
	AUTO_FREE struct raw_stack *raw = allocate(1, size);

	memcpy(raw->comm, head->comm, sizeof(raw->comm));
	raw->kernel_count = head->kernel_count;
	raw->user_count = head->user_count;
	raw->end = head->end;
	raw->futex_use = head->futex_use;
	raw->script_count = head->script_count;
	raw->is_python = head->is_python;
	for (size_t i = 0; i < head->script_count; i++)
		raw->frames[head->kernel_count + head->user_count + i] = head->script[i];
	for (size_t i = 0; i < head->kernel_count; i++)
		raw->frames[i] = head->kernel[i];
	for (size_t i = 0; i < head->user_count; i++)
		raw->frames[head->kernel_count + i] = stack->user[i];
	return names_add(&ledger->stacks, (struct slice){ (const char *)raw, size });
}

void ledger_bind_stack(struct ledger *ledger, uint64_t id, uint32_t number)
{
	table_set(&ledger->stack_of_id, id, number);
}

const struct raw_stack *ledger_stack(const struct ledger *ledger, uint32_t number)
{
	return (const void *)names_text(&ledger->stacks, number);
}

bool ledger_resolve(const struct ledger *ledger, struct sum_key *key)
{
	key->stack = table_get(&ledger->stack_of_id, key->stack);
	if (key->metric)
		return key->stack;
	if (key->waker)
		key->waker = key->waker == STACK_NOT_SAMPLED ? WAKER_NOT_SAMPLED : table_get(&ledger->stack_of_id, key->waker) ?: WAKER_LOST;
	if (key->owner > MAX_THREAD_ID) {
		uint32_t number = table_get(&ledger->stack_of_id, key->owner);

		key->owner = number ? OWNER_STACK | number : 0;
	}
	return key->stack;
}

void ledger_retire_tickets(struct ledger *ledger)
{
	__typeof__(*ledger->spent_tickets) older = ledger->spent_tickets[1];

	list_for_each(ticket, &older)
		table_remove(&ledger->stack_of_id, *ticket);
	older.count = 0;
	ledger->spent_tickets[1] = ledger->spent_tickets[0];
	ledger->spent_tickets[0] = older;
}

void ledger_add_sum(void *context, const struct sum_key *key, const struct sum *sum)
{
	struct ledger *ledger = context;
	struct tallies *tallies = key->metric ? &ledger->measured : &ledger->tallies;
	struct tally fresh = { .key = *key };

	if (!ledger_resolve(ledger, &fresh.key))
		return;
	/* A block request's time may follow its bytes by any length of time. */
	if (key->stack & STACK_TICKET && !key->metric)
		list_add(&ledger->spent_tickets[0], key->stack);

	uint64_t id = hash_fnv(FNV_START, (const char *)&fresh.key, sizeof(fresh.key));
	uint32_t number = table_get(&ledger->tally_of, id);

	if (!number) {
		list_add(tallies, fresh);
		number = tallies->count;
		table_set(&ledger->tally_of, id, number);
	}

	struct sum *total = &tallies->at[number - 1].sum;

	total->count += sum->count;
	total->ns += sum->ns;
	total->weight_ns += sum->weight_ns;
	total->run_queue_ns += sum->run_queue_ns;
	total->longest_ns = MAX(total->longest_ns, sum->longest_ns);
}

void ledger_add_thread(struct ledger *ledger, const struct thread_record *thread)
{
	list_add(&ledger->threads, *thread);
	if (thread->open_wait.count)
		ledger_add_sum(ledger, &thread->open_key, &thread->open_wait);
}

/* The short waits of the threads that share a root frame, in one state. */
struct pool {
	uint64_t sampled_ns, unsampled_ns;
	uint64_t count;
	double estimated_count;
};

/* What arrived for one thread in one state. */
struct account {
	uint64_t exact_ns, exact_count, drawn_ns;
	uint32_t pool;
};

struct settlement {
	const struct ledger *ledger;
	struct table thread_of_serial;
	struct account *accounts;
	LIST(struct pool) pools;
	struct ledger_entries *entries;
};

/* NULL if the thread's totals were lost. */
static struct account *account_of(const struct settlement *settlement, const struct sum_key *key,
				  const struct thread_record **thread_ret)
{
	size_t number = table_get(&settlement->thread_of_serial, key->thread);

	*thread_ret = number ? &settlement->ledger->threads.at[number - 1] : NULL;
	return number ? &settlement->accounts[(number - 1) * STATE_COUNT + key->state] : NULL;
}

static void open_accounts(struct settlement *settlement, bool per_thread)
{
	const struct ledger *ledger = settlement->ledger;
	AUTO_TABLE struct table pool_of = {};

	for (size_t i = 0; i < ledger->threads.count * STATE_COUNT; i++) {
		const struct thread_record *thread = &ledger->threads.at[i / STATE_COUNT];
		const struct state_total *total = &thread->totals[i % STATE_COUNT];
		uint64_t root = per_thread ? thread->serial
					   : hash_fnv(FNV_START, thread->comm,
						      strnlen(thread->comm, COMM_SIZE));
		uint64_t id = hash_mix(hash_mix(0, root), i % STATE_COUNT);

		table_set(&settlement->thread_of_serial, thread->serial, i / STATE_COUNT + 1);
		if (!table_get(&pool_of, id)) {
			list_add(&settlement->pools, (struct pool){});
			table_set(&pool_of, id, settlement->pools.count);
		}
		settlement->accounts[i].pool = table_get(&pool_of, id) - 1;

		struct pool *pool = &settlement->pools.at[settlement->accounts[i].pool];

		*(total->drawn_ns ? &pool->sampled_ns : &pool->unsampled_ns) += total->lottery_ns;
		pool->count += total->lottery_count;
	}
}

/* The true time behind some drawn weight, with its share of threads that had no winner. */
static uint64_t time_of_drawn(const struct settlement *settlement, const struct account *account,
			      const struct state_total *total, uint64_t weight_ns)
{
	const struct pool *pool = &settlement->pools.at[account->pool];
	uint64_t ns = scale_rounded(weight_ns, total->lottery_ns, total->drawn_ns);

	return ns + scale_rounded(ns, pool->unsampled_ns, pool->sampled_ns);
}

static void enter_tally(struct settlement *settlement, const struct tally *tally)
{
	const struct sum *sum = &tally->sum;
	struct ledger_entry entry = {
		.key = tally->key,
		.ns = sum->weight_ns,
		.count = sum->count,
		.longest_ns = sum->longest_ns,
		.mean_ns = MAX(sum->ns / sum->count, 1),
		.estimated = tally->key.flags & SUM_DRAWN,
	};
	struct account *account = account_of(settlement, &tally->key, &entry.thread);

	if (account && entry.estimated) {
		account->drawn_ns += sum->weight_ns;
		entry.ns = time_of_drawn(settlement, account,
					 &entry.thread->totals[entry.key.state], sum->weight_ns);
		settlement->pools.at[account->pool].estimated_count +=
			(double)entry.ns / (double)entry.mean_ns;
	} else if (account) {
		account->exact_ns += sum->ns;
		account->exact_count += sum->count;
	}
	entry.run_queue_ns = scale_rounded(entry.ns, sum->run_queue_ns, sum->ns);
	list_add(settlement->entries, entry);
}

/* Short waits are rarely drawn, so their estimated number is scaled to the true one as well. */
static void estimate_count(const struct settlement *settlement, const struct tally *tally,
			   struct ledger_entry *entry)
{
	const struct account *account = account_of(settlement, &tally->key, &entry->thread);
	double count = (double)entry->ns / (double)entry->mean_ns;

	if (account && count > 0) {
		const struct pool *pool = &settlement->pools.at[account->pool];

		count *= (double)pool->count / pool->estimated_count;
	}
	entry->count = MAX((uint64_t)llround(count), tally->sum.count);
}

static uint64_t shortfall(uint64_t expected, uint64_t received)
{
	return expected > received ? expected - received : 0;
}

static void enter_remainders(struct settlement *settlement, size_t index)
{
	const struct account *account = &settlement->accounts[index];
	struct ledger_entry entry = { .kind = ENTRY_LOST,
				      .thread =
					      &settlement->ledger->threads.at[index / STATE_COUNT],
				      .key.state = index % STATE_COUNT };
	const struct state_total *total = &entry.thread->totals[entry.key.state];

	entry.count = shortfall(total->count - total->lottery_count, account->exact_count);
	entry.ns = shortfall(total->ns - total->lottery_ns, account->exact_ns) +
		   time_of_drawn(settlement, account, total,
				 shortfall(total->drawn_ns, account->drawn_ns));
	if (entry.ns)
		list_add(settlement->entries, entry);
	if (total->lottery_ns && !settlement->pools.at[account->pool].sampled_ns) {
		entry.kind = ENTRY_NOT_SAMPLED;
		entry.ns = total->lottery_ns;
		entry.count = total->lottery_count;
		list_add(settlement->entries, entry);
	}
}

void ledger_settle(const struct ledger *ledger, bool per_thread, struct ledger_entries *entries_ret)
{
	size_t account_count = ledger->threads.count * STATE_COUNT;
	struct settlement settlement = { .ledger = ledger,
					 .accounts =
						 allocate(account_count, sizeof(struct account)),
					 .entries = entries_ret };

	entries_ret->count = 0;
	open_accounts(&settlement, per_thread);
	list_for_each(tally, &ledger->tallies)
		enter_tally(&settlement, tally);
	for (size_t i = 0; i < ledger->tallies.count; i++)
		if (entries_ret->at[i].estimated)
			estimate_count(&settlement, &ledger->tallies.at[i], &entries_ret->at[i]);
	for (size_t i = 0; i < account_count; i++)
		enter_remainders(&settlement, i);
	table_free(&settlement.thread_of_serial);
	free(settlement.accounts);
	free(settlement.pools.at);
}
