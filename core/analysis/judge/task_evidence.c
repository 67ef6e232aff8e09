/*
 * Most suspended tasks are idle: workers on an empty queue, tickers, connections between two
 * requests. These are the signs that one holds a request, the strongest first:
 *
 *   - it runs under a server's handler, which the rules name, or the recorder saw its request;
 *   - such a task started it, and now waits in the function that did;
 *   - in a server with no known handler: it begins in the function that waits for a client;
 *   - failing that too, it came and went during the recording.
 *
 * A stream or a leaked task looks the same as a slow request. But the requests' own time is known,
 * so a doubtful task counts only as far as that has room for it. Otherwise it is "unclear".
 */
#include "core/analysis/judge/task_evidence.h"

#include "core/analysis/judge/limits.h"
#include "core/profile/frame.h"

/* Samples are that far off, and requests can lie partly outside the recording. */
static const double allowance = 1.3;

/* One wait, with what the frames of its stack say. */
struct task_wait {
	const struct classified_stack *wait;
	uint32_t evidence;
	double ns;
	uint32_t tags;		   /* of all its frames */
	uint32_t program, entry;   /* names: its first frame, and the first of its own */
	struct slice inner, outer; /* the program's own functions; empty if it has none */
	const char *creator;	   /* or NULL */
	bool is_resting, has_words, is_call;
	bool is_doubtful; /* it looks like a request's, and may be none */
};

struct task_waits {
	struct task_wait *at;
	size_t count, capacity;
};

static struct task_wait describe(const struct waits *tasks, const struct classified_stack *wait,
				 struct classifier *classifier)
{
	const struct stack_detail *detail = wait_details(tasks, wait);
	struct task_wait task = { wait, detail->evidence, (double)wait->weight * tasks->unit.ns };
	AUTO_FREE struct path path = {};
	const struct cause *creator;

	tree_get_path(&tasks->profile->tree, wait->node, &path);
	task.program = path.at[0];
	for (size_t i = 1; i < path.count; i++) {
		struct traits traits = classifier_traits(classifier, path.at[i]);
		struct slice name = names_slice(&tasks->profile->names, path.at[i]);

		task.tags |= traits.tags;
		if (traits.library || traits.unnamed)
			continue;
		task.inner = frame_function(frame_without_line(frame_without_suffix(name)));
		if (!task.entry) {
			task.entry = path.at[i];
			task.outer = task.inner;
		}
	}

	struct stack_shape shape = classify_stack(classifier, &path);

	task.is_resting = shape.judgement && shape.judgement->judgement != RULE_SAYS_STALL;
	task.has_words = shape.meaning && shape.meaning->words;
	task.is_call = task.has_words && shape.meaning->reason == REASON_NETWORK;
	if (causes_heaviest(&detail->stats.causes, CAUSE_CREATOR, &creator, 1))
		task.creator = creator->name;
	return task;
}

static bool is_main(const struct task_wait *task)
{
	return task->evidence & EVIDENCE_MAIN_THREAD;
}

static bool is_in_handler(const struct task_wait *task)
{
	return task->tags & TAG_HANDLER || task->evidence & EVIDENCE_REQUEST;
}

/* "example.com/shop/db.(*Pool).Get" is in "example.com/shop/db.". */
static struct slice package_of(struct slice function)
{
	const char *last = memrchr(function.at, '/', function.length) ?: function.at;
	const char *dot = slice_find(slice_between(last, slice_end(function)), ".");

	return dot ? slice_between(function.at, dot + 1) : function;
}

/*
 * A client library often gives each connection a task that does nothing but read from it, in use
 * or not. Such a task begins in the package that reads. A caller that waits for its own reply
 * begins somewhere else.
 */
static bool only_reads_connection(const struct task_wait *task)
{
	if (task->tags & TAG_RELAYS || !task->entry)
		return true;

	struct slice package = package_of(task->inner);

	return !slice_is(package, "main.") && task->outer.length >= package.length &&
	       !memcmp(task->outer.at, package.at, package.length);
}

