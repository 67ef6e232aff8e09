#include "collect/backends/bpf/statistics.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT ".draft"
#define COUNTER(member) offsetof(struct counters, member)

static const struct {
	const char *name;
	size_t offset;
} statistics[] = {
	{ "ctxswin_count", COUNTER(switch_ins) },
	{ "ctxswin_ns", COUNTER(switch_in_ns) },
	{ "ctxswout_count", COUNTER(switch_outs) },
	{ "ctxswout_ns", COUNTER(switch_out_ns) },
	{ "fmt_handler_calls", COUNTER(captures) },
	{ "fmt_handler_ns", COUNTER(capture_ns) },
	{ "ovfl_intr_all_count", COUNTER(switches) },
	{ "ovfl_intr_ns", COUNTER(switch_ns) },
	{ "ovfl_intr_regular_count", COUNTER(traced_switches) },
	{ "ovfl_intr_spurious_count", COUNTER(other_switches) },
	{ "ovfl_notify_count", COUNTER(records) },
	{ "unwind_miss_count", COUNTER(misses) },
	{ "lost_ring_full_count", COUNTER(ring_full) },
	{ "lost_sums_full_count", COUNTER(sums_full) },
	{ "lost_thread_count", COUNTER(threads_untraced) },
	{ "lost_thread_totals_count", COUNTER(reports_lost) },
	{ "lost_backwards_clock_count", COUNTER(backwards_clock) },
	{ "lost_single_wait_count", COUNTER(wait_events_lost) },
	{ "lost_unended_wait_count", COUNTER(unended_waits) },
};

static uint64_t value_of(const struct counters *counters, size_t statistic)
{
	return *(const __u64 *)((const char *)counters + statistics[statistic].offset);
}

static int open_folder_at(int parent, const char *name)
{
	bool made = !mkdirat(parent, name, 0777);
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);

	if (made && fd >= 0)
		give_to_invoking_user(fd);
	return fd;
}

static bool cannot_write(const char *folder, struct error *error)
{
	return fail(
		error,
		"cannot write statistics to %s: %s; give --stats-dir a folder that you may write to",
		folder, strerror(errno));
}

bool statistics_open(const char *folder, int *fd_ret, struct error *error)
{
	*fd_ret = open_given_folder(folder, error);
	return *fd_ret >= 0;
}

/* Follows no link: another user may be able to write to the folder. */
static bool write_number(int folder_fd, const char *name, uint64_t number)
{
	unlinkat(folder_fd, DRAFT, 0);

	AUTO_CLOSE int fd = openat(folder_fd, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return false;
	give_to_invoking_user(fd);
	return dprintf(fd, "%" PRIu64 "\n", number) > 0 &&
	       !renameat(folder_fd, DRAFT, folder_fd, name);
}

bool statistics_write(int folder_fd, const char *folder, const struct cpu_counters *cpus,
		      struct error *error)
{
	for (size_t cpu = 0; cpu < cpus->count; cpu++) {
		AUTO_FREE char *name = format_string("cpu%zu", cpu);
		AUTO_CLOSE int fd = open_folder_at(folder_fd, name);

		for (size_t i = 0; i < ARRAY_SIZE(statistics); i++)
			if (fd < 0 ||
			    !write_number(fd, statistics[i].name, value_of(&cpus->at[cpu], i)))
				return cannot_write(folder, error);
	}
	return true;
}

void statistics_add_table(struct text *text, const struct cpu_counters *cpus)
{
	text_printf(text, "%-26s %12s", "statistic", "all");
	list_for_each(cpu, cpus) {
		AUTO_FREE char *name = format_string("cpu%td", cpu - cpus->at);

		if (cpu->switches)
			text_printf(text, " %12s", name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		uint64_t sum = 0;

		list_for_each(cpu, cpus)
			sum += value_of(cpu, i);
		text_printf(text, "\n%-26s %12" PRIu64, statistics[i].name, sum);
		list_for_each(cpu, cpus)
			if (cpu->switches)
				text_printf(text, " %12" PRIu64, value_of(cpu, i));
	}
	text_add_char(text, '\n');
}
