/* `offcpu-flame top`. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "collect/live/monitor.h"
#include "collect/os/clock.h"
#include "core/util/time_of_day.h"
#include "render/export/stall_trace.h"
#include "render/terminal/screen.h"
#include "render/terminal/stall_groups.h"
#include "render/terminal/top_view.h"
#include "render/wording/watched.h"
#include "render/wording/wording.h"

static const uint64_t refresh_ns = 500 * NS_PER_MS;

struct top {
	struct listener listener; /* first, so that it leads back here */
	struct settings *settings;
	struct monitor *monitor;
	struct top_view view;
	bool is_on_screen;
	struct outputs outputs;
	struct destination export;
	struct stall_trace trace; /* into a temporary file, until it is whole */
};

static void top_free(struct top *top)
{
	if (top->monitor)
		monitor_close(top->monitor);
	top_view_free(&top->view);
	outputs_close(&top->outputs);
	destination_close(&top->export);
	fclose_indirect(&top->trace.out);
}

static void say(struct top *top, const char *text)
{
	text_cut(&top->view.message, 0);
	text_add_printable(&top->view.message, text, strlen(text));
}

static void hear(const struct listener *listener, enum note_level level, const char *text)
{
	struct top *top = (struct top *)listener;

	if (!top->is_on_screen)
		note(&top->settings->listener, level, "%s", text);
	else if (level == NOTE_WARNING)
		say(top, text);
}

/* The line begins as hud's does, so the time at which the stall began comes last. */
static void print_stall(const struct stall_log *log, const struct stall *stall)
{
	uint32_t callee, function = stall_function(log, log->classifier, stall, &callee);
	struct text marked = {};

	add_call(&marked, log->stacks, function, callee);
	AUTO_FREE char *call = take_unmarked(&marked);
	printf("[BLOCK] %.2fms pid=%u tid=%u %s in %s%s at %s UTC\n", (double)stall->ns / NS_PER_MS,
	       stall->pid, stall->tid, stall_kind_name(stall->reason), call,
	       stall->is_open ? " (not ended)" : "",
	       format_clock_ms(stall_unix_start_ns(log, stall), true).text);
}

static void take_stall(void *context, const struct stall_log *log, const struct stall *stall)
{
	struct top *top = context;

	if (top->trace.out)
		stall_trace_add(&top->trace, log, stall);
	if (top->settings->headless && !top->settings->quiet && !top->outputs.uses_stdout)
		print_stall(log, stall);
}

static void save_view(struct top *top, const char *extension)
{
	AUTO_FREE char *name = fresh_file_name(extension);
	AUTO_PROFILE struct profile *profile = stall_log_profile(&top->view.shown, true);
	AUTO_OUTPUTS struct outputs outputs = {};
	struct settings settings = { .draw = draw_options_default(),
				     .outputs = { &(const char *){ name }, 1 } };
	struct error error;

	if (!outputs_open(&outputs, &settings, extension, &error)) {
		say(top, error.text);
		return;
	}
	AUTO_FREE char *message = format_string(
		deliver(&profile, &settings, &outputs, false) ? "Cannot write %s." : "Wrote %s",
		name);
	say(top, message);
}

/* Returns whether to go on. */
static bool obey_keys(struct top *top)
{
	struct pollfd input = { STDIN_FILENO };

	for (int key; (key = screen_key()) != NO_KEY;) {
		enum top_request request = top_view_press(&top->view, key);
		if (request == TOP_QUIT)
			return false;
		if (request != TOP_GO_ON)
			save_view(top, request == TOP_SAVE_PICTURE ? "svg" : "html");
	}
	top->settings->collect.threshold_ns = top->view.threshold_ns;
	return poll(&input, 1, 0) <= 0; /* it reports only a terminal that has gone */
}

