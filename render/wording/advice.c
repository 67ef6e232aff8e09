/* What to try about a finding. Where the cause is not known well enough, there is no advice. */
#include "core/analysis/compare/latency.h"
#include "core/analysis/judge/limits.h"
#include "render/wording/causes.h"
#include "render/wording/delay.h"
#include "render/wording/event_loop.h"
#include "render/wording/holders.h"
#include "render/wording/network.h"
#include "render/wording/route.h"
#include "render/wording/wording.h"

static const char *const by_reason[REASON_COUNT] = {
	[REASON_OTHER] = "The kernel frames above it in the graph show what it waits on.",
	[REASON_LOCK] =
		"Find what the holder does while it has the lock, and move slow work such as I/O out of it, or split the lock.",
	[REASON_CONDITION] =
		"Look at the thread that signals it: its own waits, or its time on the CPU, are the cause.",
	[REASON_DISK] =
		"Batch the reads or writes, sync less often, move the I/O off this thread, or use a faster device.",
	[REASON_PAGE_FAULT] =
		"Give the working set more memory, or read it ahead with madvise() or MAP_POPULATE.",
	[REASON_RECLAIM] = "Raise the memory limit of the cgroup or the machine, or allocate less.",
	[REASON_PIPE] = "Profile the program at the other end.",
	[REASON_SLEEP] =
		"It sleeps in the middle of its work. Wait for the event itself, or shorten the back-off.",
	[REASON_CHILD] = "Profile the child, keep a worker running, or collect its result later.",
	[REASON_PREEMPTED] =
		"More threads are runnable than there are CPUs. Run fewer, move other work away, or add CPUs.",
	[REASON_THROTTLED] = "Raise the cgroup's CPU limit, or run fewer threads.",
	[REASON_YIELDED] =
		"It calls sched_yield() in a loop. Block on a futex or a condition variable instead.",
	[REASON_RUNNING] =
		"It computes for this long without a break. Split the work up, or move it to another thread.",
	[REASON_GIL] =
		"Only one thread runs the interpreter at a time. Compute in other processes, or in native code that releases the lock.",
	[REASON_STOPPED] = "A signal, a debugger or the freezer held it. Find out which.",
};

static const char many_calls[] =
	"Each call is quick, but there are many. Fetch the same data in one call.";
static const char slow_peer[] =
	"The time is spent in the peer. Profile it, or call it less often: cache its answers, or batch the calls.";

static const char *advice_on_holder(const struct finding *finding, const struct chain_link *root)
{
	if (finding->reason == REASON_LOCK)
		return root->reason == REASON_RUNNING
			       ? "The holder is on the CPU while it has the lock. Do less under the lock, or split it."
			       : "The holder waits while it has the lock. Move that wait out from under the lock, or split the lock.";
	if (root->evidence & EVIDENCE_ON_REPLY)
		return slow_peer;
	if (root->reason == REASON_RUNNING)
		return "That thread is the bottleneck. Speed up what it computes, or spread it over more CPUs.";
	/* Whether more such threads would help depends on what the first wait is for. */
	return root->reason == REASON_DISK ? by_reason[REASON_DISK] : NULL;
}

static const char *advice_on_computing(const struct finding *finding)
{
	if (finding->is_in_bursts)
		return "Do that work in slices, less often, or outside the threads that serve requests.";
	if (is_behind_queue(finding))
		return "Add workers if there are CPUs to spare. Otherwise compute less for each request.";
	return finding->function
		       ? "Cache its result, or make it cheaper. --wall draws the whole stacks of the time on the CPU."
		       : NULL;
}

/* NULL unless the requests' figures say more than the wait's reason does. */
static const char *advice_on_requests(const struct analysis *analysis,
				      const struct finding *finding)
{
	if (is_many_calls(analysis, finding))
		return many_calls;
	if (is_behind_queue(finding) && finding->reason == REASON_NETWORK &&
	    finding->demand != DEMAND_CALLS && !finding->loop)
		return "The workers mostly wait for the peer. Run more of them if it can take more calls, or make the call quicker.";
	return NULL;
}

/* NULL unless it is a database that can tell who holds its locks. */
static const char *query_for_holders(const struct analysis *analysis, const struct finding *finding)
{
	const struct account *account = findings_account(&analysis->findings, finding->service);
	struct slice program =
		slice_of(account && account->service.program ? account->service.program : "");

	if (slice_matches(program, "postgres postmaster"))
		return "Ask who holds it: `SELECT pid, pg_blocking_pids(pid), state, query FROM pg_stat_activity`.";
	if (slice_matches(program, "mariadbd mysqld"))
		return "Ask who holds it: `SHOW FULL PROCESSLIST`, and `SELECT * FROM information_schema.innodb_trx`.";
	return NULL;
}