/* Returns EVIDENCE_ON_ bits. */
static uint32_t waits_on(const struct task_wait *task)
{
	enum reason reason = task->wait->reason;
	uint32_t seen = task->evidence & EVIDENCE_ON_ANYTHING;

	if (reason == REASON_PREEMPTED || reason == REASON_LOCK)
		return 0;
	if (task->is_call && !(seen & EVIDENCE_ON_CLIENT))
		return EVIDENCE_ON_REPLY;
	if (task->tags & TAG_NEEDS_ROOM)
		return EVIDENCE_ON_ROOM;
	if (task->tags & TAG_LISTENS)
		return EVIDENCE_ON_LISTENER;
	if (seen == EVIDENCE_ON_MESSAGE &&
	    (is_in_handler(task) || is_main(task) || !only_reads_connection(task)))
		return EVIDENCE_ON_REPLY;
	return reason == REASON_PIPE ? EVIDENCE_ON_PIPE : seen;
}

static bool may_hold_request(const struct task_wait *task)
{
	return !task->is_resting && !(task->tags & TAG_READY) &&
	       !(task->evidence & (EVIDENCE_ON_NEW_WORK | EVIDENCE_UNCLEAR));
}

static void take_for_request(struct task_wait *task)
{
	enum reason reason = task->wait->reason;
	bool is_held_up = task->evidence & EVIDENCE_ON_ROOM || reason == REASON_LOCK ||
			  reason == REASON_PREEMPTED;

	task->evidence |= EVIDENCE_REQUEST;
	task->is_doubtful = task->evidence & EVIDENCE_SAME_WORK && !is_held_up;
}

static void make_unclear(struct task_wait *task)
{
	task->evidence &= ~(EVIDENCE_REQUEST | EVIDENCE_ON_ANYTHING);
	task->evidence |= EVIDENCE_UNCLEAR;
}

static void judge_alone(struct task_wait *task)
{
	bool in_handler = is_in_handler(task);

	if (task->evidence & EVIDENCE_UNCLEAR)
		return;
	task->evidence =
		(task->evidence & ~(EVIDENCE_ON_ANYTHING | EVIDENCE_REQUEST)) | waits_on(task);
	if (!may_hold_request(task))
		return;
	if (in_handler)
		take_for_request(task);
	else if (task->evidence & EVIDENCE_SAME_WAIT && !is_main(task) &&
		 task->evidence & (EVIDENCE_ON_REPLY | EVIDENCE_ON_ROOM))
		make_unclear(task);
}

static void find_servers(struct task_waits *all)
{
	AUTO_HASHMAP struct hashmap servers = {};

	list_for_each(task, all)
		if (task->tags & TAG_LISTENS || is_in_handler(task))
			hashmap_set(&servers, task->program, true);
	list_for_each(task, all) {
		bool serves =
			task->evidence & EVIDENCE_SERVER || hashmap_get(&servers, task->program);

		task->evidence &= ~EVIDENCE_JOB;
		task->evidence |= serves ? EVIDENCE_SERVER : EVIDENCE_JOB;
	}
}

/* A pool such as errgroup starts the task itself, but runs a closure of its caller's. */
static bool was_started_by(const struct names *functions, const struct task_wait *task)
{
	struct slice around = frame_enclosing_function(task->outer);

	if (!task->creator)
		return false;
	return names_find(functions, frame_enclosing_function(slice_of(task->creator))) ||
	       (around.length < task->outer.length && names_find(functions, around));
}

