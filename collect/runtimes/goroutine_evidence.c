/*
 * Most parked goroutines are idle: workers on an empty channel, tickers, connections between two
 * requests. These are the signs that one holds somebody up:
 *
 *   - it runs under a server's handler, which go.rules names;
 *   - a handler started it, and now waits in the function that did;
 *   - it waits for room in a channel or a socket;
 *   - it waits for a reply on a socket that its process connected.
 *
 * A stream, a long poll or a leaked sender looks the same as a hang. So where one request or one
 * wait lasted through the recording, the evidence is "unclear", unless the wait is for a lock.
 */
#include "collect/runtimes/goroutine_evidence.h"

#include "core/profile/evidence.h"
#include "core/rules/active.h"

/* What the frames of a stack say. */
struct stack_facts {
	uint32_t program;	   /* the node at its root */
	enum reason called, meant; /* by the innermost call rule, and the outermost means rule */
	const struct go_frame *own_frame;
	const char *inner_own, *outer_own; /* of the program's own functions, or NULL */
	bool in_handler, is_resting, is_main, joins;
	bool listens, writes, copies, uses_file;
};

static const char *name_of(const struct goroutine_sums *sums, uint32_t name)
{
	return name ? names_text(&sums->frames.names, name) : "";
}

static void read_frame(struct stack_facts *facts, const struct go_frame *frame, const char *name)
{
	struct slice function = slice_of(name);
	struct frame_rules rules =
		rule_set_match(active_rules(), (struct frame_identity){ function });
	const struct name_rule *const *rule = rules.of_sort;

	if (rule[SORT_CALL] && !facts->called)
		facts->called = rule[SORT_CALL]->reason;
	if (rule[SORT_MEANS])
		facts->meant = rule[SORT_MEANS]->reason;
	if (!(rule[SORT_OWNER] && rule[SORT_OWNER]->is_library) && frame->file) {
		facts->own_frame = facts->own_frame ?: frame;
		facts->inner_own = facts->inner_own ?: name;
		facts->outer_own = name;
	}
	facts->in_handler |= !!(rules.tags & TAG_HANDLER);
	facts->is_resting |=
		rule[SORT_JUDGEMENT] && rule[SORT_JUDGEMENT]->judgement != RULE_SAYS_STALL;
	facts->is_main |= slice_is(function, "runtime.main");
	facts->joins |= slice_is(function, "sync.(*WaitGroup).Wait");
	facts->listens |= slice_matches(
		function, "net.(*netFD).accept net.(*netFD).readFrom* net.(*netFD).readMsg*");
	facts->writes |= slice_is(function, "internal/poll.(*pollDesc).waitWrite");
	facts->copies |= slice_is(function, "io.copyBuffer");
	facts->uses_file |= slice_matches(function, "os.(*File).read os.(*File).write");
}

static struct stack_facts read_stack(const struct goroutine_sums *sums, uint32_t node)
{
	struct stack_facts facts = {};

	for (; tree_parent(&sums->tree, node); node = tree_parent(&sums->tree, node)) {
		const struct go_frame *frame = &sums->frames.list.at[tree_name(&sums->tree, node)];

		read_frame(&facts, frame, name_of(sums, frame->name));
	}
	facts.program = node;
	return facts;
}

static enum reason reason_of(const char *words, const struct stack_facts *facts)
{
	static const struct {
		const char *start;
		enum reason reason;
	} reasons[] = {
		{ WAIT_REASON_RUNNABLE, REASON_PREEMPTED },
		{ "sync.Mutex", REASON_LOCK },
		{ "sync.RWMutex", REASON_LOCK },
		{ "sync.", REASON_CONDITION },
		{ "chan ", REASON_CONDITION },
		{ "select", REASON_CONDITION },
		{ "coroutine", REASON_CONDITION },
		{ "sleep", REASON_SLEEP },
		{ "IO wait", REASON_NETWORK },
	};

	if (facts->meant && strcmp(words, WAIT_REASON_RUNNABLE) != 0)
		return facts->meant;
	/* Only pipes and terminals are polled. A regular file blocks a thread. */
	if (facts->uses_file && !strcmp(words, "IO wait"))
		return REASON_PIPE;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (starts_with(words, reasons[i].start))
			return reasons[i].reason;
	/* Older versions say "semacquire" for a mutex and for a WaitGroup alike. */
	return facts->called;
}

/* "example.com/shop/db.(*Pool).Get" is in "example.com/shop/db". */
static size_t package_length(const char *function)
{
	const char *last = strrchr(function, '/') ?: function;

	return last - function + strcspn(last, ".");
}

/*
 * A client library often gives each connection a goroutine that does nothing but read from it, in
 * use or not. Such a goroutine begins in the package that reads. A caller that waits for its own
 * reply begins somewhere else.
 */
static bool only_reads_connection(const struct stack_facts *facts)
{
	return facts->copies || !facts->inner_own ||
	       (!starts_with(facts->inner_own, "main.") &&
		!strncmp(facts->inner_own, facts->outer_own, package_length(facts->inner_own) + 1));
}

/* Returns one of the EVIDENCE_ON_ bits, or 0. */
static uint32_t waits_on(const struct goroutine_site *site, const char *words,
			 const struct stack_facts *facts, enum reason reason)
{
	if (reason == REASON_PREEMPTED || reason == REASON_LOCK)
		return 0;
	if (facts->meant == REASON_NETWORK)
		return EVIDENCE_ON_REPLY;
	if (facts->writes || starts_with(words, "chan send"))
		return EVIDENCE_ON_ROOM;
	if (facts->listens)
		return EVIDENCE_ON_LISTENER;
	if (site->socket_role == SOCKET_ACCEPTED)
		return EVIDENCE_ON_CLIENT;
	if (site->socket_role == SOCKET_CONNECTED)
		return facts->in_handler || facts->is_main || !only_reads_connection(facts)
			       ? EVIDENCE_ON_REPLY
			       : EVIDENCE_ON_MESSAGE;
	return reason == REASON_PIPE ? EVIDENCE_ON_PIPE : 0;
}