static const char *advice_on_own_wait(const struct analysis *analysis,
				      const struct finding *finding)
{
	const struct chain_link *root = finding_root_cause(finding);
	bool is_exempt = finding->demand == DEMAND_CALLS || finding->demand == DEMAND_HELPER;

	if (!analysis->waits->off_cpu || finding->kind == KIND_RUNNING ||
	    (analysis_is_comparison(analysis) &&
	     finding->figures[AFTER] <= finding->figures[BEFORE]))
		return NULL;
	if (finding->is_parked)
		return NULL;
	if (finding->pinned_by)
		return "Move the wait out of what pins it, or guard it with a lock that lets the carrier go.";
	if (finding->is_held_answer)
		return "Set TCP_NODELAY on accepted sockets, or send each answer in one write.";
	if (finding->chain.count && finding->chain.links[0].awaits_client)
		return "The holder's client keeps its transaction open while it does something else. Commit first, or set a timeout for idle transactions.";
	if (finding->reason == REASON_LOCK && finding->words &&
	    query_for_holders(analysis, finding))
		return query_for_holders(analysis, finding);
	if (finding->is_queue)
		return "Check whether the number of workers, or the size of a pool, has changed.";
	if (calls_differ(finding->sides[BEFORE].calls_each, finding->sides[AFTER].calls_each) &&
	    finding->sides[AFTER].calls_each >= limits.many_calls)
		return many_calls;
	if (finding_is_computing(finding))
		return advice_on_computing(finding);
	if (finding->evidence & EVIDENCE_MEMORY_LIMIT &&
	    (finding->reason == REASON_DISK || finding->reason == REASON_PAGE_FAULT))
		return "Raise the cgroup's memory limit, so that the files that it reads stay in the cache.";
	if (finding_deadlock(finding))
		return "Each of these threads waits for a lock that the next one holds. Take the locks in one order everywhere.";
	if (finding_is_stuck(finding) && finding->reason == REASON_LOCK)
		return finding->words
			       ? "Its holder never released it. Ask the program which transaction or session holds it."
			       : "Its holder never released it, which may be a deadlock. Compare the stacks of the blocked threads.";
	/* An event loop's own poll does not block it. */
	if (!is_exempt && async_advice(analysis, finding))
		return async_advice(analysis, finding);
	if (advice_on_requests(analysis, finding))
		return advice_on_requests(analysis, finding);
	if (finding->is_for_pool)
		return root && root->reason != REASON_RUNNING
			       ? "Its holders wait while they keep their places. Shorten that wait or move it out of the block, or raise the limit."
			       : "Raise the limit if what lies behind it can take more. Otherwise keep each place for less time.";
	if (finding_is_of_tasks(analysis, finding) && finding->reason == REASON_OTHER)
		return "Its runtime does not tell what it waits for. Read the call on that line.";
	if (finding->is_of_tasks && finding->evidence & EVIDENCE_ON_REPLY)
		return slow_peer;
	/* General advice does not fit what a rule has named, such as a collector's pause. */
	if (finding->words && finding->reason != REASON_DISK)
		return NULL;
	if (root && finding->reason != REASON_GIL)
		return advice_on_holder(finding, root);
	if (finding->evidence & EVIDENCE_ON_REPLY && finding->reason == REASON_NETWORK)
		return slow_peer;
	if (finding->evidence & EVIDENCE_ON_ROOM)
		return "The reader is slower than this writer. Profile the reader; a larger buffer only delays the wait.";
	if (finding->reason == REASON_NETWORK)
		return "Profile the peer. Batch or pipeline the requests, cache the answers, or make the call asynchronous.";
	return finding->is_guess && finding->reason == REASON_CONDITION
		       ? NULL
		       : by_reason[finding->reason];
}

/* NULL if the end of the route calls for nothing that the finding's own advice lacks. */
static const char *advice_on_route(const struct followed_finding *followed)
{
	const struct route *route = &followed->route;
	const struct hop *end = route->count ? &route->hops[route->count - 1] : NULL;

	if (advice_on_link(&route->last, false))
		return advice_on_link(&route->last, false);
	if (!end)
		return NULL;
	if (end->kind == HOP_POOL)
		return "Raise the size of the pool, or give the clients that hold its connections for long a pool of their own.";
	if (end->cause)
		return advice_on_own_wait(&followed->analysis, end->cause);
	return advice_on_link(&end->link, end->account->service.overflows);
}

const char *finding_advice(const struct analysis *analysis, const struct finding *finding)
{
	struct followed_finding followed = follow_finding(analysis, finding);
	const char *own = advice_on_own_wait(analysis, finding);

	if (own == many_calls && !followed.route.last.delay)
		return own;
	if (advice_on_route(&followed))
		return advice_on_route(&followed);
	return followed.finding->chain.count
		       ? advice_on_own_wait(&followed.analysis, followed.finding)
		       : own;
}

const char *advice_not_yet_given(const struct analysis *analysis, size_t place)
{
	const struct finding *stalls = analysis->findings.stalls.at;
	const char *advice = finding_advice(analysis, &stalls[place]);

	for (size_t i = 0; advice && i < place; i++)
		if (finding_advice(analysis, &stalls[i]) == advice)
			return "";
	return advice ?: "";
}

const char *title_of_advice(const struct analysis *analysis)
{
	for (size_t i = 0; i < MIN(analysis->findings.stalls.count, MAX_MARKS); i++)
		if (finding_advice(analysis, &analysis->findings.stalls.at[i]))
			return "What to try";
	return "The findings' figures";
}
