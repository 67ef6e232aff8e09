/* `offcpu-flame offcputime`: bcc's command line and exit codes, which clash with our own. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "core/formats/write_bcc.h"

enum {
	EXIT_FOLDED_WITH_OFFSETS = 1,
	EXIT_AFTER_EBPF = 3,
	EXIT_NOTHING_ATTACHED = 4,
	ENDLESS_SECONDS = 99999999,
};

enum {
	OPTION_STATE = 256,
	OPTION_IGNORED_SIZE,
	OPTION_EBPF,
};

static const struct option long_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "user-threads-only", no_argument, NULL, 'u' },
	{ "kernel-threads-only", no_argument, NULL, 'k' },
	{ "user-stacks-only", no_argument, NULL, 'U' },
	{ "kernel-stacks-only", no_argument, NULL, 'K' },
	{ "delimited", no_argument, NULL, 'd' },
	{ "folded", no_argument, NULL, 'f' },
	{ "offset", no_argument, NULL, 's' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "min-block-time", required_argument, NULL, 'm' },
	{ "max-block-time", required_argument, NULL, 'M' },
	{ "state", required_argument, NULL, OPTION_STATE },
	{ "stack-storage-size", required_argument, NULL, OPTION_IGNORED_SIZE },
	{ "perf-max-stack-depth", required_argument, NULL, OPTION_IGNORED_SIZE },
	{ "ebpf", no_argument, NULL, OPTION_EBPF },
	{},
};

static const char help[] =
	"usage: offcputime [-h] [-p PID | -t TID | -u | -k] [-U | -K] [-d] [-f | -s] [-v]\n"
	"                  [-m MIN_BLOCK_TIME] [-M MAX_BLOCK_TIME] [--state STATE] [duration]\n"
	"\nSums time off the CPU by stack, as bcc's offcputime does, with complete stacks.\n\n"
	"  duration                    whole seconds (default: until Ctrl-C)\n"
	"  -p, --pid PID[,PID]         these processes only\n"
	"  -t, --tid TID[,TID]         these threads only\n"
	"  -u, --user-threads-only     no kernel threads\n"
	"  -k, --kernel-threads-only   no user threads\n"
	"  -U, --user-stacks-only      no kernel frames\n"
	"  -K, --kernel-stacks-only    no user frames\n"
	"  -d, --delimited             mark where user frames meet kernel frames\n"
	"  -f, --folded                one line for each stack\n"
	"  -s, --offset                show offsets into functions\n"
	"  -m, --min-block-time US     keep waits at least this long (default: 1)\n"
	"  -M, --max-block-time US     keep waits at most this long\n"
	"      --state MASK            keep waits in these states: 2 is uninterruptible, 0 runnable\n"
	"  -v, --verbose               print more on standard error\n"
	"      --stack-storage-size N, --perf-max-stack-depth N\n"
	"                              accepted, and not needed\n";

struct bcc_command {
	struct collect_options collect;
	struct bcc_style style;
	bool help, verbose, ebpf;
};

static bool take_number(const char *text, const char *what, uint64_t least, uint64_t *number_ret,
			struct error *error)
{
	return (slice_to_number(slice_trim(slice_of(text)), number_ret) && *number_ret >= least) ||
	       fail_as(error, ERROR_USAGE,
		       "bad value '%s' for %s: give a whole number from %" PRIu64, text, what,
		       least);
}

static bool take_ids(const char *text, struct ids *ids, struct error *error)
{
	AUTO_FREE char *copy = copy_string(text);
	uint64_t id;

	ids->count = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (!take_number(word, "an id", 0, &id, error))
			return false;
		list_add(ids, (pid_t)MIN(id, INT32_MAX));
	}
	return true;
}

static bool take_option(struct bcc_command *command, int code, struct error *error)
{
	struct collect_options *collect = &command->collect;
	const struct {
		int code;
		bool *flag;
	} flags[] = { { 'h', &command->help },		 { 'v', &command->verbose },
		      { OPTION_EBPF, &command->ebpf },	 { 'u', &collect->user_threads },
		      { 'k', &collect->kernel_threads }, { 'U', &collect->user_only },
		      { 'K', &collect->kernel_only },	 { 'd', &command->style.delimited },
		      { 'f', &command->style.folded },	 { 's', &collect->style.offsets } };
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i].code == code)
			return *flags[i].flag = true;
	if (code == 'p' || code == 't')
		return take_ids(optarg, code == 'p' ? &collect->pids : &collect->tids, error);
	if (!take_number(optarg, code == OPTION_STATE ? "--state" : "a length or a size",
			 code != OPTION_STATE, &number, error))
		return false;
	if (code == OPTION_STATE)
		collect->state = (struct state_filter){ (uint32_t)!number << STATE_RUNNABLE,
							(uint32_t)number, optarg };
	else if (code == 'm')
		collect->min_ns = scale_rounded(number, NS_PER_US, 1);
	else if (code == 'M') /* bcc drops the fraction of a microsecond before it compares */
		collect->max_ns = add_saturated(scale_rounded(number, NS_PER_US, 1), NS_PER_US - 1);
	return true;
}