/* Goes round again for the helpers of helpers. */
static void find_helpers(struct task_waits *all)
{
	CLEANUP(names_free) struct names waiting = {};

	for (size_t known = 0; known < names_limit(&waiting);) {
		known = names_limit(&waiting);
		list_for_each(task, all) {
			if (task->evidence & EVIDENCE_SAME_WORK || !task->entry ||
			    !may_hold_request(task))
				continue;
			if (was_started_by(&waiting, task))
				task->evidence |= EVIDENCE_REQUEST;
			if (task->evidence & EVIDENCE_REQUEST &&
			    task->wait->reason == REASON_CONDITION)
				names_add(&waiting, frame_enclosing_function(task->inner));
		}
	}
}

/*
 * Whoever launched a job waits for its main task, and so for those that it joins. Their sleeps
 * make the job longer. Their waits on queues may still be those of spare workers.
 */
static void find_sleeps_of_jobs(struct task_waits *all)
{
	const uint32_t launched_job = EVIDENCE_LAUNCHED | EVIDENCE_JOB;
	CLEANUP(names_free) struct names joining = {};

	list_for_each(task, all)
		if (is_main(task) && task->tags & TAG_JOINS && task->entry)
			names_add(&joining, frame_enclosing_function(task->inner));
	list_for_each(task, all)
		if ((task->evidence & launched_job) == launched_job &&
		    task->wait->reason == REASON_SLEEP &&
		    (is_main(task) || was_started_by(&joining, task)))
			task->evidence |= EVIDENCE_REQUEST;
}

/* What the kernel programs counted of one service. */
struct counted {
	double answered_ns; /* from when they were read */
	double all_ns;	    /* with those that got no answer */
	bool has_streams, has_queue, is_followed;
};

static struct counted count_requests(const struct details *whole, uint32_t service_id)
{
	const struct service *service = services_find(&whole->services, service_id);
	struct counted counted = { .is_followed = service && service->is_followed };
	double queued_ns = 0;

	list_for_each(port, &whole->endpoints_by_recording) {
		if (port->role != ENDPOINT_SERVED || port->service != service_id)
			continue;
		queued_ns += (double)port->queued_ns;
		counted.answered_ns += (double)port->total_ns - (double)port->queued_ns;
		counted.all_ns += (double)port->total_ns + (double)port->open_ns +
				  (double)port->unanswered_ns;
		counted.has_streams |= port->uncounted[UNCOUNTED_FOR_STREAM] ||
				       port->uncounted[UNCOUNTED_FOR_WEBSOCKET] ||
				       port->uncounted[UNCOUNTED_FOR_PUSH];
	}
	counted.has_queue = queued_ns >= counted.all_ns * limits.least_share;
	return counted;
}

static double time_of_requests(const struct task_waits *service, bool of_doubtful)
{
	double ns = 0;

	list_for_each(task, service)
		if (task->evidence & EVIDENCE_REQUEST && task->is_doubtful == of_doubtful)
			ns += task->ns;
	return ns;
}

/* Returns whether there are any. */
static bool find_tasks_of_connections(struct task_waits *service)
{
	AUTO_HASHMAP struct hashmap entries = {};

	list_for_each(task, service)
		if (task->evidence & EVIDENCE_ON_CLIENT && task->entry)
			hashmap_set(&entries, task->entry, true);
	list_for_each(task, service)
		if (hashmap_get(&entries, task->entry) && may_hold_request(task))
			take_for_request(task);
	return entries.count;
}

static void guess_by_length_of_life(struct task_waits *service, const struct counted *counted)
{
	AUTO_HASHMAP struct hashmap lasting_entries = {};
	double ns = 0;

	list_for_each(task, service)
		if (task->evidence & EVIDENCE_SAME_WORK)
			hashmap_set(&lasting_entries, task->entry, true);
	list_for_each(task, service) {
		task->is_doubtful = task->entry && may_hold_request(task) &&
				    !hashmap_get(&lasting_entries, task->entry);
		ns += task->is_doubtful ? task->ns : 0;
	}

	/* By Little's law, the tasks of requests have about as much time as the requests. */
	bool matches =
		ns <= counted->answered_ns * allowance && ns * allowance >= counted->answered_ns;

	list_for_each(task, service) {
		task->evidence |= matches && task->is_doubtful ? EVIDENCE_REQUEST : 0;
		task->is_doubtful = false;
	}
}

