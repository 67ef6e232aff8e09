/*
 * `record --interval`. One recorder runs on, and is cut at the end of each interval. Now and then a
 * new one takes its place, which gets ready while the old one still records. Either way both sides
 * clip their waits at the same instant, so no time is missed or counted twice.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/writers.h"
#include "collect/os/clock.h"
#include "collect/targets/targets.h"

enum {
	SEARCH_PERIOD_MS = 500,
};

/* What a recorder learns of code, ports and processes only grows, so it is replaced at this age. */
static const uint64_t longest_life_ns = 3600 * NS_PER_S;
/* How long before its interval a new one is started, at first and at most. */
static const uint64_t least_lead_ns = NS_PER_S / 2, most_lead_ns = 30 * NS_PER_S;
/* A cut that is later than this moves to the present, or it would leave an interval overfull. */
static const uint64_t longest_delay_ns = NS_PER_S / 4;

struct run {
	struct settings *settings;
	struct targets given; /* the processes of -p that still live */
	struct writers writers;
	struct recorder *recorder;
	uint64_t born_ns; /* of that recorder */
	uint64_t end_ns, late_ns;
	int status;
};

/* A PID that has exited may soon be another's. Returns whether any target is left to look for. */
static bool drop_exited_targets(struct run *run)
{
	struct collect_options *options = &run->settings->collect;
	struct targets *given = &run->given;
	size_t kept = 0;

	for (size_t i = 0; i < options->pids.count; i++) {
		if (poll(&(struct pollfd){ given->handles.at[i], POLLIN, 0 }, 1, 0) > 0) {
			close(given->handles.at[i]);
			continue;
		}
		given->handles.at[kept] = given->handles.at[i];
		options->pids.at[kept++] = options->pids.at[i];
	}
	given->handles.count = options->pids.count = kept;
	kept = 0;
	list_for_each(tid, &options->tids)
		if (!kill(*tid, 0) || errno != ESRCH)
			options->tids.at[kept++] = *tid;
	options->tids.count = kept;
	return target_kinds(options);
}

/* A start of 0 is now. */
static struct recorder *start_recorder(struct run *run, uint64_t start_ns, struct error *error)
{
	struct collect_options options = run->settings->collect;

	options.has_intervals = true;
	options.start_ns = start_ns;
	options.unix_start_ns = start_ns ? recorder_unix_time(run->recorder, start_ns) : 0;
	options.late_ns = &run->late_ns;
	options.follows_interval = run->born_ns;
	if (run->born_ns && options.duration_ns)
		options.duration_ns =
			run->end_ns - MIN(start_ns ?: monotonic_ns(), run->end_ns - 1);
	return recorder_start(&options, &run->settings->listener, error);
}

static void adopt_recorder(struct run *run, struct recorder *recorder)
{
	run->recorder = recorder;
	run->born_ns = recorder ? recorder_start_ns(recorder) : run->born_ns;
}

/* Returns what ended the recording, or NULL once the time has come. */
static const char *record_until(struct run *run, uint64_t until_ns)
{
	for (;;) {
		const char *ended_by =
			recorder_run(run->recorder, until_ns, writers_handle(&run->writers));

		writers_reap(&run->writers);
		if (run->writers.first_failed)
			return "signal";
		if (ended_by || monotonic_ns() >= until_ns)
			return ended_by;
	}
}

/* `next` takes its place, and may be NULL. */
static void end_recorder(struct run *run, const char *ended_by, uint64_t end_ns,
			 struct recorder *next)
{
	struct error error;

	if (!recorder_end(run->recorder, ended_by, end_ns, &error))
		run->status = report_error(&error);
	else if (!run->writers.first_failed)
		writers_start(&run->writers, run->recorder, next);
	recorder_free(run->recorder);
	adopt_recorder(run, next);
}

/* NULL if the one that runs is to go on. */
static struct recorder *start_successor(struct run *run, uint64_t start_ns)
{
	bool is_wanted = !recorder_can_cut(run->recorder) ||
			 start_ns - run->born_ns >= longest_life_ns ||
			 recorder_has_other_targets(run->recorder);
	struct error error;

	if (!is_wanted || start_ns >= run->end_ns || !drop_exited_targets(run))
		return NULL;

	struct recorder *next = start_recorder(run, start_ns, &error);

	if (!next)
		note(&run->settings->listener, NOTE_WARNING, "%s", error.text);
	return next;
}

static bool cut_interval(struct run *run, uint64_t end_ns)
{
	struct error error;

	if (!recorder_cut(run->recorder, end_ns, &error)) {
		run->status = report_error(&error);
		return false;
	}
	writers_start(&run->writers, run->recorder, NULL);
	recorder_next_interval(run->recorder);
	return true;
}

