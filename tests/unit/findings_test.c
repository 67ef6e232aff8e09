/* Judging and ranking, on made-up recordings of ten seconds. */
#include "tests/unit/made_recording.h"

enum {
	LENGTH_MS = 10000,
};

static struct made_recording recording;
static struct findings findings; /* the recording's */

static void analyse(const struct made_wait *made, size_t count, uint64_t running_ms)
{
	made_begin(&recording, LENGTH_MS / 1000);
	for (size_t i = 0; i < count; i++)
		made_add_wait(&recording, made[i]);
	recording.running_ms = running_ms;
	findings = *made_analyse(&recording);
}

#define ANALYSE(running_ms, ...)                           \
	analyse((const struct made_wait[]){ __VA_ARGS__ }, \
		ARRAY_SIZE(((const struct made_wait[]){ __VA_ARGS__ })), running_ms)

static void forget(void)
{
	made_free(&recording);
}

static const char *function_of(const struct finding_list *list, size_t index)
{
	return made_function(&recording, list, index);
}

START_TEST(by_shape_the_wait_nearest_the_entry_is_rest_and_all_is_a_guess)
{
	ANALYSE(0, { "w;work;next_job", REASON_CONDITION, 0, 30000, 100, 4 },
		{ "w;work;run_job;ask", REASON_CONDITION, 0, 5000, 100, 4 });
	ck_assert_str_eq(function_of(&findings.stalls, 0), "ask");
	ck_assert(findings.stalls.at[0].is_guess);
	ck_assert_str_eq(function_of(&findings.idle, 0), "next_job");
	ck_assert_int_eq(findings.idle.at[0].kind, KIND_IDLE_GUESSED);
	ck_assert_int_eq(findings.answer, ANSWER_UNSURE);
	forget();
}
END_TEST

START_TEST(a_saturated_pool_is_a_stall_only_with_evidence)
{
	ANALYSE(0, { "w;work;ask", REASON_CONDITION, 0, 40000, 100, 4 });
	ck_assert_uint_eq(findings.stalls.count, 0);
	ck_assert_int_eq(findings.answer, ANSWER_UNSURE);
	forget();
	ANALYSE(0, { "w;work;ask", REASON_CONDITION, SERVING, 40000, 100, 4 },
		{ "h;tidy", REASON_CONDITION, SERVER, 10000, 1 });
	ck_assert_uint_eq(findings.stalls.count, 1);
	ck_assert_int_eq(findings.answer, ANSWER_STALLS);
	forget();
}
END_TEST

START_TEST(workers_that_queue_on_a_lock_for_the_listener_are_idle)
{
	ANALYSE(0, { "w;work;take_turn", REASON_LOCK, SERVER, 70000, 7, 7 },
		{ "w;work;next", REASON_NETWORK, SERVER | EVIDENCE_ON_LISTENER, 10000, 1 });
	ck_assert_int_eq(findings.answer, ANSWER_HEALTHY);
	forget();
}
END_TEST

START_TEST(brief_stalls_are_minor_and_one_long_one_is_not)
{
	ANALYSE(0, { "w;log", REASON_PIPE, SERVING, 500, 5000 },
		{ "w;reload", REASON_DISK, SERVING, 200, 1 });
	ck_assert_uint_eq(findings.stalls.count, 1);
	ck_assert_str_eq(function_of(&findings.stalls, 0), "reload");
	ck_assert_str_eq(function_of(&findings.minor, 0), "log");
	forget();
}
END_TEST

START_TEST(a_chain_leads_to_the_disk_and_makes_its_holders_stalls)
{
	ANALYSE(0, { "w;commit", REASON_LOCK, SERVING, 70000, 500, 8, "l;queue_write" },
		{ "l;queue_write", REASON_CONDITION, SERVER, 9000, 500, 1, "d;write_out" },
		{ "d;write_out", REASON_DISK, SERVER, 8000, 500 });

	const struct chain *chain = &findings.stalls.at[0].chain;

	ck_assert_str_eq(function_of(&findings.stalls, 0), "commit");
	ck_assert_uint_eq(chain->count, 2);
	ck_assert_str_eq(names_text(&recording.profile->names, chain->links[1].function),
			 "write_out");
	ck_assert_int_eq(chain->links[1].reason, REASON_DISK);
	ck_assert_uint_eq(findings.idle.count, 0);
	forget();
}
END_TEST

