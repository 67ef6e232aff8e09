/* `offcpu-flame TARGET` and `offcpu-flame record`, which differ only in their default format. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "core/analysis/select/range.h"

int catch_stop_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN) /* as under nohup */
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	/* If our parent ignored this, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int report_command_failure(const char *name, int wait_status)
{
	struct error error;

	if (WIFSIGNALED(wait_status))
		error_set(&error, ERROR_FAILED,
			  "%s was killed by signal %d (%s); its profile was still written", name,
			  WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
	else
		error_set(&error, ERROR_FAILED,
			  "%s failed with exit status %d; its profile was still written", name,
			  WEXITSTATUS(wait_status));
	return report_error(&error);
}

int run_record(const struct command_spec *command, struct settings *settings)
{
	AUTO_OUTPUTS struct outputs outputs = {};
	struct collect_outcome outcome = {};
	struct error error;

	if (asks_about_events(settings))
		return tell_about_events(settings);
	if (settings->inputs.count) {
		error_set(
			&error, ERROR_USAGE,
			"unknown command or argument '%s'; put -- before a program to record it, use `offcpu-flame render` for a file, or see --help",
			settings->inputs.at[0]);
		return report_error(&error);
	}
	if (!target_kinds(&settings->collect)) {
		print_brief_help(stderr, &main_command);
		return ERROR_USAGE;
	}
	if (settings->interval_ns || settings->output_folder || settings->kept_files > 0)
		return run_continuously(settings);
	if (!outputs_open(&outputs, settings, command->default_format, &error))
		return report_error(&error);

	if (!settings->collect.timeline &&
	    (outputs.needs_timeline || range_is_set(settings->waits.range))) {
		error_set(&error, ERROR_USAGE, "%s needs single waits; add --timeline",
			  outputs.needs_timeline ? "a trace" : "a range");
		return report_error(&error);
	}

	AUTO_CLOSE int stop_fd = catch_stop_signals();

	settings->collect.stop_fd = stop_fd;
	settings->collect.command_output_to_stderr = outputs.uses_stdout;

	AUTO_PROFILE struct profile *profile =
		collect(&settings->collect, &settings->listener, &outcome, &error);

	if (!profile)
		return report_error(&error);

	int status = deliver(&profile, settings, &outputs, true);

	fputs(text_string(&outcome.stats), stderr);
	text_free(&outcome.stats);
	return outcome.command.failed ? report_command_failure(settings->collect.command[0],
							       outcome.command.wait_status)
				      : status;
}

const struct command_spec main_command = {
	"",    "TARGET [-d TIME]", "record, then draw", GROUPS_OF_RECORDING | GROUPS_OF_ALL,
	"svg", run_record,
};

const struct command_spec record_command = {
	"record",
	"TARGET [-d TIME]",
	"record into a folded file",
	GROUP_CONTINUOUS | GROUPS_OF_RECORDING | GROUPS_OF_ALL,
	"recording",
	run_record,
};