/* Once the target has exited, only a key or a signal can change anything. */
static bool wait_for_key(int stop_fd)
{
	struct pollfd events[] = { { stop_fd, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
	poll(events, ARRAY_SIZE(events), -1);
	return !events[0].revents;
}

static void watch_on_screen(struct top *top)
{
	const struct collect_options *options = &top->settings->collect;
	struct top_view *view = &top->view;
	uint64_t next_ns = 0;

	do {
		uint64_t now = monotonic_ns();
		if (now >= next_ns) {
			top_view_take(view, monitor_log(top->monitor));
			next_ns = now + refresh_ns;
		}
		top_view_draw(view);
		if (view->has_ended) {
			next_ns = 0;
			if (!wait_for_key(options->stop_fd))
				return;
			continue;
		}

		const char *ended_by = monitor_run(top->monitor, next_ns - now, STDIN_FILENO);
		if (ended_by && (strcmp(ended_by, "exit") != 0 || options->duration_ns))
			return;
		if (ended_by) {
			say(top, "The target has exited. This is its last view; q quits.");
			view->has_ended = true;
			next_ns = 0;
		}
	} while (obey_keys(top));
}

static void watch_headless(struct top *top)
{
	while (!monitor_run(top->monitor, refresh_ns, -1)) {
		monitor_log(top->monitor);
		fflush(stdout);
	}
	fflush(stdout);
}

static void copy_file(const void *file, FILE *out)
{
	char block[BUFSIZ];
	for (size_t size; (size = fread(block, 1, sizeof(block), (FILE *)file));)
		fwrite(block, 1, size, out);
}

static bool write_export(struct top *top, struct error *error)
{
	if (!top->trace.out)
		return true;
	stall_trace_end(&top->trace, monitor_log(top->monitor));
	if (fflush(top->trace.out) || ferror(top->trace.out) || fseek(top->trace.out, 0, SEEK_SET))
		return fail(
			error,
			"cannot keep the export in a temporary file: %s; free some space, or set TMPDIR",
			strerror(errno));
	return destination_commit(&top->export, copy_file, top->trace.out, error);
}

/* Stalls wait in a file, not in memory, until the export is whole. tmpfile() ignores TMPDIR. */
static bool open_draft(FILE **draft_ret, struct error *error)
{
	AUTO_FREE char *path = format_string("%s/offcpu-flame-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return fail(error,
			    "cannot make %s: %s; set TMPDIR to a folder that you may write to",
			    path, strerror(errno));
	unlink(path);
	*draft_ret = must_have(fdopen(fd, "w+"));
	return true;
}

static bool prepare(struct top *top, struct error *error)
{
	struct settings *settings = top->settings;

	if (!target_kinds(&settings->collect))
		return fail_as(
			error, ERROR_USAGE,
			"there is no target; give the name of a process, -p PID, or -- COMMAND");
	if (!settings->headless && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return fail_as(
			error, ERROR_USAGE,
			"top needs a terminal; without one, use --headless, and perhaps --export FILE");
	if ((settings->outputs.count || settings->format) &&
	    !outputs_open(&top->outputs, settings, "text", error))
		return false;
	if (!settings->export_file)
		return true;
	top->outputs.uses_stdout |= !strcmp(settings->export_file, "-");
	return destination_open(&top->export, settings->export_file, error) &&
	       open_draft(&top->trace.out, error);
}

static int run_top(const struct command_spec *command, struct settings *settings)
{
	CLEANUP(top_free)
	struct top top = { { hear, settings->listener.most_detailed },
			   settings,
			   .export.fd = -1,
			   .view = { settings->collect.threshold_ns, settings->window_ns } };
	CLEANUP(stall_log_free) struct stall_log last = {};
	struct collect_options *options = &settings->collect;
	struct error error;

	if (!prepare(&top, &error))
		return report_error(&error);

	AUTO_CLOSE int stop_fd = options->stop_fd = catch_stop_signals();
	options->live = options->command_output_to_stderr = true;
	options->command_is_detached = !settings->headless;
	top.monitor = monitor_open(
		options, &(struct monitor_options){ settings->window_ns, take_stall, &top },
		&top.listener, &error);
	if (!top.monitor || (!settings->headless && !screen_open(&error)))
		return report_error(&error);

	before_dying = screen_rescue;
	top.is_on_screen = !settings->headless;
	(settings->headless ? watch_headless : watch_on_screen)(&top);
	screen_close();
	top.is_on_screen = false;
	monitor_stop(top.monitor);

	int status = write_export(&top, &error) ? 0 : report_error(&error);
	stall_log_copy(&last, monitor_log(top.monitor), options->threshold_ns, "");

	AUTO_TEXT struct text watched = {};

	add_watched_threads(&watched, &last);
	note(&settings->listener, last.workers.count ? NOTE_INFO : NOTE_WARNING, "%s", watched.at);

	AUTO_PROFILE struct profile *profile = stall_log_profile(&last, true);
	return deliver(&profile, settings, &top.outputs, true) ?: status;
}

const struct command_spec top_command = {
	"top",
	"NAME|TARGET",
	"watch for stalls, live",
	GROUP_TRACE | GROUP_TOP | GROUP_OUTPUT | GROUP_GENERAL,
	NULL,
	run_top,
};