START_TEST(the_far_end_of_a_pipeline_leads)
{
	const uint32_t stage = EVIDENCE_JOB | EVIDENCE_MAIN_THREAD | EVIDENCE_ONLY_THREAD;

	ANALYSE(0, { "a;produce", REASON_PIPE, stage | EVIDENCE_ON_ROOM, 9900, 50, 1, "b;pace" },
		{ "b;pace", REASON_SLEEP, stage, 9000, 500 });
	ck_assert_str_eq(function_of(&findings.stalls, 0), "pace");
	forget();
}
END_TEST

START_TEST(a_lack_of_cpu_needs_a_large_share_of_the_whole)
{
	ANALYSE(9000, { "w;compute", REASON_PREEMPTED, SERVING, 2000, 500 });
	ck_assert_int_eq(findings.answer, ANSWER_HEALTHY);
	forget();
	ANALYSE(3000, { "w;compute", REASON_PREEMPTED, SERVING, 6000, 500 },
		{ "w;save", REASON_DISK, SERVING, 1000, 50 });
	ck_assert_int_eq(findings.stalls.at[0].reason, REASON_PREEMPTED);
	forget();
}
END_TEST

START_TEST(the_run_queue_is_no_wait_for_the_disk_but_goes_with_it)
{
	ANALYSE(500, { "w;save", REASON_DISK, SERVING, 9000, 9000, .run_queue_ms = 8000 });
	ck_assert_int_eq(findings.stalls.at[0].reason, REASON_DISK);
	ck_assert_uint_eq(findings.stalls.at[0].sides[AFTER].weight, 1000000);
	ck_assert_uint_eq(findings.totals.by_reason[AFTER][PANEL_STALLS][REASON_PREEMPTED],
			  8000000);
	forget();
}
END_TEST

static uint64_t weight_of(const struct finding_list *list)
{
	uint64_t weight = 0;

	list_for_each(finding, list)
		weight += finding->sides[AFTER].weight;
	return weight;
}

/* Each bit is set one time in four. */
static uint32_t random_evidence(void)
{
	uint32_t half = random_below(1 << EVIDENCE_BITS);

	return half & random_below(1 << EVIDENCE_BITS);
}

START_TEST(whatever_the_evidence_no_time_is_dropped)
{
	static const char *const stacks[] = { "a;f", "a;f;g", "b;f;g", "b;h", "c;h;f", "c;g" };

	for (int round = 0; round < 300; round++) {
		struct made_wait made[8];
		uint64_t total = 0;

		for (size_t i = 0; i < ARRAY_SIZE(made); i++) {
			uint64_t ms = 1 + random_below(LENGTH_MS);

			made[i] = (struct made_wait){ stacks[random_below(ARRAY_SIZE(stacks))],
						      random_below(REASON_RUNNING),
						      random_evidence(),
						      (double)ms,
						      1 + random_below(50),
						      1,
						      stacks[random_below(ARRAY_SIZE(stacks))],
						      (double)random_below(ms) };
			total += ms * 1000;
		}
		analyse(made, ARRAY_SIZE(made), random_below(LENGTH_MS));
		ck_assert_uint_eq(weight_of(&findings.stalls) + weight_of(&findings.minor) +
					  weight_of(&findings.idle),
				  total);
		ck_assert(!findings.stalls.count || findings.answer != ANSWER_HEALTHY);
		forget();
	}
}
END_TEST

UNIT_SUITE("findings", by_shape_the_wait_nearest_the_entry_is_rest_and_all_is_a_guess,
	   a_saturated_pool_is_a_stall_only_with_evidence,
	   workers_that_queue_on_a_lock_for_the_listener_are_idle,
	   brief_stalls_are_minor_and_one_long_one_is_not,
	   a_chain_leads_to_the_disk_and_makes_its_holders_stalls, the_far_end_of_a_pipeline_leads,
	   a_lack_of_cpu_needs_a_large_share_of_the_whole,
	   the_run_queue_is_no_wait_for_the_disk_but_goes_with_it,
	   whatever_the_evidence_no_time_is_dropped)
