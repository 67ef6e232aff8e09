#include "collect/events/catalog.h"

#include <fcntl.h>
#include <unistd.h>

#include "bpf/shared/metric_kinds.h"
#include "collect/events/syscalls.h"
#include "collect/events/tracefs.h"

enum {
	MAX_COMPARED_LENGTH = 100,
};

static const struct {
	const char *name;
	enum perf_sw_ids config;
} software_events[] = {
	{ "page-faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "cgroup-switches", PERF_COUNT_SW_CGROUP_SWITCHES },
	{ "alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_COUNT_SW_CPU_CLOCK },
};

static FILE *open_in(int folder_fd, const char *path)
{
	int fd = folder_fd < 0 ? -1 : openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? NULL : must_have(fdopen(fd, "r"));
}

static void add_syscalls(struct names *names)
{
	for (unsigned i = 0; i < MAX_SYSCALLS * 2; i++) {
		const char *call = syscall_name(i / 2);
		AUTO_FREE char *name =
			format_string("syscalls:sys_%s_%s", i % 2 ? "exit" : "enter", call ?: "");
		if (call)
			names_add(names, slice_of(name));
	}
}

void catalog_open(struct catalog *catalog_ret)
{
	static const char *const known_to_btf[] = { "sched:sched_switch", "block:block_rq_issue",
						    "block:block_rq_complete" };
	struct names *names = &catalog_ret->names;
	const char *how;
	*catalog_ret = (struct catalog){ .tracefs_fd = tracefs_open(&how) };
	AUTO_FCLOSE FILE *list = open_in(catalog_ret->tracefs_fd, "../available_events");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	for (size_t i = 0; i < ARRAY_SIZE(software_events); i++)
		names_add(names, slice_of(software_events[i].name));
	while (list && getline(&line, &capacity, list) > 0)
		names_add(names, (struct slice){ line, strcspn(line, "\n") });

	/* These are measured through BTF, whether or not tracefs lists them. */
	for (size_t i = 0; !list && i < ARRAY_SIZE(known_to_btf); i++)
		names_add(names, slice_of(known_to_btf[i]));
	if (!names_find(names, slice_of("syscalls:sys_enter_read")))
		add_syscalls(names);
}

void catalog_close(struct catalog *catalog)
{
	names_free(&catalog->names);
	close_indirect(&catalog->tracefs_fd);
}

bool catalog_describe(const struct catalog *catalog, const char *name,
		      struct perf_event_attr *event_ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(software_events); i++) {
		if (!strcmp(name, software_events[i].name)) {
			*event_ret =
				(struct perf_event_attr){ PERF_TYPE_SOFTWARE,
							  .config = software_events[i].config };
			return true;
		}
	}

	AUTO_FREE char *path = format_string("%s/id", name);
	char id[24];
	if (strchr(path, ':'))
		*strchr(path, ':') = '/';
	AUTO_FCLOSE FILE *file = open_in(catalog->tracefs_fd, path);
	if (!file || !fgets(id, sizeof(id), file))
		return false;
	*event_ret =
		(struct perf_event_attr){ PERF_TYPE_TRACEPOINT, .config = strtoull(id, NULL, 10) };
	return true;
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[MAX_COMPARED_LENGTH + 1], length = strnlen(b, MAX_COMPARED_LENGTH);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);
			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

const char *catalog_nearest(const struct catalog *catalog, const char *name)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	for (size_t i = 1; i < names_limit(&catalog->names); i++) {
		const char *known = names_text(&catalog->names, i), *colon = strchr(known, ':');
		/* People leave the system out. */
		size_t distance =
			edit_distance(colon && !strchr(name, ':') ? colon + 1 : known, name);
		if (distance < least) {
			least = distance;
			nearest = known;
		}
	}
	return nearest;
}
