#include "collect/backends/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "collect/backends/bpf/hooks.h"
#include "collect/backends/bpf/loaded.h"
#include "collect/os/pidfd.h"

enum {
	SUMS_BATCH = 1024,
};

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	probes_detach(&programs->probes);
	offcpu_bpf__destroy(programs->bpf);
	hashmap_free(&programs->cached_rules);
	free(programs);
}

void programs_detach(struct programs *programs)
{
	probes_detach(&programs->probes);
	offcpu_bpf__detach(programs->bpf);
}

struct state_total programs_metric_total(const struct programs *programs, enum metric metric,
					 unsigned part)
{
	return probes_total(programs->bpf, metric, part);
}

uint64_t programs_missed_events(const struct programs *programs)
{
	return probes_missed(programs->bpf);
}

bool programs_hook_sockets(const struct programs *programs)
{
	return programs->bpf->rodata->settings.times_arrivals;
}

bool programs_trace(const struct programs *programs, uint32_t pid)
{
	const struct bpf_map *threads = programs->bpf->maps.threads;
	AUTO_CLOSE int handle = open_pidfd((pid_t)pid);
	AUTO_FREE char *thread = allocate(1, bpf_map__value_size(threads));

	return handle >= 0 && !bpf_map_lookup_elem(bpf_map__fd(threads), &handle, thread);
}

uint32_t programs_thread_serial(const struct programs *programs)
{
	return programs->bpf->bss->last_serial;
}

size_t programs_endpoint_count(const struct programs *programs)
{
	return MIN(FIRST_ENDPOINT + (size_t)programs->bpf->bss->endpoints_added, MAX_ENDPOINTS);
}

volatile struct endpoint_record *programs_endpoints(struct programs *programs)
{
	return programs->bpf->bss->endpoints;
}

struct live_traffic programs_live_traffic(const struct programs *programs)
{
	const struct offcpu_bpf__bss *shared = programs->bpf->bss;

	return (struct live_traffic){ shared->request_marks, shared->socket_notes,
				      shared->endpoints, &shared->control.windows };
}

void run_program(const struct bpf_program *program)
{
	if (bpf_program__autoload(program))
		bpf_prog_test_run_opts(
			bpf_program__fd(program),
			&(struct bpf_test_run_opts){ sizeof(struct bpf_test_run_opts) });
}

void programs_find_overdue(struct programs *programs)
{
	for (size_t i = 0; i < programs_endpoint_count(programs); i++)
		programs_endpoints(programs)[i].overdue_ns = 0;
	run_program(programs->bpf->progs.find_overdue);
}

void programs_read_endpoints(const struct programs *programs, struct endpoint_reader *reader,
			     struct raw_endpoints *endpoints)
{
	const struct offcpu_bpf *bpf = programs->bpf;

	read_endpoints(bpf->bss->endpoints, programs_endpoint_count(programs),
		       (struct totals_maps){ bpf_map__fd(bpf->maps.first_endpoint_totals),
					     bpf_map__fd(bpf->maps.later_endpoint_totals) },
		       reader, endpoints);
}

void programs_end_connections(struct programs *programs)
{
	run_program(programs->bpf->progs.end_connections);
}

void programs_cut_connections(struct programs *programs)
{
	run_program(programs->bpf->progs.cut_connections);
}

void programs_reset_samplers(struct programs *programs)
{
	struct sampler *samplers[] = { &programs->bpf->bss->wait_sampler,
				       &programs->bpf->bss->protected_sampler };

	for (size_t i = 0; i < ARRAY_SIZE(samplers); i++)
		samplers[i]->active_ns = samplers[i]->first_ns = samplers[i]->longest_period = 0;
}

enum hook programs_hook(const struct programs *programs)
{
	return programs->hook;
}

int programs_ring_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->bpf->maps.records);
}

unsigned programs_slot_count(const struct programs *programs)
{
	return bpf_map__max_entries(programs->bpf->maps.scratches);
}

volatile struct control *programs_control(struct programs *programs)
{
	return &programs->bpf->bss->control;
}

const volatile struct thread_counts *programs_thread_counts(const struct programs *programs)
{
	return &programs->bpf->bss->thread_counts;
}

void programs_allow_learning(struct programs *programs)
{
	const int64_t extra_ns = 15 * NS_PER_MS;

	programs->bpf->bss->wait_sampler.learning_ns = -extra_ns;
	programs->bpf->bss->protected_sampler.learning_ns = -extra_ns;
}

struct sampler programs_sampler(const struct programs *programs, uint64_t end_ns)
{
	const struct offcpu_bpf__bss *globals = programs->bpf->bss;
	struct sampler samplers[] = { globals->wait_sampler, globals->protected_sampler };
	struct sampler both = { .first_ns = end_ns };

	samplers[1].longest_period = MIN(samplers[1].longest_period, (uint64_t)ALWAYS_TAKEN_NS);
	for (const struct sampler *each = samplers; each < samplers + ARRAY_SIZE(samplers);
	     each++) {
		uint64_t past_end_ns = each->until_ns - MIN(each->until_ns, end_ns);

		both.active_ns =
			MAX(both.active_ns, each->active_ns - MIN(each->active_ns, past_end_ns));
		both.longest_period = MAX(both.longest_period, each->longest_period);
		if (each->first_ns)
			both.first_ns = MIN(both.first_ns, each->first_ns);
	}
	return both;
}

