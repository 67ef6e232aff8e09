#include "collect/live/monitor.h"

#include "collect/live/stall_detector.h"
#include "collect/os/clock.h"
#include "collect/os/homes.h"
#include "collect/runtimes/jit.h"
#include "collect/session.h"
#include "core/util/secrets.h"

enum {
	/* Past either of these, all that is known of stacks is forgotten and learned again. */
	MAX_KNOWN_STACKS = 8000,
	MAX_KNOWN_CALLS = 200000,
};

/* Idle waits are worked out again at this interval, even if no wait was new. */
static const uint64_t judging_interval_ns = 5 * NS_PER_S;

struct watched_thread {
	uint32_t serial;
	struct worker worker;
	enum loop loop;
	bool serves; /* it has held a request, or waited for clients */
	struct stall_detector detector;
	struct sum_key open_key; /* of the wait that it was last found in */
	uint64_t open_since_ns;
};

struct source_line {
	char *file; /* as it is shown */
	uint32_t line;
};

struct monitor {
	struct session session;
	struct monitor_options options;
	struct stack_symbolizer stack_symbolizer;
	struct live_stacks live_stacks;
	struct stall_log log;
	struct lines homes;
	/* Kept, since a search of the debug information costs more than all else in a stall. */
	LIST(struct source_line) source_lines;
	struct hashmap source_line_of_location;
	LIST(struct watched_thread) threads;
	struct hashmap thread_of_serial;
	struct found_stalls found;
	uint64_t judged_ns, lost, exited_workers;
	bool stopped;
};

static struct judging judging_of(struct monitor *monitor)
{
	return (struct judging){ &monitor->live_stacks, monitor->session.options->threshold_ns,
				 &monitor->found };
}

static void begin_live_stacks(struct monitor *monitor)
{
	monitor->live_stacks = (struct live_stacks){ &monitor->stack_symbolizer,
						     monitor->log.stacks,
						     { monitor->log.stacks } };
}

struct monitor *monitor_open(const struct collect_options *options,
			     const struct monitor_options *more, const struct listener *listener,
			     struct error *error)
{
	struct monitor *monitor = allocate(1, sizeof(*monitor));

	monitor->session = (struct session){ .options = options, .listener = listener };
	monitor->options = *more;
	/* Nothing is downloaded: the view would freeze meanwhile. */
	monitor->stack_symbolizer =
		(struct stack_symbolizer){ &monitor->session.raw,
					   { options->style, { .given_up = true }, true } };
	monitor->log.stacks = profile_new();
	list_home_folders(&monitor->homes);
	begin_live_stacks(monitor);
	stack_symbolizer_init(&monitor->stack_symbolizer);
	if (!session_start(&monitor->session, error)) {
		monitor_close(monitor);
		return NULL;
	}
	monitor->log.target = printable_copy(monitor->session.facts.target);
	monitor->log.unix_start_ns = monitor->session.facts.unix_start_ns;
	return monitor;
}

void monitor_close(struct monitor *monitor)
{

	jit_codes_warn(&monitor->session.raw.unwinder.code, monitor->session.listener);
	list_for_each(thread, &monitor->threads)
		stall_detector_free(&thread->detector);
	free(monitor->threads.at);
	free(monitor->found.at);
	lines_free(&monitor->homes);
	hashmap_free(&monitor->thread_of_serial);
	live_stacks_free(&monitor->live_stacks);
	stack_symbolizer_free(&monitor->stack_symbolizer);
	list_for_each(source, &monitor->source_lines)
		free(source->file);
	free(monitor->source_lines.at);
	hashmap_free(&monitor->source_line_of_location);
	stall_log_free(&monitor->log);
	session_free(&monitor->session);
	free(monitor);
}

static struct watched_thread *thread_seen(struct monitor *monitor, const struct sum_key *key,
					  uint32_t pid, uint32_t tid)
{
	struct watched_thread *thread =
		list_find_or_add(&monitor->threads, &monitor->thread_of_serial, key->thread,
				 (struct watched_thread){ key->thread, { pid, tid } });
	thread->serves |= (key->evidence & (SEEN_REQUEST | SEEN_ON_NEW_WORK)) != 0;
	if (!key->stack)
		return thread;

	const char *comm = aggregates_stack(&monitor->session.raw.aggregates, key->stack)->comm;
	const struct live_stack *live_stack = live_stack_of(&monitor->live_stacks, key);
	AUTO_TEXT struct text name = {};
	text_add_printable(&name, comm, strnlen(comm, COMM_SIZE));
	snprintf(thread->worker.name, sizeof(thread->worker.name), "%s", text_string(&name));
	thread->loop = live_stack->in_blocking_pool && thread->loop != LOOP_EPOLL && live_stack->reason != REASON_RUNNING &&
			       !reason_is_cpu_wait(live_stack->reason) ? LOOP_NONE : live_stack->loop ?: thread->loop;
	return thread;
}

