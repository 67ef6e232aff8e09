#include "cli/writers.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "collect/os/pidfd.h"
#include "collect/os/priority.h"

enum {
	MAX_WRITERS = 8, /* more would mean that they cannot finish, as on a disk that hangs */
	REAPING_PERIOD_MS = 1000,
};

void writers_free(struct writers *writers)
{
	series_free(&writers->series);
	free(writers->running.at);
}

static int write_interval(struct writers *writers, struct recorder *recorder)
{
	struct settings *settings = writers->settings;
	AUTO_FREE char *name = series_file_name(recorder_unix_start_ns(recorder));
	AUTO_FREE char *path = format_string("%s/%s", settings->output_folder, name);
	AUTO_OUTPUTS struct outputs outputs = {};
	struct collect_outcome outcome = {};
	struct error error;

	list_add(&settings->outputs, path);
	if (!outputs_open(&outputs, settings, "recording", &error))
		return report_error(&error);
	outputs.list.at[0].destination.gzip_comment = writers->series.mark;

	AUTO_PROFILE struct profile *profile = recorder_take_profile(recorder, &outcome, &error);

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

void writers_start(struct writers *writers, struct recorder *recorder, struct recorder *other)
{
	writers_reap(writers);

	pid_t pid = writers->running.count < MAX_WRITERS ? fork() : -1;

	if (!pid) {
		recorder_leave(recorder);
		recorder_leave(other);
		priority_for_bulk_work();
		_exit(write_interval(writers, recorder));
	}
	if (pid > 0) {
		list_add(&writers->running,
			 (struct writer){ pid, open_pidfd(pid), recorder_unix_start_ns(recorder) });
		return;
	}
	note(&writers->settings->listener, NOTE_WARNING,
	     "an interval is lost: the earlier ones have yet to be written, or no process can be started");
	writers->status = ERROR_FAILED;
}

int writers_handle(const struct writers *writers)
{
	return writers->running.count ? writers->running.at[0].handle : -1;
}

static void take_status(struct writers *writers, const struct writer *writer, int status)
{
	close(writer->handle);
	if (WIFSIGNALED(status))
		note(&writers->settings->listener, NOTE_WARNING,
		     "an interval is lost: its writer was killed by signal %d", WTERMSIG(status));
	if (status)
		writers->status = WIFEXITED(status) ? WEXITSTATUS(status) : ERROR_FAILED;
	writers->first_failed |= status && !writers->finished;
	writers->finished++;
	series_add(&writers->series, writer->unix_start_ns, writers->settings);
}

void writers_reap(struct writers *writers)
{
	size_t kept = 0;

	list_for_each(writer, &writers->running) {
		int status;

		if (waitpid(writer->pid, &status, WNOHANG) == writer->pid)
			take_status(writers, writer, status);
		else
			writers->running.at[kept++] = *writer;
	}
	writers->running.count = kept;
}

void writers_wait(struct writers *writers)
{
	struct signalfd_siginfo signal;

	while (writers->running.count) {
		struct pollfd events[] = { { writers->settings->collect.stop_fd, POLLIN, 0 },
					   { writers_handle(writers), POLLIN, 0 } };

		poll(events, ARRAY_SIZE(events), REAPING_PERIOD_MS);
		if (events[0].revents && read(events[0].fd, &signal, sizeof(signal)))
			list_for_each(writer, &writers->running)
				kill(writer->pid, SIGTERM);
		writers_reap(writers);
	}
}
