/*
 * `record --interval`. Each interval has a process of its own, which gets ready while the one
 * before still records. Both clip their waits at the same instant, so no time is missed or counted
 * twice, and whatever an interval takes in memory goes back when it ends.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/series.h"
#include "collect/os/clock.h"
#include "collect/os/pidfd.h"
#include "collect/targets/targets.h"

enum {
	MAX_RECORDERS = 8, /* more would mean that they cannot finish, as on a disk that hangs */
};

static const uint64_t first_lead_ns = NS_PER_S, least_lead_ns = 2 * NS_PER_S,
		      most_lead_ns = 30 * NS_PER_S;

struct recorder {
	pid_t pid;
	int handle;
	bool is_first;
	uint64_t unix_start_ns;
};

struct supervisor {
	struct settings *settings;
	struct targets targets;
	LIST(struct recorder) recorders;
	uint64_t first_start_ns, next_start_ns, end_ns;
	int folder;
	struct series series;
	int status;
	bool is_stopping;
};

static int record_interval(struct settings *settings, const struct series *series)
{
	AUTO_FREE char *name = series_file_name(settings->collect.unix_start_ns);
	AUTO_FREE char *path = format_string("%s/%s", settings->output_folder, name);
	AUTO_OUTPUTS struct outputs outputs = {};
	struct collect_outcome outcome = {};
	struct error error;

	list_add(&settings->outputs, path);
	if (!outputs_open(&outputs, settings, "recording", &error))
		return report_error(&error);
	outputs.list.at[0].destination.gzip_comment = series->mark;

	AUTO_PROFILE struct profile *profile =
		collect(&settings->collect, &settings->listener, &outcome, &error);
	text_free(&outcome.stats);
	if (!profile)
		return report_error(&error);
	/* It was stopped before it began. */
	if (!details_duration_ns(&profile->sides[AFTER].details))
		return 0;

	int status = deliver(&profile, settings, &outputs, false);
	if (!status)
		note(&settings->listener, NOTE_INFO, "Wrote %s", path);
	return status;
}

static void launch(struct supervisor *supervisor, uint64_t unix_offset_ns)
{
	struct collect_options *options = &supervisor->settings->collect;

	options->start_ns = supervisor->next_start_ns;
	options->follows_interval = options->start_ns != supervisor->first_start_ns;
	options->unix_start_ns = options->start_ns + unix_offset_ns;
	options->duration_ns =
		MIN(supervisor->settings->interval_ns, supervisor->end_ns - options->start_ns);
	supervisor->next_start_ns += options->duration_ns;

	pid_t pid = supervisor->recorders.count < MAX_RECORDERS ? fork() : -1;
	if (!pid)
		exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != options->supervisor
			     ? ERROR_FAILED
			     : record_interval(supervisor->settings, &supervisor->series));
	if (pid < 0)
		note(&supervisor->settings->listener, NOTE_WARNING,
		     "an interval is not recorded: the earlier ones have not finished, or no process can be started");
	else
		list_add(&supervisor->recorders,
			 (struct recorder){ pid, open_pidfd(pid), !options->follows_interval,
					    options->unix_start_ns });
}

static void stop(struct supervisor *supervisor)
{
	supervisor->is_stopping = true;
	list_for_each(recorder, &supervisor->recorders)
		kill(recorder->pid, SIGTERM);
}

/* What stops the first would stop them all. A later failure, such as a full disk, may pass. */
static void reap(struct supervisor *supervisor)
{
	size_t kept = 0;
	bool failed_at_once = false;

	list_for_each(recorder, &supervisor->recorders) {
		int status;
		if (waitpid(recorder->pid, &status, WNOHANG) != recorder->pid) {
			supervisor->recorders.at[kept++] = *recorder;
			continue;
		}
		close(recorder->handle);
		if (WIFSIGNALED(status))
			note(&supervisor->settings->listener, NOTE_WARNING,
			     "an interval is lost: its recorder was killed by signal %d",
			     WTERMSIG(status));
		if (status)
			supervisor->status = WIFEXITED(status) ? WEXITSTATUS(status) : ERROR_FAILED;
		failed_at_once |= status && recorder->is_first;
		series_add(&supervisor->series, recorder->unix_start_ns, supervisor->settings);
	}
	supervisor->recorders.count = kept;
	if (failed_at_once)
		stop(supervisor);
}

/* A PID that has exited may soon be another's. Names and cgroups are looked up each time. */
static bool has_targets(struct supervisor *supervisor)
{
	struct collect_options *options = &supervisor->settings->collect;
	struct targets *targets = &supervisor->targets;
	bool had_ids = options->pids.count + options->tids.count;
	size_t kept = 0;

	for (size_t i = 0; i < options->pids.count; i++) {
		if (poll(&(struct pollfd){ targets->handles.at[i], POLLIN, 0 }, 1, 0) > 0) {
			close(targets->handles.at[i]);
			continue;
		}
		targets->handles.at[kept] = targets->handles.at[i];
		options->pids.at[kept++] = options->pids.at[i];
	}
	targets->handles.count = options->pids.count = kept;
	kept = 0;
	list_for_each(tid, &options->tids)
		if (!kill(*tid, 0) || errno != ESRCH ||
		    supervisor->next_start_ns == supervisor->first_start_ns)
			options->tids.at[kept++] = *tid;
	options->tids.count = kept;
	return !had_ids || target_kinds(options);
}