static bool is_worker(const struct monitor *monitor, const struct watched_thread *thread)
{
	const char *prefix = monitor->session.options->worker_prefix;

	/* The kernel keeps only the start of a long name. */
	if (prefix)
		return !strncmp(thread->worker.name, prefix, MIN(strlen(prefix), COMM_SIZE - 1));
	return thread->loop || thread->serves || !monitor->log.loop;
}

static struct source_line find_source_line(struct monitor *monitor, uint64_t number)
{
	const struct location *location =
		&monitor->session.raw.unwinder.code.locations.at[number - 1];
	struct source_line source = {};
	const char *file =
		file_of_location(&monitor->stack_symbolizer.symbolizer, location, &source.line);

	source.file = monitor->session.options->style.full_paths ? copy_string(file)
								 : mask_path(file, &monitor->homes);
	return source;
}

static void log_stall(struct monitor *monitor, const struct watched_thread *thread,
		      const struct found_stall *found, bool is_open)
{
	struct stall_log *log = &monitor->log;
	struct stall stall = { found->end_ns - monitor->session.facts.start_ns,
			       .pid = thread->worker.pid,
			       thread->worker.tid,
			       found->cpu,
			       found->node,
			       .reason = found->reason,
			       is_open };

	if (!is_worker(monitor, thread))
		return;
	stall.ns = MIN(found->ns, stall.end_ns);
	if (found->location) {
		const struct source_line *source = list_find_or_add(
			&monitor->source_lines, &monitor->source_line_of_location, found->location,
			find_source_line(monitor, found->location));

		stall.file = profile_name(log->stacks, slice_of(source->file));
		stall.line = source->line;
	}
	stall_log_add(log, stall);
	if (monitor->options.on_stall && (!is_open || monitor->stopped))
		monitor->options.on_stall(monitor->options.context, log, list_last(&log->stalls));
}

static void log_found(struct monitor *monitor, const struct watched_thread *thread)
{
	list_for_each(found, &monitor->found)
		log_stall(monitor, thread, found, false);
	monitor->found.count = 0;
}

/* All are counted before any is judged, so that a new stack is not taken for a stall too soon. */
static void survey(struct monitor *monitor, uint64_t now)
{
	struct raw_profile *raw = &monitor->session.raw;

	list_for_each(seen, &raw->observations) {
		struct watched_thread *thread =
			thread_seen(monitor, &seen->wait.key, seen->pid, seen->wait.tid);
		if (seen->enters_poll && !thread->loop)
			thread->loop = LOOP_EPOLL;
		live_stacks_count_wait(&monitor->live_stacks, &seen->wait.key, seen->wait.tid,
				       seen->wait.ns);
	}
	list_for_each(open, &raw->open_waits) {
		struct sum_key key = { open->stack, .thread = open->wait.serial,
				       .state = open->wait.state, .evidence = open->wait.evidence };
		struct watched_thread *thread =
			thread_seen(monitor, &key, open->wait.pid, open->wait.tid);
		if (!open->wait.has_head)
			continue;
		thread->open_key = key;
		thread->open_since_ns = open->wait.since_ns;
		if (key.stack && !thread->loop && live_stack_of(&monitor->live_stacks, &key)->parks)
			thread->loop = LOOP_EPOLL;
		live_stacks_count_wait(
			&monitor->live_stacks, &key, open->wait.tid,
			now - MAX(open->wait.since_ns, monitor->session.facts.start_ns));
	}
	if (monitor->live_stacks.has_new_wait_site ||
	    now - monitor->judged_ns > judging_interval_ns) {
		live_stacks_find_idle_waits(&monitor->live_stacks);
		monitor->judged_ns = now;
	}
}

/* Once the first loop is in sight, the stalls of other threads no longer count. */
static void list_workers(struct monitor *monitor)
{
	struct stall_log *log = &monitor->log;
	bool had_loop = log->loop;

	list_for_each(thread, &monitor->threads)
		if (thread->loop && (!log->loop || thread->loop < log->loop))
			log->loop = thread->loop;
	if (log->loop && !had_loop)
		monitor->exited_workers = 0;
	log->exited_workers = monitor->exited_workers;
	log->workers.count = 0;
	list_for_each(thread, &monitor->threads)
		if (is_worker(monitor, thread))
			list_add(&log->workers, thread->worker);
	if (had_loop || !log->loop)
		return;

	size_t kept = 0;
	list_for_each(stall, &log->stalls)
		list_for_each(worker, &log->workers)
			if (worker->tid == stall->tid)
				log->stalls.at[kept++] = *stall;
	log->stalls.count = kept;
}

static struct watched_thread *thread_of(struct monitor *monitor, uint32_t serial)
{
	uint32_t number = hashmap_get(&monitor->thread_of_serial, serial);
	return number ? &monitor->threads.at[number - 1] : NULL;
}

static void end_run(struct monitor *monitor, struct watched_thread *thread)
{
	struct judging judging = judging_of(monitor);
	stall_detector_check(&thread->detector, UINT64_MAX, &judging, &(struct found_stall){});
	log_found(monitor, thread);
}