static bool parse(struct bcc_command *command, int count, char **arguments, struct error *error)
{
	struct collect_options *collect = &command->collect;
	uint64_t seconds = ENDLESS_SECONDS;

	for (int code; (code = getopt_long(count, arguments, ":hp:t:ukUKdfsvm:M:", long_options,
					   NULL)) != -1;) {
		if (code == '?' || code == ':')
			return fail_as(error, ERROR_USAGE,
				       "%s %s; `offcputime --help` lists the options",
				       arguments[optind - 1],
				       code == ':' ? "needs a value" : "is unknown or ambiguous");
		if (!take_option(command, code, error))
			return false;
	}
	if (optind < count && !take_number(arguments[optind++], "the duration", 1, &seconds, error))
		return false;
	if (optind < count)
		return fail_as(error, ERROR_USAGE,
			       "unexpected argument '%s'; give only the duration",
			       arguments[optind]);
	if (!!collect->pids.count + !!collect->tids.count + collect->user_threads +
		    collect->kernel_threads >
	    1)
		return fail_as(error, ERROR_USAGE,
			       "-p, -t, -u and -k exclude each other; give one of them");
	if (collect->user_only && collect->kernel_only)
		return fail_as(error, ERROR_USAGE,
			       "-U and -K together leave no frames; give one of them");
	if (command->style.folded && collect->style.offsets)
		return fail_as(error, (enum error_kind)EXIT_FOLDED_WITH_OFFSETS,
			       "folded lines have no offsets; give either -f or -s");
	if (collect->kernel_threads && collect->user_only)
		return fail_as(error, ERROR_USAGE,
			       "kernel threads have no user frames; leave out -k or -U");
	collect->duration_ns = seconds < ENDLESS_SECONDS ? seconds * NS_PER_S : 0;
	collect->everything = !collect->pids.count && !collect->tids.count;
	command->style.user_only = collect->user_only;
	command->style.kernel_only = collect->kernel_only;
	return true;
}

static void print_banner(const struct collect_options *options)
{
	const struct ids *ids = options->pids.count ? &options->pids : &options->tids;

	printf("Tracing off-CPU time (us) of %s", options->pids.count	    ? "PIDs "
						  : options->tids.count	    ? "TIDs "
						  : options->user_threads   ? "user threads"
						  : options->kernel_threads ? "kernel threads"
									    : "all threads");
	list_for_each(id, ids)
		printf("%s%d", id > ids->at ? "," : "", *id);
	printf(" by %s stack", options->user_only     ? "user"
			       : options->kernel_only ? "kernel"
						      : "user + kernel");
	if (options->duration_ns)
		printf(" for %llu secs.\n", options->duration_ns / NS_PER_S);
	else
		puts("... Hit Ctrl-C to end.");
	fflush(stdout);
}

static int trace(struct bcc_command *command)
{
	struct listener listener = stderr_listener(command->verbose ? NOTE_DEBUG : NOTE_WARNING);
	AUTO_CLOSE int stop_fd = catch_stop_signals();
	struct collect_outcome outcome = {};
	struct error error;

	command->collect.stop_fd = stop_fd;
	command->collect.on_start = command->style.folded ? NULL : print_banner;

	AUTO_PROFILE struct profile *profile =
		collect(&command->collect, &listener, &outcome, &error);

	if (!profile)
		return report_error(&error) == ERROR_NOT_PERMITTED ? ERROR_FAILED
								   : EXIT_NOTHING_ATTACHED;
	if (!command->style.folded)
		putchar('\n');

	uint64_t lost = write_bcc(profile, &command->style, stdout);

	if (lost)
		fprintf(stderr,
			"WARNING: %" PRIu64 " stack traces lost and could not be displayed.\n",
			lost);
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	error_set(&error, ERROR_FAILED,
		  "cannot write standard output: %s; free some space, or write elsewhere",
		  strerror(errno));
	return report_error(&error);
}

static int run_offcputime(int count, char **arguments)
{
	struct bcc_command command = { { .backend = BACKEND_BPF,
					 .no_children = true,
					 .outlives_targets = true,
					 .without_evidence = true,
					 .per_thread = true,
					 .min_ns = NS_PER_US } };
	struct error error;
	int status = 0;

	if (!parse(&command, count, arguments, &error) && !command.help) {
		status = report_error(&error);
	} else if (command.help) {
		fputs(help, stdout);
	} else if (command.ebpf) {
		puts("/* offcpu-flame's BPF programs are compiled in advance; their source is in its bpf/ folder. */");
		status = EXIT_AFTER_EBPF;
	} else {
		status = trace(&command);
	}
	collect_options_free(&command.collect);
	return status;
}

const struct command_spec offcputime_command = { "offcputime", "[OPTION...] [SECS]",
						 "bcc's offcputime, flag for flag",
						 .run_unparsed = run_offcputime };