static void wait_for_events(struct supervisor *supervisor, uint64_t until_ns)
{
	struct pollfd events[1 + MAX_RECORDERS] = { { supervisor->settings->collect.stop_fd, POLLIN,
						      0 } };
	uint64_t now = monotonic_ns();
	struct signalfd_siginfo signal;

	for (size_t i = 0; i < supervisor->recorders.count; i++)
		events[1 + i] = (struct pollfd){ supervisor->recorders.at[i].handle, POLLIN, 0 };
	poll(events, 1 + supervisor->recorders.count,
	     (int)MIN((until_ns - MIN(until_ns, now)) / NS_PER_MS + 1, 60000));
	if (events[0].revents && read(events[0].fd, &signal, sizeof(signal)))
		stop(supervisor);
	reap(supervisor);
}

/* How long before its interval a recorder is started. It grows whenever one was late. */
static uint64_t lead_ns(const struct settings *settings)
{
	return MIN(MIN(least_lead_ns, settings->interval_ns) + 2 * *settings->collect.late_ns,
		   MIN(most_lead_ns, settings->interval_ns * (MAX_RECORDERS / 2)));
}

static void supervise(struct supervisor *supervisor)
{
	const struct settings *settings = supervisor->settings;
	uint64_t offset = 0;

	while (!supervisor->is_stopping || supervisor->recorders.count) {
		uint64_t due = supervisor->next_start_ns -
			       MIN(lead_ns(settings), supervisor->next_start_ns),
			 now = monotonic_ns();
		uint64_t measured = clock_ns(CLOCK_REALTIME) - now;

		/* Follows the clock if it was set, and otherwise keeps the intervals end to end. */
		if (measured - offset + NS_PER_MS > 2 * NS_PER_MS)
			offset = measured;
		if (supervisor->is_stopping || now < due) {
			wait_for_events(supervisor, supervisor->is_stopping ? UINT64_MAX : due);
			continue;
		}
		if (now > supervisor->next_start_ns + settings->interval_ns / 2) {
			note(&settings->listener, NOTE_WARNING,
			     "the recorder was stopped or starved of CPU, so %s is not recorded",
			     format_time((double)(now - due)).text);
			supervisor->next_start_ns = now + first_lead_ns;
		}
		if (supervisor->next_start_ns < supervisor->end_ns && has_targets(supervisor))
			launch(supervisor, offset);
		else
			supervisor->is_stopping = true;
	}
}

static bool prepare(struct supervisor *supervisor, struct error *error)
{
	const struct settings *settings = supervisor->settings;

	if (!settings->interval_ns || !settings->output_folder)
		return fail_as(error, ERROR_USAGE,
			       "--interval and --output-dir go together; give both");
	if (settings->collect.command || settings->outputs.count || settings->format)
		return fail_as(
			error, ERROR_USAGE,
			"--interval records what runs already, into --output-dir; leave out the command, -o and --format");
	list_for_each(pid, &settings->collect.pids)
		if (!targets_add_process(&supervisor->targets, *pid, error))
			return false;
	supervisor->folder = open_given_folder(settings->output_folder, error);
	if (supervisor->folder < 0)
		return false;
	series_open(&supervisor->series, supervisor->folder, settings);
	return true;
}

int run_continuously(struct settings *settings)
{
	struct supervisor supervisor = { settings, .folder = -1,
					 .first_start_ns = monotonic_ns() + first_lead_ns };
	struct collect_options *options = &settings->collect;
	AUTO_CLOSE int stop_fd = options->stop_fd = catch_stop_signals();
	struct error error;

	options->supervisor = getpid();
	options->late_ns = mmap(NULL, sizeof(*options->late_ns), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (options->late_ns == MAP_FAILED)
		out_of_memory();
	supervisor.next_start_ns = supervisor.first_start_ns;
	supervisor.end_ns = options->duration_ns
				    ? add_saturated(supervisor.first_start_ns, options->duration_ns)
				    : UINT64_MAX;
	if (prepare(&supervisor, &error)) {
		note(&settings->listener, NOTE_INFO,
		     "Tracing into %s, a file for every %s. Ctrl-C ends it.",
		     settings->output_folder, format_time((double)settings->interval_ns).text);
		supervise(&supervisor);
	} else {
		supervisor.status = report_error(&error);
	}
	series_free(&supervisor.series);
	close_indirect(&supervisor.folder);
	targets_free(&supervisor.targets);
	free(supervisor.recorders.at);
	return supervisor.status;
}
