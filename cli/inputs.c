/* Reading the files that a command is given. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/history.h"
#include "core/analysis/account/runs.h"
#include "core/analysis/history/outliers.h"
#include "core/analysis/select/intervals.h"
#include "core/profile/continuity.h"
#include "core/profile/mask.h"
#include "core/profile/merge.h"
#include "core/profile/timeline.h"
#include "core/util/paths.h"
#include "render/wording/history.h"

enum {
	/* Past this many files, their recordings are merged as they come. */
	MAX_FILES_KEPT_APART = 100,
	FILES_PER_MERGE = 16,
};

struct input_file {
	char *path;
	const char *label;
	bool is_found; /* in a folder, and not named by the user */
};

struct input_files {
	struct input_file *at;
	size_t count, capacity;
};

struct reading {
	struct settings *settings;
	struct time_bounds *range;
	struct history *history; /* or NULL */
	struct profile *profile;
	struct input_files files;
	struct selection selection;
	struct continuity continuity;
};

static void reading_free(struct reading *reading)
{
	profile_free(reading->profile);
	list_for_each(file, &reading->files)
		free(file->path);
	free(reading->files.at);
	continuity_free(&reading->continuity);
}

static int is_recording_file(const struct dirent *entry)
{
	return slice_matches(slice_of(entry->d_name), "*.folded *.folded.gz *.pb.gz *.pprof");
}

/* A folder stands for the recordings in it. */
static bool list_files(struct input_files *files, const char *path, const char *label,
		       struct error *error)
{
	struct dirent **entries;
	int count =
		strcmp(path, "-") != 0 ? scandir(path, &entries, is_recording_file, alphasort) : -1;

	if (count < 0) {
		list_add(files, (struct input_file){ copy_string(path), label });
		return true;
	}
	for (int i = 0; i < count; i++) {
		list_add(files,
			 (struct input_file){ format_string("%s/%s", path, entries[i]->d_name),
					      label, true });
		free(entries[i]);
	}
	free(entries);
	return count ||
	       fail(error,
		    "%s is a folder with no .folded or pprof file in it; name the files to read",
		    path);
}

static const char *input_name(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

static void wait_for_producer(int signal)
{
	static const char message[] =
		"\nReading to the end of the input. Press Ctrl-C again to quit.\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
}

/* In `tracer | offcpu-flame render`, Ctrl-C reaches both, and is the tracer's cue to print. */
static void outlast_interrupt(int fd, struct sigaction *old_ret)
{
	struct stat status;

	sigaction(SIGINT, NULL, old_ret);
	if (old_ret->sa_handler == SIG_DFL && !fstat(fd, &status) &&
	    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = wait_for_producer,
					       .sa_flags = SA_RESTART | SA_RESETHAND },
			  NULL);
}

static int open_input(const struct input_file *file, struct error *error)
{
	if (strcmp(file->path, "-") != 0)
		return file->is_found ? open_found_file(file->path, error)
				      : open_given_path(file->path, O_RDONLY, error);

	int fd = dup(STDIN_FILENO);

	if (fd < 0)
		error_set(error, ERROR_FAILED, "cannot open standard input: %s; name a file",
			  strerror(errno));
	return fd;
}

/* A recorder with --keep deletes old files from a folder while it is being read. */
static bool has_vanished(const struct input_file *file)
{
	struct stat status;

	return file->is_found && lstat(file->path, &status) && errno == ENOENT;
}

static bool read_input(struct profile *profile, const struct input_file *file,
		       const struct read_options *options, struct error *error)
{
	AUTO_CLOSE int fd = open_input(file, error);
	struct sigaction old;

	if (fd < 0 && has_vanished(file)) {
		note(options->listener, NOTE_WARNING,
		     "%s was deleted before it could be read, and is left out", file->path);
		return true;
	}
	if (fd < 0)
		return false;
	outlast_interrupt(fd, &old);

	bool read = read_profile(profile, fd, input_name(file->path), options, error);

	sigaction(SIGINT, &old, NULL);
	return read;
}

