#include "collect/backends/bpf/parallel_load.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include "core/util/base.h"

enum {
	MAX_CPUS = 4, /* with more, the largest program alone decides the time */
};

/* That of bpf/offcpu.bpf.c. libbpf has no call to ask for it. */
#define LICENSE "Dual MIT/GPL"

static int attach_tracepoint(const struct bpf_program *program, long cookie,
			     struct bpf_link **link_ret)
{
	*link_ret = bpf_program__attach_trace(program);
	return *link_ret ? 0 : -errno;
}

static int attach_iterator(const struct bpf_program *program, long cookie,
			   struct bpf_link **link_ret)
{
	*link_ret = bpf_program__attach_iter(program, NULL);
	return *link_ret ? 0 : -errno;
}

static const struct section {
	const char *prefix;
	enum bpf_attach_type attach_type;
	/* How the kernel's BTF names what such a program attaches to. */
	const char *target_prefix;
	uint32_t target_kind;
	libbpf_prog_attach_fn_t attach;
} sections[] = {
	{ "tp_btf/", BPF_TRACE_RAW_TP, "btf_trace_", BTF_KIND_TYPEDEF, attach_tracepoint },
	{ "iter/", BPF_TRACE_ITER, "bpf_iter_", BTF_KIND_FUNC, attach_iterator },
};

/* One program to load. It owns its arrays, since libbpf frees its own as soon as it fails. */
struct job {
	const struct bpf_program *program;
	const struct section *section;
	struct bpf_insn *instructions;
	size_t instruction_count;
	struct bpf_prog_load_opts options;
	pthread_t thread;
	bool has_thread;
	int result; /* a descriptor, or a negative errno */
};

/* libbpf's callback takes no context. */
static struct {
	const struct btf *kernel;
	sem_t free_cpus;
	LIST(struct job *) jobs;
} loading;

static void *copy_array(const void *items, size_t count, size_t size)
{
	return count ? memcpy(allocate(count, size), items, count * size) : NULL;
}

static int load_program(struct job *job)
{
	const struct section *section = job->section;
	const char *hook = bpf_program__section_name(job->program) + strlen(section->prefix);
	AUTO_FREE char *target = format_string("%s%s", section->target_prefix, hook);
	int target_id = btf__find_by_name_kind(loading.kernel, target, section->target_kind);

	if (target_id < 0)
		return target_id;
	job->options.attach_btf_id = target_id;
	return bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(job->program), LICENSE,
			     job->instructions, job->instruction_count, &job->options);
}

/* More threads than CPUs would gain nothing, and would take more than our share from a target. */
static void *run_job(void *context)
{
	struct job *job = context;

	while (sem_wait(&loading.free_cpus) && errno == EINTR)
		;
	job->result = load_program(job);
	sem_post(&loading.free_cpus);
	return NULL;
}

/* libbpf calls this with a relocated program that it is about to load. */
static int start_job(struct bpf_program *program, struct bpf_prog_load_opts *options, long section)
{
	struct bpf_insn placeholder[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					  { .code = BPF_JMP | BPF_EXIT } };
	struct job *job = allocate(1, sizeof(*job));
	size_t count = bpf_program__insn_cnt(program);

	job->program = program;
	job->section = &sections[section];
	job->instructions = copy_array(bpf_program__insns(program), count, sizeof(struct bpf_insn));
	job->instruction_count = count;
	memcpy(&job->options, options, MIN(options->sz, sizeof(job->options)));
	job->options.sz = sizeof(job->options);
	job->options.func_info =
		copy_array(options->func_info, options->func_info_cnt, options->func_info_rec_size);
	job->options.line_info =
		copy_array(options->line_info, options->line_info_cnt, options->line_info_rec_size);
	job->options.fd_array = NULL;
	job->has_thread = !pthread_create(&job->thread, NULL, run_job, job);
	if (!job->has_thread)
		job->result = load_program(job);
	list_add(&loading.jobs, job);

	*options = (struct bpf_prog_load_opts){ .sz = MIN(options->sz, sizeof(*options)) };
	return bpf_program__set_insns(program, placeholder, ARRAY_SIZE(placeholder));
}

/* Takes and returns the result so far. */
static int finish_job(struct job *job, int result)
{
	if (job->has_thread)
		pthread_join(job->thread, NULL);
	if (!result && job->result < 0)
		result = job->result;
	if (!result && dup3(job->result, bpf_program__fd(job->program), O_CLOEXEC) < 0)
		result = -errno;
	if (job->result >= 0)
		close(job->result);
	free(job->instructions);
	free((void *)job->options.func_info);
	free((void *)job->options.line_info);
	free(job);
	return result;
}

static int usable_cpus(void)
{
	cpu_set_t allowed;

	/* It fails where there are more CPUs than the set can hold. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return MAX_CPUS;
	return MIN(CPU_COUNT(&allowed), MAX_CPUS);
}

int parallel_load(struct bpf_object_skeleton *skeleton, const struct btf *kernel)
{
	loading.kernel = kernel;
	/* This thread keeps one CPU for as long as libbpf loads the other kinds of program. */
	sem_init(&loading.free_cpus, 0, usable_cpus() - 1);

	int result = bpf_object__load_skeleton(skeleton);

	sem_post(&loading.free_cpus);
	list_for_each(job, &loading.jobs)
		result = finish_job(*job, result);
	sem_destroy(&loading.free_cpus);
	free(loading.jobs.at);
	memset(&loading, 0, sizeof(loading));
	return result;
}

static int register_handler(size_t section)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)section,
		    .prog_prepare_load_fn = start_job, .prog_attach_fn = sections[section].attach);

	/* For a placeholder of the real type, libbpf would read the kernel's BTF a second time. */
	int id = libbpf_register_prog_handler(sections[section].prefix, BPF_PROG_TYPE_SOCKET_FILTER,
					      sections[section].attach_type, &options);

	if (id < 0)
		out_of_memory();
	return id;
}

void parallel_load_enable(bool is_wanted)
{
	static int handlers[ARRAY_SIZE(sections)];
	static bool is_enabled, has_spare;

	if (is_wanted == is_enabled)
		return;
	/* libbpf 1.1 keeps a pointer to its freed list when the last handler is taken out. */
	if (!has_spare)
		libbpf_register_prog_handler("unused", BPF_PROG_TYPE_SOCKET_FILTER, 0, NULL);
	has_spare = true;
	is_enabled = is_wanted;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (is_wanted)
			handlers[i] = register_handler(i);
		else
			libbpf_unregister_prog_handler(handlers[i]);
	}
}
