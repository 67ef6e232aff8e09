#include "collect/backends/bpf/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "collect/backends/bpf/loaded.h"
#include "collect/os/clock.h"

struct hook_link {
	struct bpf_program *program;
	struct bpf_link **link;
};

#define HOOK_LINK(bpf, name)                          \
	{                                             \
		(bpf)->progs.name, &(bpf)->links.name \
	}

/* on_call_sent() must come after on_send(). */
#define HOOK_LINKS(bpf)                                                          \
	{                                                                        \
		HOOK_LINK(bpf, on_tcp_state), HOOK_LINK(bpf, on_spliced_read),   \
			HOOK_LINK(bpf, on_arrival), HOOK_LINK(bpf, on_receive),  \
			HOOK_LINK(bpf, on_send), HOOK_LINK(bpf, on_call_sent),   \
			HOOK_LINK(bpf, on_transfer), HOOK_LINK(bpf, on_wake_up), \
			HOOK_LINK(bpf, on_resume), HOOK_LINK(bpf, on_switch)     \
	}

void hooks_detach(struct programs *programs)
{
	const struct hook_link hooks[] = HOOK_LINKS(programs->bpf);

	for (size_t i = ARRAY_SIZE(hooks); i-- > 0;) {
		bpf_link__destroy(*hooks[i].link);
		*hooks[i].link = NULL;
	}
}

bool hooks_attach(struct programs *programs, struct error *error)
{
	const struct hook_link hooks[] = HOOK_LINKS(programs->bpf);

	for (const struct hook_link *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (*hook->link || !bpf_program__autoload(hook->program))
			continue;
		*hook->link = bpf_program__attach(hook->program);
		if (!*hook->link)
			return fail(error, "cannot attach the hook %s again: %s",
				    bpf_program__name(hook->program), strerror(errno));
	}
	return true;
}

volatile struct poll_results *hooks_poll_results(struct programs *programs)
{
	return &programs->bpf->bss->poll_results;
}

void hooks_poll_connections(struct programs *programs)
{
	run_program(programs->bpf->progs.poll_connections);
}

bool hooks_poll_threads(struct programs *programs, struct error *error)
{
	AUTO_TEXT struct text nothing = {};

	run_program(programs->bpf->progs.poll_threads);
	return !programs_thread_counts(programs)->outside_table ||
	       programs_iterate(programs, ITERATOR_POLL, &nothing, error);
}

void hooks_count_open_samples(struct programs *programs)
{
	run_program(programs->bpf->progs.count_open_samples);
}

void hooks_choose_polled_connections(struct programs *programs)
{
	run_program(programs->bpf->progs.choose_polled_connections);
}

void hooks_limit_stacks(struct programs *programs, double of_waits, double of_running)
{
	struct offcpu_bpf__bss *globals = programs->bpf->bss;

	globals->wait_sampler.budget_divisor = (uint64_t)MAX(1 / of_waits, 1);
	globals->protected_sampler.budget_divisor = globals->wait_sampler.budget_divisor;
	globals->cpu_sampler.budget_divisor = (uint64_t)MAX(1 / of_running, 1);
}

void hooks_save_sampler_debts(const struct programs *programs, int64_t debts_ns_ret[2])
{
	debts_ns_ret[0] = (int64_t)(programs->bpf->bss->wait_sampler.until_ns - monotonic_ns());
	debts_ns_ret[1] =
		(int64_t)(programs->bpf->bss->protected_sampler.until_ns - monotonic_ns());
}

void hooks_restore_sampler_debts(struct programs *programs, const int64_t debts_ns[2])
{
	programs->bpf->bss->wait_sampler.until_ns = monotonic_ns() + MAX(debts_ns[0], 0);
	programs->bpf->bss->protected_sampler.until_ns = monotonic_ns() + MAX(debts_ns[1], 0);
}

bool hooks_read_samples(const struct programs *programs, uint32_t endpoint,
			struct endpoint_totals *totals_ret)
{
	return !bpf_map_lookup_elem(bpf_map__fd(programs->bpf->maps.endpoint_samples), &endpoint,
				    totals_ret);
}