/* So that a picture of a plain file, read back, still has the unit that it was given. */
static void keep_given_unit(struct profile *profile, const struct settings *settings)
{
	if (!settings->waits.unit || settings->scale.factor > 0)
		return;
	for (enum side_index side = 0; side < profile_side_count(profile); side++)
		if (!details_common(&profile->sides[side].details, unit))
			details_add_recording(
				&profile->sides[side].details,
				(struct recording){ .id = copy_string("countname"),
						    .unit = printable_copy(settings->waits.unit) });
}

/* A pipe can be read only once. */
static bool can_be_read_twice(const struct input_files *files)
{
	struct stat status;

	list_for_each(file, files) {
		if (file->is_found)
			continue;
		if (!strcmp(file->path, "-") || stat(file->path, &status) ||
		    !S_ISREG(status.st_mode))
			return false;
	}
	return true;
}

/* It says nothing: the files that are chosen are read again. */
static bool find_recorded_times(struct recorded_times *times, const struct reading *reading,
				struct error *error)
{
	struct read_options quietly = reading->settings->read;

	quietly.listener = NULL;
	for (size_t i = 0; i < reading->files.count; i++) {
		AUTO_PROFILE struct profile *profile = profile_new();

		if (!read_input(profile, &reading->files.at[i], &quietly, error))
			return false;
		recorded_times_add(times, &profile->sides[AFTER].details, i);
	}
	return true;
}

static void keep_chosen_files(struct reading *reading, const struct recorded_times *times)
{
	struct input_files *files = &reading->files;
	AUTO_FREE bool *has_time = allocate(files->count, sizeof(*has_time));
	AUTO_FREE bool *is_chosen = allocate(files->count, sizeof(*is_chosen));
	size_t kept = 0, without_time = 0;

	list_for_each(recorded, times) {
		has_time[recorded->input] = true;
		is_chosen[recorded->input] |=
			ranges_overlap(recorded->time, reading->selection.range);
	}
	for (size_t i = 0; i < files->count; i++) {
		without_time += !has_time[i] && !has_vanished(&files->at[i]);
		if (is_chosen[i])
			files->at[kept++] = files->at[i];
		else
			free(files->at[i].path);
	}
	files->count = kept;
	if (without_time)
		note(&reading->settings->listener, NOTE_WARNING,
		     "the range leaves out %s with no time of recording",
		     format_counted(without_time, "file").text);
}

static bool range_has_timeline(const struct recorded_times *times, struct time_range range)
{
	list_for_each(recorded, times)
		if (recorded->has_timeline && ranges_overlap(recorded->time, range))
			return true;
	return false;
}

/* Merging would lose the recordings' times, so the files are chosen before they are summed. */
static bool choose_files(struct reading *reading, struct error *error)
{
	AUTO_FREE struct recorded_times times = {};

	if (!range_is_set(*reading->range) || reading->files.count < 2 ||
	    !can_be_read_twice(&reading->files))
		return true;
	if (!find_recorded_times(&times, reading, error))
		return false;
	if (!times.count)
		return true;
	if (!selection_make(&reading->selection, &times, *reading->range, error))
		return false;

	struct time_range range = reading->selection.range;

	/* A timeline's waits are judged by all of it, and cut afterwards. */
	if (range_has_timeline(&times, range) && reading->files.count <= MAX_FILES_KEPT_APART)
		return true;
	keep_chosen_files(reading, &times);
	/* An offset would now count from another start. */
	*reading->range = (struct time_bounds){ range.start, range.end, SINCE_EPOCH, SINCE_EPOCH };
	return true;
}

/* Leaves the range as it is, where it is to cut a timeline or has nothing to choose among. */
static bool choose_recordings(struct reading *reading, struct error *error)
{
	const struct details *details = &reading->profile->sides[AFTER].details;
	AUTO_FREE struct recorded_times times = {};
	AUTO_TEXT struct text chosen = {};

	if (!range_is_set(*reading->range) || has_timeline(details) ||
	    reading->profile->is_comparison)
		return true;
	if (!reading->selection.total) {
		recorded_times_add(&times, details, 0);

		bool is_one_recording = times.count == 1 && times.at[0].files == 1 &&
					!reading->files.at[0].is_found;

		if (!times.count || (is_one_recording && range_is_of_offsets(*reading->range)))
			return true;
		if (!selection_make(&reading->selection, &times, *reading->range, error))
			return false;
	}
	if (!selection_apply(&reading->selection, &reading->profile, error))
		return false;
	*reading->range = (struct time_bounds){};
	add_selection(&chosen, &reading->selection);
	note(&reading->settings->listener, NOTE_INFO, "Showing %s.", chosen.at);
	return true;
}

