#include "collect/backends/bpf/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/shared/records.h"
#include "offcpu.skel.h"

enum {
	MAX_SUBMISSIONS = 16384,
};

/* The period at which sampling starts: 2 events, 512 bytes, or about 33 µs. */
static const unsigned first_period_shifts[] = {
	[UNIT_EVENTS] = 1, [UNIT_BYTES] = 9, [UNIT_TIME] = 15
};

static struct bpf_program *program_for(const struct offcpu_bpf *bpf, const struct probe *probe)
{
	if (probe->event.type == PERF_TYPE_TRACEPOINT)
		return bpf->progs.on_tracepoint;
	return probe->cookie.role >= PROBE_FAULT_BEGIN ? bpf->progs.on_fault
						       : bpf->progs.on_software_event;
}

void probes_configure(struct offcpu_bpf *bpf, const struct event_plan *plan)
{
	const struct metric_spec *metrics = plan->metrics;
	struct bpf_program *block_programs[] = { bpf->progs.on_block_request,
						 bpf->progs.on_block_front_merge,
						 bpf->progs.on_block_back_merge,
						 bpf->progs.on_block_issue,
						 bpf->progs.on_block_completion };
	bool times_calls = metrics[METRIC_FUTEX_TIME].name || metrics[METRIC_SYNC_TIME].name ||
			   metrics[METRIC_SYSCALL_TIME].name;

	memcpy(bpf->rodata->settings.syscall_metrics, plan->syscall_metrics,
	       sizeof(plan->syscall_metrics));
	for (enum metric metric = 0; metric < MAX_EVENT_METRICS; metric++)
		bpf->bss->metric_samplers[metric].first_period_shift =
			first_period_shifts[metric == METRIC_BLOCK_TIME ? UNIT_EVENTS
									: metrics[metric].unit];
	bpf_map__set_max_entries(bpf->maps.metric_totals, MAX_METRIC_TOTALS);
	bpf_map__set_max_entries(bpf->maps.submissions,
				 metrics[METRIC_BLOCK_TIME].name ? MAX_SUBMISSIONS : 1);

	bpf_program__set_autoload(bpf->progs.on_syscall_entry, times_calls);
	bpf_program__set_autoload(bpf->progs.on_syscall_exit,
				  times_calls || metrics[METRIC_READ_BYTES].name ||
					  metrics[METRIC_WRITE_BYTES].name);
	bpf_program__set_autoload(bpf->progs.on_counted_switch, metrics[METRIC_SWITCHES].name);
	for (size_t i = 0; i < ARRAY_SIZE(block_programs); i++)
		bpf_program__set_autoload(block_programs[i], metrics[METRIC_BLOCK_TIME].name);
	list_for_each(probe, &plan->probes)
		bpf_program__set_autoload(program_for(bpf, probe), true);
}

/* Returns 0 or an errno. */
static int attach_on_cpu(struct probe_links *links, struct bpf_program *program,
			 struct perf_event_attr event, uint64_t cookie, int cpu)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);
	event.size = sizeof(event);
	event.disabled = true;

	int fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link =
		fd < 0 ? NULL : bpf_program__attach_perf_event_opts(program, fd, &options);
	int code = errno;
	if (!link) {
		close_indirect(&fd);
		return code;
	}
	list_add(links, link);
	return 0;
}

int probes_attach_event(struct probe_links *links, struct bpf_program *program,
			const struct perf_event_attr *event, uint64_t cookie)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int code = attach_on_cpu(links, program, *event, cookie, cpu);
		if (code == ENODEV) /* it is offline */
			continue;
		/* A tracepoint runs its programs on every CPU. */
		if (code || event->type == PERF_TYPE_TRACEPOINT)
			return code;
	}
	return 0;
}

void probes_attach(struct probe_links *links, struct offcpu_bpf *bpf, struct event_plan *plan,
		   const struct listener *listener)
{
	list_for_each(probe, &plan->probes) {
		probe->event.sample_period =
			probe->cookie.role == PROBE_CLOCK ? CLOCK_PERIOD_NS : 1;
		int code = probes_attach_event(links, program_for(bpf, probe), &probe->event,
					       probe->cookie.word);
		if (!code)
			continue;
		note(listener, NOTE_WARNING,
		     "the kernel refused %s (%s), so it is left out; `offcpu-flame doctor` may say how to fix that",
		     probe->name, strerror(code));
		plan->metrics[probe->cookie.metric].name = NULL;
		if (probe->cookie.role == PROBE_END)
			plan->metrics[probe->cookie.metric + 1].name = NULL;
	}
}

void probes_detach(struct probe_links *links)
{
	list_for_each(link, links)
		bpf_link__destroy(*link);
	free(links->at);
	*links = (struct probe_links){};
}

struct state_total probes_total(const struct offcpu_bpf *bpf, enum metric metric, unsigned part)
{
	size_t cpus = MAX(libbpf_num_possible_cpus(), 1);
	AUTO_FREE struct metric_total *metric_totals = allocate(cpus, sizeof(*metric_totals));
	struct state_total sum = {};

	bpf_map_lookup_elem(bpf_map__fd(bpf->maps.metric_totals),
			    &(uint32_t){ metric_total_index(metric, part) }, metric_totals);
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		sum.count += metric_totals[cpu].total.count;
		sum.ns += metric_totals[cpu].total.ns;
		sum.eligible_ns += metric_totals[cpu].total.eligible_ns;
		sum.sampled_ns += metric_totals[cpu].total.sampled_ns;
	}
	return sum;
}

uint64_t probes_missed(const struct offcpu_bpf *bpf)
{
	struct bpf_program *program;
	uint64_t missed = 0;

	bpf_object__for_each_program(program, bpf->obj)
	{
		struct bpf_prog_info info = {};
		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info,
					    &(uint32_t){ sizeof(info) }))
			missed += info.recursion_misses;
	}
	return missed;
}