/* A long poll waits for a signal, and holds nobody else up. */
static bool may_be_long_poll(const struct waits *tasks, const struct task_wait *task,
			     const struct counted *counted)
{
	size_t waiters = wait_details(tasks, task->wait)->stats.tids.count;

	return task->evidence & EVIDENCE_ON_SIGNAL && !task->has_words && !counted->has_queue &&
	       task->ns >= (double)waiters * limits.long_wait_ns;
}

/* The tasks are in order of their time, so that a stream cannot take the room of many requests. */
static void fit_into_requests(const struct waits *tasks, struct task_waits *service,
			      const struct counted *counted)
{
	/* A followed service also works for other clients, whose requests are not counted. */
	bool has_others_work = counted->is_followed &&
			       time_of_requests(service, false) > counted->all_ns * allowance;

	list_for_each(task, service) {
		bool is_stream = counted->has_streams && task->ns > counted->all_ns * allowance &&
				 task->wait->reason != REASON_LOCK;

		if (task->evidence & EVIDENCE_REQUEST &&
		    (is_stream || has_others_work || may_be_long_poll(tasks, task, counted)))
			make_unclear(task);
	}

	double room_ns = counted->answered_ns - time_of_requests(service, false);

	list_for_each(task, service) {
		if (!task->is_doubtful || !(task->evidence & EVIDENCE_REQUEST))
			continue;
		if (task->evidence & EVIDENCE_SAME_WAIT || task->ns > room_ns * allowance)
			make_unclear(task);
		else
			room_ns -= task->ns / allowance;
	}
}

static void judge_service(const struct waits *tasks, struct task_waits *service,
			  const struct details *whole)
{
	struct counted counted = count_requests(whole, wait_service(tasks, service->at->wait));
	bool has_handlers = false;

	list_for_each(task, service)
		has_handlers |= is_in_handler(task);
	if (!has_handlers && counted.all_ns > 0 && !find_tasks_of_connections(service))
		guess_by_length_of_life(service, &counted);
	fit_into_requests(tasks, service, &counted);
}

static int by_service_and_time(const void *left, const void *right, void *tasks)
{
	const struct task_wait *a = left, *b = right;

	if (wait_service(tasks, a->wait) != wait_service(tasks, b->wait))
		return COMPARE(wait_service(tasks, a->wait), wait_service(tasks, b->wait));
	if (a->ns != b->ns)
		return COMPARE(a->ns, b->ns);
	return COMPARE(wait_details(tasks, a->wait)->key, wait_details(tasks, b->wait)->key);
}

void judge_evidence_of_tasks(struct waits *tasks, enum side_index side,
			     struct classifier *classifier, const struct details *whole)
{
	struct stack_detail *details = tasks->profile->sides[side].details.stacks.at;
	AUTO_FREE struct task_waits all = {};

	list_for_each(wait, &tasks->list)
		if (wait->side == side && wait->detail_count)
			list_add(&all, describe(tasks, wait, classifier));
	if (!all.count)
		return;
	qsort_r(all.at, all.count, sizeof(*all.at), by_service_and_time, tasks);
	find_servers(&all);
	list_for_each(task, &all)
		judge_alone(task);
	find_helpers(&all);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count && wait_service(tasks, all.at[end].wait) ==
						  wait_service(tasks, all.at[first].wait))
			end++;
		judge_service(tasks, &(struct task_waits){ all.at + first, end - first }, whole);
	}
	find_sleeps_of_jobs(&all);
	list_for_each(task, &all)
		for (size_t i = 0; i < task->wait->detail_count; i++)
			details[task->wait->first_detail + i].judged_evidence = task->evidence;
}