/* What it waits on, and who waits for it. */
static uint32_t evidence_of(const struct stack_facts *facts, enum reason reason, uint32_t on,
			    enum lasting lasting)
{
	bool is_held_up =
		on == EVIDENCE_ON_ROOM || reason == REASON_LOCK || reason == REASON_PREEMPTED;

	if (facts->is_resting || on & EVIDENCE_ON_NEW_WORK)
		return on;
	if (facts->in_handler)
		return !lasting || is_held_up ? on | EVIDENCE_REQUEST : EVIDENCE_UNCLEAR;
	if (lasting == LASTING_WAIT && on & (EVIDENCE_ON_REPLY | EVIDENCE_ON_ROOM) &&
	    !facts->is_main)
		return EVIDENCE_UNCLEAR;
	return on;
}

/* A closure is named after the function around it: "main.serve.func1" is in "main.serve". */
static struct slice enclosing_function(const char *function)
{
	const char *closure = strstr(function, ".func");

	return closure ? slice_between(function, closure) : slice_of(function);
}

/* A pool such as errgroup starts the goroutine itself, but runs a closure of its caller's. */
static bool was_started_by(const struct names *functions, const char *creator,
			   const struct stack_facts *facts)
{
	return names_find(functions, enclosing_function(creator)) ||
	       (facts->outer_own && strstr(facts->outer_own, ".func") &&
		names_find(functions, enclosing_function(facts->outer_own)));
}

/* Goes round again for the helpers of helpers. */
static void find_helpers(const struct goroutine_sums *sums, const struct stack_facts *facts,
			 struct site_evidence *found)
{
	CLEANUP(names_free) struct names waiting = {};

	for (size_t known = 0; known < names_limit(&waiting);) {
		known = names_limit(&waiting);
		for (size_t i = 0; i < sums->sites.count; i++) {
			const struct site_sums *site = &sums->sites.at[i];
			uint32_t *evidence = &found[i].by_lasting[LASTING_NOTHING];

			if (!site->by_lasting[LASTING_NOTHING].ns || !facts[i].inner_own ||
			    facts[i].is_resting || *evidence & EVIDENCE_ON_NEW_WORK)
				continue;
			if (was_started_by(&waiting, name_of(sums, site->site.creator), &facts[i]))
				*evidence |= EVIDENCE_REQUEST;
			if (*evidence & EVIDENCE_REQUEST && found[i].reason == REASON_CONDITION)
				names_add(&waiting, enclosing_function(facts[i].inner_own));
		}
	}
}

/*
 * Whoever launched a job waits for its main goroutine, and so for those that it joins. Their sleeps
 * make the job longer. Their waits on channels may still be those of spare workers.
 */
static void find_sleeps_of_jobs(const struct goroutine_sums *sums, const struct stack_facts *facts,
				struct site_evidence *found)
{
	const uint32_t launched_job = EVIDENCE_LAUNCHED | EVIDENCE_JOB;
	CLEANUP(names_free) struct names joining = {};

	for (size_t i = 0; i < sums->sites.count; i++)
		if (facts[i].is_main && facts[i].joins && facts[i].inner_own)
			names_add(&joining, enclosing_function(facts[i].inner_own));
	for (size_t i = 0; i < sums->sites.count; i++) {
		const char *creator = name_of(sums, sums->sites.at[i].site.creator);

		if ((found[i].by_lasting[0] & launched_job) != launched_job ||
		    found[i].reason != REASON_SLEEP ||
		    !(facts[i].is_main || was_started_by(&joining, creator, &facts[i])))
			continue;
		for (enum lasting lasting = 0; lasting < LASTING_COUNT; lasting++)
			found[i].by_lasting[lasting] |= EVIDENCE_REQUEST;
	}
}

struct site_evidence *find_goroutine_evidence(const struct goroutine_sums *sums, bool launched)
{
	struct site_evidence *found = allocate(sums->sites.count, sizeof(*found));
	AUTO_FREE struct stack_facts *facts = allocate(sums->sites.count, sizeof(*facts));
	AUTO_HASHMAP struct hashmap servers = {};

	for (size_t i = 0; i < sums->sites.count; i++) {
		facts[i] = read_stack(sums, sums->sites.at[i].site.node);
		if (facts[i].listens || facts[i].in_handler)
			hashmap_set(&servers, facts[i].program, true);
	}
	for (size_t i = 0; i < sums->sites.count; i++) {
		const struct goroutine_site *site = &sums->sites.at[i].site;
		const char *words = name_of(sums, site->wait_reason);
		enum reason reason = reason_of(words, &facts[i]);
		uint32_t on = waits_on(site, words, &facts[i], reason);
		uint32_t role =
			(hashmap_get(&servers, facts[i].program) ? EVIDENCE_SERVER : EVIDENCE_JOB) |
			(facts[i].is_main ? EVIDENCE_MAIN_THREAD : 0) |
			(launched ? EVIDENCE_LAUNCHED : 0);

		found[i] = (struct site_evidence){ reason, .own_frame = facts[i].own_frame };
		for (enum lasting lasting = 0; lasting < LASTING_COUNT; lasting++)
			found[i].by_lasting[lasting] =
				role | evidence_of(&facts[i], reason, on, lasting);
	}
	find_helpers(sums, facts, found);
	find_sleeps_of_jobs(sums, facts, found);
	return found;
}