/* Returns what ended the recording, or NULL if another interval follows. */
static const char *record_interval(struct run *run, uint64_t end_ns)
{
	uint64_t lead_ns = MIN(least_lead_ns + 2 * run->late_ns, most_lead_ns);
	const char *ended_by = record_until(run, end_ns - MIN(lead_ns, run->settings->interval_ns));
	struct recorder *next = ended_by ? NULL : start_successor(run, end_ns);

	ended_by = ended_by ?: record_until(run, next ? recorder_start_ns(next) : end_ns);

	uint64_t now_ns = monotonic_ns();

	if (ended_by) {
		recorder_free(next);
		end_recorder(run, ended_by, now_ns, NULL);
	} else if (next) {
		end_recorder(run, "duration", recorder_start_ns(next), next);
	} else if (recorder_can_cut(run->recorder) &&
		   !cut_interval(run, now_ns > end_ns + longest_delay_ns ? now_ns : end_ns)) {
		return "signal";
	}
	return ended_by;
}

static const char *record_intervals(struct run *run)
{
	uint64_t interval_ns = run->settings->interval_ns, end_ns = run->born_ns;
	const char *ended_by = NULL;

	while (!ended_by) {
		end_ns = add_saturated(end_ns, interval_ns);
		if (end_ns < recorder_start_ns(run->recorder) + interval_ns / 2)
			end_ns = add_saturated(recorder_start_ns(run->recorder), interval_ns);
		ended_by = record_interval(run, end_ns);
	}
	return ended_by;
}

static bool has_found_targets(struct run *run)
{
	CLEANUP(targets_free) struct targets found = {};
	struct error error;

	return targets_open(&found, &run->settings->collect, NULL, &error);
}

/* The targets have exited. Returns whether a recorder has begun on those that took their place. */
static bool find_targets_again(struct run *run)
{
	const struct collect_options *options = &run->settings->collect;
	struct pollfd stop = { options->stop_fd, POLLIN, 0 };
	struct signalfd_siginfo signal;
	struct error error;

	drop_exited_targets(run);
	if (!options->names.count && !options->cgroup && !options->container) {
		note(&run->settings->listener, NOTE_WARNING,
		     "the target has exited, so the recording ends; to go on across restarts, give -n NAME or --cgroup in place of its id");
		return false;
	}
	note(&run->settings->listener, NOTE_INFO,
	     "The target has exited. Recording goes on when it is back.");
	while (!run->recorder && monotonic_ns() < run->end_ns) {
		if (poll(&stop, 1, SEARCH_PERIOD_MS) > 0 && read(stop.fd, &signal, sizeof(signal)))
			return false;
		writers_reap(&run->writers);
		if (!has_found_targets(run))
			continue;
		adopt_recorder(run, start_recorder(run, 0, &error));
		if (!run->recorder)
			note(&run->settings->listener, NOTE_WARNING, "%s", error.text);
	}
	return run->recorder;
}

static bool check_options(const struct settings *settings, struct error *error)
{
	if (!settings->interval_ns || !settings->output_folder)
		return fail_as(error, ERROR_USAGE,
			       "--interval and --output-dir go together; give both");
	if (settings->collect.command || settings->outputs.count || settings->format)
		return fail_as(
			error, ERROR_USAGE,
			"--interval records what runs already, into --output-dir; leave out the command, -o and --format");
	return true;
}

static bool start_run(struct run *run, int folder, struct error *error)
{
	const struct settings *settings = run->settings;

	/* The first file comes only at the end of its interval. */
	if (faccessat(folder, ".", W_OK, AT_EACCESS))
		return fail(
			error,
			"cannot write to %s: %s; give --output-dir a folder that you may write to",
			settings->output_folder, strerror(errno));
	list_for_each(pid, &settings->collect.pids)
		if (!targets_add_process(&run->given, *pid, error))
			return false;
	series_open(&run->writers.series, folder, settings);
	adopt_recorder(run, start_recorder(run, 0, error));
	if (!run->recorder)
		return false;
	run->end_ns = add_saturated(run->born_ns, settings->collect.duration_ns ?: UINT64_MAX);
	note(&settings->listener, NOTE_INFO, "Writing a file for every %s into %s.",
	     format_time((double)settings->interval_ns).text, settings->output_folder);
	return true;
}

int run_continuously(struct settings *settings)
{
	struct run run = { settings, .writers.settings = settings };
	AUTO_CLOSE int stop_fd = settings->collect.stop_fd = catch_stop_signals();
	struct error error;

	if (!check_options(settings, &error))
		return report_error(&error);

	AUTO_CLOSE int folder = open_given_folder(settings->output_folder, &error);

	if (folder >= 0 && start_run(&run, folder, &error)) {
		while (!strcmp(record_intervals(&run), "exit") && find_targets_again(&run))
			;
	} else {
		run.status = report_error(&error);
	}
	recorder_free(run.recorder);
	writers_wait(&run.writers);
	writers_free(&run.writers);
	targets_free(&run.given);
	return run.status ?: run.writers.status;
}