void programs_cpu_counters(const struct programs *programs, struct cpu_counters *cpus_ret)
{
	cpus_ret->count = cpus_ret->capacity = MAX(libbpf_num_possible_cpus(), 1);
	cpus_ret->at = allocate(cpus_ret->count, sizeof(*cpus_ret->at));
	bpf_map_lookup_elem(bpf_map__fd(programs->bpf->maps.cpu_counters), &(uint32_t){ 0 },
			    cpus_ret->at);
}

struct counters programs_counters(const struct programs *programs)
{
	AUTO_FREE struct cpu_counters cpus = {};
	struct counters sum = {};

	programs_cpu_counters(programs, &cpus);
	list_for_each(cpu, &cpus)
		for (size_t i = 0; i < sizeof(sum) / sizeof(__u64); i++)
			((__u64 *)&sum)[i] += ((const __u64 *)cpu)[i];
	return sum;
}

static void empty_map(const struct bpf_map *map)
{
	struct code_key key, next; /* as large as any of the keys */
	int fd = bpf_map__fd(map);

	for (int done = bpf_map_get_next_key(fd, NULL, &next); !done;) {
		key = next;
		done = bpf_map_get_next_key(fd, &key, &next);
		bpf_map_delete_elem(fd, &key);
	}
}

void programs_share_runtime(void *share_context, uint32_t pid, const struct runtime_config *config)
{
	struct programs *programs = share_context;

	bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.runtime_configs), &pid, config,
			    BPF_ANY);
	programs_control(programs)->has_runtimes = true;
}

void programs_start_over(struct programs *programs)
{
	empty_map(programs->bpf->maps.sent_ids);
	programs_control(programs)->generation++;
}

void programs_cache_rule(void *cache_context, const struct code_key *key, const struct rule *rule)
{
	struct programs *programs = cache_context;
	const struct bpf_map *rules = programs->bpf->maps.rules;
	uint64_t id = hash_mix(hash_mix(0, key->origin), key->offset);

	if (hashmap_get(&programs->cached_rules, id) == rule->location + 1)
		return;
	/* The rules in use are learned again at one miss each, so a full map simply starts over. */
	if (programs->cached_rules.count >= bpf_map__max_entries(rules)) {
		empty_map(rules);
		hashmap_free(&programs->cached_rules);
	}
	if (!bpf_map_update_elem(bpf_map__fd(rules), key, rule, BPF_ANY))
		hashmap_set(&programs->cached_rules, id, rule->location + 1);
}

size_t programs_rule_count(const struct programs *programs)
{
	return programs->cached_rules.count;
}

static bool read_iterator(const struct bpf_link *link, struct text *output, struct error *error)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
	char block[65536];

	while (fd >= 0) {
		ssize_t size = read(fd, block, sizeof(block));

		if (!size)
			return true;
		if (size > 0)
			text_add(output, block, size);
		else if (errno != EAGAIN && errno != EINTR)
			break;
	}
	return fail(error, "cannot list the threads through BPF: %s", strerror(errno));
}

bool programs_iterate(struct programs *programs, enum iterator iterator, struct text *output_ret,
		      struct error *error)
{
	const struct bpf_link *links[ITERATOR_COUNT] = {
		programs->bpf->links.adopt,
		programs->bpf->links.finish,
		programs->bpf->links.list_open_waits,
		programs->bpf->links.list_descriptors,
		programs->bpf->links.list_socket_ends,
		programs->bpf->links.poll_other_threads,
		programs->bpf->links.cut_threads,
	};

	text_cut(output_ret, 0);
	return read_iterator(links[iterator], output_ret, error);
}

/* Linux before 6.1 ignores the id, or refuses it. Its headers have no name for it either. */
static struct bpf_link *iterator_of_thread(const struct bpf_program *program, uint32_t tid)
{
	union bpf_iter_link_info info;

	memset(&info, 0, sizeof(info));
	memcpy(&info, &tid, sizeof(tid));

	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &info,
		    .link_info_len = sizeof(info));

	return bpf_program__attach_iter(program, &options);
}

bool programs_peek(struct programs *programs, struct some_threads threads, struct text *output_ret,
		   struct error *error)
{
	text_cut(output_ret, 0);
	for (size_t i = 0; i < threads.count; i++) {
		struct bpf_link *link =
			iterator_of_thread(programs->bpf->progs.peek, threads.tids[i]);
		bool is_read = read_iterator(link ?: programs->bpf->links.peek, output_ret, error);

		bpf_link__destroy(link);
		if (!link || !is_read)
			return is_read;
	}
	return threads.count || read_iterator(programs->bpf->links.peek, output_ret, error);
}

void programs_drain_sums(struct programs *programs, sum_fn *take, void *context)
{
	volatile struct control *control = programs_control(programs);
	int resting = bpf_map__fd(control->sums_side ? programs->bpf->maps.sums_even
						     : programs->bpf->maps.sums_odd);
	struct sum_key keys[SUMS_BATCH];
	struct sum sums[SUMS_BATCH];
	uint32_t position;

	for (void *from = NULL;; from = &position) {
		uint32_t count = SUMS_BATCH;
		int result = bpf_map_lookup_and_delete_batch(resting, from, &position, keys, sums,
							     &count, NULL);

		for (uint32_t i = 0; i < count && (!result || result == -ENOENT); i++)
			take(context, &keys[i], &sums[i]);
		if (result)
			break;
	}
	control->sums_side = !control->sums_side;
}