/* What can be known only while the recordings are apart. */
static void note_intervals(struct reading *reading, bool will_be_merged)
{
	continuity_note(&reading->continuity, reading->profile, will_be_merged);
	if (reading->history)
		add_intervals_to_history(reading->history, reading->profile, reading->settings);
}

static bool read_files(struct reading *reading, struct error *error)
{
	const struct input_files *files = &reading->files;
	const struct settings *settings = reading->settings;
	struct profile *profile = reading->profile;
	const struct details *details = &profile->sides[AFTER].details;
	bool merges = files->count > MAX_FILES_KEPT_APART;
	bool notes_runs = settings->files_are_runs && files->count > 1 && !merges;
	CLEANUP(plain_runs_free) struct plain_runs runs = {};
	size_t unmerged = 0, kept_apart = 0;

	if (merges)
		note(&settings->listener, NOTE_INFO,
		     "Merging %s. Totals by thread id and single waits are left out.",
		     format_counted(files->count, "file").text);
	for (size_t i = 0; i < files->count; i++) {
		size_t known = details->recordings.count;

		if (!read_input(profile, &files->at[i], &settings->read, error))
			return false;
		profile_label_recordings(profile, known, files->at[i].label);
		if (notes_runs)
			plain_runs_note_file(&runs, profile);
		/* Recordings with gaps between them stay apart, and each merge visits them all. */
		if (merges &&
		    (++unmerged >= MAX(FILES_PER_MERGE, kept_apart / 2) || i + 1 == files->count)) {
			profile_link_details(profile);
			note_intervals(reading, true);
			profile_merge_recordings(profile);
			unmerged = 0;
			kept_apart = details->recordings.count;
		}
	}
	if (notes_runs)
		plain_runs_finish(profile);
	if (merges)
		profile_close_gaps(profile);
	return true;
}

/* A recording in which nothing waited is a result. An empty file is not. */
static bool check_not_empty(const struct profile *profile, const char *path, struct error *error)
{
	if (profile->sides[AFTER].total || profile->sides[BEFORE].total ||
	    details_sum(&profile->sides[AFTER].details, threads))
		return true;
	return fail(
		error,
		"%s: nothing to draw: the input is empty, or has no stack with a weight above zero",
		input_name(path));
}

static void finish_intervals(struct reading *reading)
{
	/* Requests have no single times, so a range that cuts a timeline has no figures of them. */
	if (range_is_set(*reading->range) && reading->history) {
		history_free(reading->history);
		reading->history = NULL;
	}
	if (reading->profile->sides[AFTER].details.recordings.count > 1)
		note_intervals(reading, false);
	continuity_apply(&reading->continuity, reading->profile);
	if (!reading->history)
		return;
	history_find_outliers(reading->history);
	if (!history_has_series(reading->history))
		history_free(reading->history);
}

struct profile *read_inputs(size_t first, size_t count, struct settings *settings,
			    struct time_bounds *range, struct history *history, struct error *error)
{
	CLEANUP(reading_free) struct reading reading = { settings, range, history, profile_new() };

	reading.profile->keeps_order = settings->draw.chart;
	for (size_t i = first; i < first + count; i++) {
		const char *label = i < settings->labels.count ? settings->labels.at[i]
							       : settings->collect.label;

		if (!list_files(&reading.files, settings->inputs.at[i], label, error))
			return NULL;
	}
	if (!choose_files(&reading, error) || !read_files(&reading, error) ||
	    !check_not_empty(reading.profile, settings->inputs.at[first], error))
		return NULL;
	profile_link_details(reading.profile);
	if (!choose_recordings(&reading, error))
		return NULL;
	finish_intervals(&reading);

	struct profile *profile = reading.profile;

	reading.profile = NULL;
	keep_given_unit(profile, settings);
	if (!settings->collect.style.full_paths)
		profile_mask(profile, NULL);
	return profile;
}
