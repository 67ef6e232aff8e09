#include "cli/series.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "cli/gzip.h"

#define FILE_PATTERN "offcpu-[0-9]*T[0-9]*Z.folded.gz"

char *series_file_name(uint64_t unix_start_ns)
{
	time_t seconds = (time_t)(unix_start_ns / NS_PER_S);
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime(&seconds));
	return format_string("offcpu-%s.%03uZ.folded.gz", stamp,
			     (unsigned)(unix_start_ns % NS_PER_S / NS_PER_MS));
}

/* Leaves --keep out, so that a lower one applies to the files of before. */
static uint64_t hash_command(const struct settings *settings)
{
	const struct collect_options *options = &settings->collect;
	uint64_t hash = hash_mix(FNV_START, settings->interval_ns);

	list_for_each(pid, &options->pids)
		hash = hash_mix(hash, *pid);
	list_for_each(tid, &options->tids)
		hash = hash_mix(hash, -*tid);
	list_for_each(name, &options->names)
		hash = hash_string(hash, *name);
	hash = hash_string(hash_string(hash, options->cgroup), options->container);
	hash = hash_mix(hash, options->everything << 2 | options->user_threads << 1 |
				      options->kernel_threads);
	return hash_string(hash, options->label);
}

/* A file with no mark is from release 0.1.0, whose --keep took in the whole folder. */
static bool is_in_series(const struct series *series, const char *name)
{
	AUTO_CLOSE int fd =
		openat(series->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char mark[sizeof(series->mark)];

	if (fd < 0)
		return false;
	gzip_read_comment(fd, mark, sizeof(mark));
	return !*mark || !strcmp(mark, series->mark);
}

static int is_interval_file(const struct dirent *entry)
{
	return !fnmatch(FILE_PATTERN, entry->d_name, 0);
}

void series_open(struct series *series_ret, int folder, const struct settings *settings)
{
	struct dirent **entries;

	*series_ret = (struct series){ folder };
	snprintf(series_ret->mark, sizeof(series_ret->mark), "offcpu-flame series %016" PRIx64,
		 hash_command(settings));
	if (settings->kept_files <= 0)
		return;

	/* The names sort by time. */
	int count = scandirat(folder, ".", &entries, is_interval_file, alphasort);

	for (int i = 0; i < count; i++) {
		if (is_in_series(series_ret, entries[i]->d_name))
			list_add(&series_ret->files, copy_string(entries[i]->d_name));
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

void series_free(struct series *series)
{
	lines_free(&series->files);
}

void series_add(struct series *series, uint64_t unix_start_ns, const struct settings *settings)
{
	struct lines *files = &series->files;
	AUTO_FREE char *name = series_file_name(unix_start_ns);

	if (settings->kept_files <= 0 || !is_in_series(series, name))
		return;
	list_add(files, copy_string(name));

	size_t excess = files->count - MIN(files->count, (size_t)settings->kept_files);

	for (size_t i = 0; i < excess; i++) {
		if (unlinkat(series->folder, files->at[i], 0) && errno != ENOENT)
			note(&settings->listener, NOTE_WARNING, "cannot delete %s: %s",
			     files->at[i], strerror(errno));
		free(files->at[i]);
	}
	files->count -= excess;
	memmove(files->at, files->at + excess, files->count * sizeof(*files->at));
}