static void forget_exited(struct monitor *monitor)
{
	struct aggregates *aggregates = &monitor->session.raw.aggregates;

	list_for_each(exited, &aggregates->threads) {
		struct watched_thread *thread = thread_of(monitor, exited->serial);
		if (!thread)
			continue;
		end_run(monitor, thread);
		monitor->exited_workers += is_worker(monitor, thread);
		stall_detector_free(&thread->detector);
		*thread = monitor->threads.at[--monitor->threads.count];
		hashmap_set(&monitor->thread_of_serial, thread->serial,
			    thread - monitor->threads.at + 1);
		hashmap_remove(&monitor->thread_of_serial, exited->serial);
	}
	/* One stays, as the sign that a cgroup has had threads. */
	aggregates->threads.count = MIN(aggregates->threads.count, 1);
}

static void log_open_stalls(struct monitor *monitor, uint64_t now)
{
	struct judging judging = judging_of(monitor);
	AUTO_FREE struct found_stalls open = {};
	struct found_stall stall;

	/* Those that have ended come first, as adding one may merge the list. */
	list_for_each(thread, &monitor->threads) {
		list_add(&open, stall_detector_check(&thread->detector, now, &judging, &stall)
					? stall
					: (struct found_stall){});
		log_found(monitor, thread);
	}
	for (size_t i = 0; i < open.count; i++)
		if (open.at[i].ns)
			log_stall(monitor, &monitor->threads.at[i], &open.at[i], true);

	list_for_each(listed, &monitor->session.raw.open_waits) {
		const struct watched_thread *thread = thread_of(monitor, listed->wait.serial);
		uint64_t since = MAX(listed->wait.since_ns, monitor->session.facts.start_ns);
		if (!thread || !thread->open_key.stack ||
		    thread->open_since_ns != listed->wait.since_ns ||
		    thread->detector.last_ns > since ||
		    now - MIN(now, since) < judging.threshold_ns)
			continue;
		const struct live_stack *live_stack =
			live_stack_of(&monitor->live_stacks, &thread->open_key);
		stall = stall_of_wait(&monitor->live_stacks, live_stack, now, now - since);
		if (!live_stack_is_rest(&monitor->live_stacks, live_stack))
			log_stall(monitor, thread, &stall, true);
	}
}

static void start_over(struct monitor *monitor)
{
	struct aggregates *aggregates = &monitor->session.raw.aggregates;
	struct stall_log kept = {};

	list_for_each(thread, &monitor->threads) {
		end_run(monitor, thread);
		thread->detector.resting_calls.count = thread->open_key.stack = 0;
	}
	stall_log_copy(&kept, &monitor->log, 0, "");
	stall_log_free(&monitor->log);
	monitor->log = kept;
	live_stacks_free(&monitor->live_stacks);
	begin_live_stacks(monitor);

	monitor->session.backend->start_over(monitor->session.state);
	names_free(&aggregates->stacks);
	hashmap_free(&aggregates->stack_of_id);
}

static void update(struct monitor *monitor)
{
	struct session *session = &monitor->session;
	struct stall_log *log = &monitor->log;
	struct judging judging = judging_of(monitor);
	uint64_t now = MIN(monotonic_ns(), session->facts.end_ns), lost = monitor->lost;
	struct error error;

	if (!session->backend->list_open_waits(session->state, judging.threshold_ns, &monitor->lost,
					       &error))
		note(session->listener, NOTE_WARNING, "%s", error.text);
	log->lost += monitor->lost - lost;
	log->threshold_ns = judging.threshold_ns;
	log->now_ns = now - session->facts.start_ns;
	stall_log_age(log, monitor->options.window_ns
				   ? log->now_ns - MIN(log->now_ns, monitor->options.window_ns)
				   : 0);

	survey(monitor, now);
	list_workers(monitor);
	list_for_each(seen, &session->raw.observations) {
		struct watched_thread *thread = thread_of(monitor, seen->wait.key.thread);
		stall_detector_observe(&thread->detector, seen, &judging);
		log_found(monitor, thread);
	}
	session->raw.observations.count = 0;
	forget_exited(monitor);
	if (names_limit(&session->raw.aggregates.stacks) > MAX_KNOWN_STACKS ||
	    monitor->live_stacks.calls.count > MAX_KNOWN_CALLS)
		start_over(monitor);
	log_open_stalls(monitor, now);
}

void monitor_stop(struct monitor *monitor)
{
	if (monitor->stopped)
		return;
	monitor->stopped = true;
	monitor->session.facts.ended_by = monitor->session.facts.ended_by ?: "signal";
	update(monitor);
	monitor->session.backend->close(monitor->session.state);
	monitor->session.state = NULL;
}

const char *monitor_run(struct monitor *monitor, uint64_t for_ns, int fd)
{
	struct recording_facts *facts = &monitor->session.facts;

	if (!monitor->stopped &&
	    (facts->ended_by = session_run(&monitor->session, monotonic_ns() + for_ns, fd)))
		monitor_stop(monitor);
	return facts->ended_by;
}

const struct stall_log *monitor_log(struct monitor *monitor)
{
	if (!monitor->stopped)
		update(monitor);
	return &monitor->log;
}
