#include "collect/collect.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "collect/clock.h"
#include "collect/command.h"
#include "collect/facts.h"
#include "collect/targets.h"

enum {
	DRAIN_INTERVAL_NS = 200000000,
	/* We must keep up with a target that has thousands of runnable threads. */
	COLLECTOR_NICENESS = -15,
};

struct session {
	const struct collect_options *options;
	const struct listener *listener;
	struct targets targets;
	struct command command;
	struct programs *programs;
	struct intake intake;
	struct recording_facts facts;
};

static void session_free(struct session *session)
{
	command_end(&session->command, NULL, 0);
	intake_free(&session->intake);
	programs_free(session->programs);
	targets_free(&session->targets);
}

/* Comes after the command's fork, which keeps the old settings. Failure only lowers our limits. */
static void take_resources(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	setpriority(PRIO_PROCESS, 0, COLLECTOR_NICENESS);
}

static bool adopt_targets(struct session *session, struct error *error)
{
	const struct collect_options *options = session->options;
	AUTO_TEXT struct text unused = {};

	if (options->command &&
	    !programs_add_target(session->programs, session->command.pid, error))
		return false;
	list_for_each(pid, &options->pids)
		if (!programs_add_target(session->programs, *pid, error))
			return false;
	list_for_each(tid, &options->tids)
		if (!programs_add_target(session->programs, *tid | TARGET_THREAD, error))
			return false;
	for (int pass = 0; pass < 2; pass++)
		if (!programs_iterate(session->programs, ITERATOR_ADOPT, &unused, error))
			return false;
	/* This hook has missed the switch-out of the threads that are waiting already. */
	return programs_hook(session->programs) != HOOK_SWITCH_OUT ||
	       intake_snapshot(&session->intake, error);
}

static bool prepare(struct session *session, struct error *error)
{
	const struct collect_options *options = session->options;

	if (options->command && !(command_fork(&session->command, options, error) &&
				  targets_watch(&session->targets, session->command.pid, error)))
		return false;
	take_resources();
	if (!targets_open(&session->targets, options, error))
		return false;
	session->programs = programs_load(options, session->listener, error);
	return session->programs && intake_init(&session->intake, session->programs, error) &&
	       adopt_targets(session, error);
}

static bool start(struct session *session, struct error *error)
{
	const struct collect_options *options = session->options;
	volatile struct control *control = programs_control(session->programs);
	struct recording_facts *facts = &session->facts;
	uint64_t id = 0;

	facts->unix_start_ns = clock_ns(CLOCK_REALTIME);
	facts->own_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	facts->start_ns = monotonic_ns();
	/* The kernel gets the end in advance, so that it holds even if we are woken late. */
	facts->end_ns = options->duration_ns ? add_saturated(facts->start_ns, options->duration_ns)
					     : UINT64_MAX;
	control->end_ns = facts->end_ns;
	control->start_ns = facts->start_ns;
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = facts->unix_start_ns;
	snprintf(facts->id, sizeof(facts->id), "%016" PRIx64, id);
	facts->target = text_string(&session->targets.description);
	if (options->command && !command_release(&session->command, options->command[0], error))
		return false;
	if (options->duration_ns)
		note(session->listener, NOTE_INFO, "Tracing %s for %s. Ctrl-C ends it early.",
		     facts->target, format_time((double)options->duration_ns).text);
	else
		note(session->listener, NOTE_INFO, "Tracing %s until it exits or you press Ctrl-C.",
		     facts->target);
	return true;
}

/* Returns what ended the recording. */
static const char *record_until_end(struct session *session)
{
	uint64_t end = session->facts.end_ns, next_drain = monotonic_ns() + DRAIN_INTERVAL_NS;

	for (;;) {
		int handle = targets_next_handle(&session->targets);
		uint64_t now = monotonic_ns(), wake = MIN(next_drain, end);

		if (now >= end)
			return "duration";
		if (handle < 0 && (!session->targets.has_threads ||
				   !programs_counters(session->programs)->live_threads))
			return "exit";

		uint64_t wait_ns = wake > now ? wake - now : 0;
		struct timespec timeout = { (time_t)(wait_ns / NS_PER_S),
					    (long)(wait_ns % NS_PER_S) };
		struct pollfd events[] = { { session->options->stop_fd, POLLIN, 0 },
					   { programs_ring_fd(session->programs), POLLIN, 0 },
					   { handle, POLLIN, 0 } };

		ppoll(events, ARRAY_SIZE(events), &timeout, NULL);
		if (events[0].revents)
			return "signal";
		if (events[2].revents)
			continue;
		/* A sum may only be read once the stack that it names has been. */
		if (intake_drain_ring(&session->intake, monotonic_ns() + DRAIN_INTERVAL_NS / 10) &&
		    monotonic_ns() >= next_drain) {
			intake_drain_sums(&session->intake);
			next_drain = monotonic_ns() + DRAIN_INTERVAL_NS;
		}
	}
}

static struct command_outcome end_command(struct session *session)
{
	AUTO_FREE LIST(pid_t) descendants = {};

	list_for_each(thread, &session->intake.ledger.threads)
		if (thread->alive && thread->pid && thread->tid == thread->pid)
			list_add(&descendants, (pid_t)thread->pid);

	struct command_outcome outcome =
		command_end(&session->command, descendants.at, descendants.count);

	/* Ctrl-C reaches the command too, and that is no failure of its own. */
	outcome.failed &= strcmp(session->facts.ended_by, "signal") != 0;
	return outcome;
}

struct profile *collect(const struct collect_options *options, const struct listener *listener,
			struct command_outcome *outcome_ret, struct error *error)
{
	CLEANUP(session_free) struct session session = { .options = options, .listener = listener };
	struct recording_facts *facts = &session.facts;

	if (!prepare(&session, error) || !start(&session, error))
		return NULL;
	facts->ended_by = record_until_end(&session);

	uint64_t now = monotonic_ns();

	programs_control(session.programs)->end_ns = facts->end_ns = MIN(facts->end_ns, now);
	facts->own_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - facts->own_cpu_ns;
	if (!intake_finish(&session.intake, error))
		return NULL;
	*outcome_ret = end_command(&session);

	struct profile *profile = profile_new();
	struct naming_input input = { options, &session.intake.ledger,
				      &session.intake.unwinder.code, facts->id };

	if (!name_stacks(&input, profile, &facts->coverage, error)) {
		profile_free(profile);
		return NULL;
	}
	if (facts->coverage.kernel_names_hidden)
		note(listener, NOTE_WARNING,
		     "the kernel hides its addresses, so kernel frames have no names; run with CAP_SYSLOG, and kernel.kptr_restrict below 2");
	add_recording_details(&profile->sides[AFTER].details, facts, options, &session.intake);
	return profile;
}
