/* Cases on both sides of each tuned figure, and proof that no figure can move far unnoticed. */
#include "core/analysis/judge/limits.h"
#include "tests/unit/made_recording.h"

#define CALLS(each_ms, count_, ...)                                                    \
	{                                                                              \
		"w;main;fetch", REASON_NETWORK, CALLING, (each_ms) * (count_), count_, \
			.peer = "port 5432", .service = 1, __VA_ARGS__                 \
	}
#define SAMPLES(stack, ms, count)                                       \
	{                                                               \
		stack, REASON_RUNNING, SERVING, ms, count, .service = 1 \
	}
/* So that the rest of the requests' time is no queue. */
#define FREE_WORKER                                                                                \
	{                                                                                          \
		"w;loop", REASON_POLL, SERVER | EVIDENCE_ON_CLIENT | EVIDENCE_REQUESTS_OPEN, 6000, \
			100, .service = 1                                                          \
	}

static const struct limit_case {
	const char *name;
	uint64_t seconds;
	struct made_service service;
	struct made_wait waits[4];
	const char *says, *does_not_say;
} cases[] = {
	{ "a seventh of the time",
	  10,
	  { 1, 100, 70 },
	  { CALLS(10, 100), FREE_WORKER },
	  "wait 10.0 ms of that for a reply from port 5432 in fetch" },
	{ "a fourteenth of the time",
	  10,
	  { 1, 100, 70 },
	  { CALLS(5, 100), FREE_WORKER },
	  "unsure" },
	{ "6 ms a request", 10, { 1, 100, 6 }, { CALLS(6, 100) }, "stalls" },
	{ "2 ms a request", 10, { 1, 100, 2 }, { CALLS(2, 100) }, "healthy" },
	{ "one wait of 150 ms",
	  10,
	  { 1, 10000, 1, .running_ms = 9000 },
	  { { "w;reload", REASON_DISK, SERVING, 150, 1, .service = 1 } },
	  "reload" },
	{ "one wait of 60 ms",
	  10,
	  { 1, 10000, 1, .running_ms = 9000 },
	  { { "w;reload", REASON_DISK, SERVING, 60, 1, .service = 1 } },
	  "healthy" },
	{ "a quick disk, for 40% of each second",
	  10,
	  { 1, 5000, 1 },
	  { { "w;commit", REASON_DISK, SERVING, 4000, 5000, .service = 1 } },
	  "commit" },
	{ "a quick disk, for 16% of each second",
	  10,
	  { 1, 2000, 1 },
	  { { "w;commit", REASON_DISK, SERVING, 1600, 2000, .service = 1 } },
	  "healthy" },
	{ "a flush, and 25 times as long for a CPU after it",
	  10,
	  { 1, 3000, 3 },
	  { { "w;commit", REASON_DISK, SERVING, 7800, 3000, .run_queue_ms = 7500, .service = 1 } },
	  "for the disk in commit" },
	{ "a flush, and 100 times as long for a CPU after it",
	  10,
	  { 1, 3000, 3 },
	  { { "w;commit", REASON_DISK, SERVING, 7575, 3000, .run_queue_ms = 7500, .service = 1 } },
	  "of that for a CPU after waking up" },
	{ "no length, and 0.03% of all waiting",
	  0,
	  {},
	  { { "w;save", REASON_DISK, 0, 30, 10 }, { "w;rest", REASON_CONDITION, 0, 100000, 1 } },
	  "save" },
	{ "no length, and 0.01% of all waiting",
	  0,
	  {},
	  { { "w;save", REASON_DISK, 0, 10, 10 }, { "w;rest", REASON_CONDITION, 0, 100000, 1 } },
	  "unsure",
	  "save" },
	{ "2% errors", 10, { 1, 1000, 1, .running_ms = 1000, .errors = 20 }, {}, "unsure" },
	{ "0.5% errors", 10, { 1, 1000, 1, .running_ms = 1000, .errors = 5 }, {}, "healthy" },
	{ "four requests have a mean",
	  10,
	  { 1, 4, 50 },
	  { CALLS(50, 4) },
	  "Requests take 50.0 ms" },
	{ "two have none", 10, { 1, 2, 50 }, { CALLS(50, 2) }, "waited 100 ms" },
	{ "a callee with 40% of the samples",
	  10,
	  { 1, 100, 50, .running_ms = 5000 },
	  { SAMPLES("w;view;parse", 2000, 200), SAMPLES("w;view", 3000, 300) },
	  "40% of it in parse" },
	{ "a callee with 20% of them",
	  10,
	  { 1, 100, 50, .running_ms = 5000 },
	  { SAMPLES("w;view;parse", 1000, 100), SAMPLES("w;view", 4000, 400) },
	  "on the CPU in view" },
	{ "eight samples",
	  10,
	  { 1, 4, 20, .running_ms = 80 },
	  { SAMPLES("w;view", 80, 8) },
	  "on the CPU in view" },
	{ "three samples",
	  10,
	  { 1, 3, 10, .running_ms = 30 },
	  { SAMPLES("w;view", 30, 3) },
	  "on the CPU",
	  "view" },
	{ "20 calls a request",
	  10,
	  { 1, 100, 20 },
	  { CALLS(1, 2000, .requests = 100) },
	  "20 calls for one request" },
	{ "5 calls a request",
	  10,
	  { 1, 100, 20 },
	  { CALLS(4, 500, .requests = 100) },
	  "fetch",
	  "calls" },
	{ "one request in 8",
	  10,
	  { 1, 800, 10 },
	  { CALLS(80, 100, .requests = 100) },
	  "Only 1 request in 8 meets it" },
	{ "one request in 2",
	  10,
	  { 1, 800, 10 },
	  { CALLS(20, 400, .requests = 400) },
	  "fetch",
	  "Only" },
	{ "a holder for 60% of the wait",
	  10,
	  { 1, 100, 50 },
	  { { "w;pay", REASON_LOCK, SERVING, 5000, 100, .holder = "h;flush", .held_ms = 3000,
	      .service = 1 },
	    { "h;flush", REASON_DISK, SERVER, 3000, 100, .service = 1 } },
	  "its holder, holder, waits for the disk in flush" },
	{ "a holder for 20% of it",
	  10,
	  { 1, 100, 50 },
	  { { "w;pay", REASON_LOCK, SERVING, 5000, 100, .holder = "h;flush", .held_ms = 1000,
	      .service = 1 },
	    { "h;flush", REASON_DISK, SERVER, 3000, 100, .service = 1 } },
	  "pay",
	  "holder" },
	{ "a parent waits for 40% of a sleep",
	  10,
	  {},
	  { { "p;run", REASON_CHILD, EVIDENCE_JOB | EVIDENCE_ONLY_THREAD, 4000, 100,
	      .holder = "c;pace" },
	    { "c;pace", REASON_SLEEP, EVIDENCE_JOB, 10000, 200 } },
	  "pace" },
	{ "a parent waits for 12% of it",
	  10,
	  {},
	  { { "p;run", REASON_CHILD, EVIDENCE_JOB | EVIDENCE_ONLY_THREAD, 1200, 100,
	      .holder = "c;pace" },
	    { "c;pace", REASON_SLEEP, EVIDENCE_JOB, 10000, 200 } },
	  "unsure",
	  "pace" },
	{ "a pipeline behind a stage that gets a third of a CPU",
	  9,
	  { 1, .running_ms = 3000, .is_job = true },
	  { { "a;copy", REASON_PIPE, EVIDENCE_JOB | EVIDENCE_ON_ROOM, 18000, 900, .threads = 2,
	      .holder = "b;squeeze", .service = 1 },
	    { "b;squeeze", REASON_PREEMPTED, EVIDENCE_JOB, 6000, 2000, .service = 1 } },
	  "for a CPU" },
	{ "the same, where it gets two thirds",
	  9,
	  { 1, .running_ms = 6000, .is_job = true },
	  { { "a;copy", REASON_PIPE, EVIDENCE_JOB | EVIDENCE_ON_ROOM, 18000, 900, .threads = 2,
	      .holder = "b;squeeze", .service = 1 },
	    { "b;squeeze", REASON_PREEMPTED, EVIDENCE_JOB, 3000, 1000, .service = 1 } },
	  "stalls",
	  "for a CPU" },
	{ "a pipeline behind a stage that was not seen, and was busy for a fifth of the time",
	  9,
	  { 1, .running_ms = 500, .is_job = true },
	  { { "a;copy", REASON_PIPE, EVIDENCE_JOB | EVIDENCE_ON_ROOM, 7500, 900,
	      .holder = "b;unseen", .service = 1 },
	    { "b;squeeze", REASON_PREEMPTED, EVIDENCE_JOB, 1200, 500, .service = 1 } },
	  "full pipe",
	  "for a CPU" },
	{ "a reply from a thread that was not seen, beside a lack of CPU",
	  9,
	  { 1, .running_ms = 2000, .is_job = true },
	  { { "a;ask", REASON_NETWORK, LAUNCHED | EVIDENCE_ON_REPLY, 3500, 900,
	      .holder = "b;unseen", .service = 1 },
	    { "c;count", REASON_PREEMPTED, EVIDENCE_JOB, 4000, 500, .service = 1 } },
	  "ask",
	  "for a CPU" },
	{ "a job that is ready for 60% of its time, half of that after wake-ups",
	  10,
	  { 1, .running_ms = 3500, .is_job = true },
	  { { "a;fetch", REASON_NETWORK, LAUNCHED | EVIDENCE_ON_REPLY, 3500, 1000,
	      .run_queue_ms = 3000, .service = 1 },
	    { "a;parse", REASON_PREEMPTED, LAUNCHED, 3000, 1000, .service = 1 } },
	  "for a CPU" },
	{ "a job that computes in two programs",
	  10,
	  { 1, .running_ms = 9000, .is_job = true },
	  { { "xz;squeeze", REASON_RUNNING, EVIDENCE_JOB, 5000, 500, .threads = 2, .service = 1 },
	    { "tar;pack", REASON_RUNNING, EVIDENCE_JOB, 4000, 400, .service = 1 } },
	  "threads spent 9.00 s",
	  "xz threads" },
	{ "a holder that is preempted",
	  10,
	  { 1, 100, 50 },
	  { { "w;pay", REASON_LOCK, SERVING, 5000, 100, .holder = "h;sum", .service = 1 },
	    { "h;sum", REASON_PREEMPTED, SERVER, 4000, 100, .service = 1 } },
	  "but mostly waits for a CPU" },
};

/* The caller frees the complaint, which is NULL if the case holds. */
static char *check_case(const struct limit_case *limit_case)
{
	struct made_recording made;
	char *complaint = NULL;

	made_begin(&made, limit_case->seconds);
	if (limit_case->service.id)
		made_add_service(&made, limit_case->service);
	for (size_t i = 0; i < ARRAY_SIZE(limit_case->waits) && limit_case->waits[i].stack; i++)
		made_add_wait(&made, limit_case->waits[i]);
	made_analyse(&made);

	const char *words = made_words(&made);

	if (!strstr(words, limit_case->says) ||
	    (limit_case->does_not_say && strstr(words, limit_case->does_not_say)))
		complaint = format_string("%s: %s", limit_case->name, words);
	made_free(&made);
	return complaint;
}

START_TEST(each_case_gets_its_answer)
{
	AUTO_TEXT struct text complaints = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *complaint = check_case(&cases[i]);

		if (complaint)
			text_printf(&complaints, "%s | ", complaint);
	}
	ck_assert_str_eq(text_string(&complaints), "");
}
END_TEST

static bool any_case_fails(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *complaint = check_case(&cases[i]);

		if (complaint)
			return true;
	}
	return false;
}

START_TEST(a_factor_of_three_in_any_figure_fails_a_case)
{
	const struct limits tuned = limits;
	double figures[sizeof(limits) / sizeof(double)];

	ck_assert_uint_le(ARRAY_SIZE(figures), 20);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(figures); i++) {
		memcpy(figures, &tuned, sizeof(figures));
		figures[i / 2] *= i % 2 ? 3 : 1.0 / 3;
		memcpy(&limits, figures, sizeof(figures));
		ck_assert_msg(any_case_fails(), "figure %zu can be %g", i / 2, figures[i / 2]);
	}
	limits = tuned;
}
END_TEST

UNIT_SUITE("limits", each_case_gets_its_answer, a_factor_of_three_in_any_figure_fails_a_case)
