/* What must not change the verdict, on random services. */
#include <math.h>

#include "tests/unit/made_recording.h"

enum {
	ROUNDS = 200,
	APP = 1,
	PROXY = 3,
	OTHER = 5,
};

static const enum reason reasons[] = { REASON_NETWORK, REASON_DISK, REASON_LOCK, REASON_SLEEP,
				       REASON_RUNNING };

/* One request's time. */
struct shape {
	double ms[ARRAY_SIZE(reasons)], queued_ms;
};

struct setting {
	uint64_t requests, busy_seconds, seconds;
	unsigned sites;
	bool has_proxy, has_other;
};

struct outcome {
	enum answer answer;
	enum reason reason; /* REASON_COUNT if there is no finding */
};

/* Too few at once to saturate anything, which is the one way in which the rate may matter. */
static const struct setting usual = { 1000, 1000, 1000, 1 };

/* From 10 µs to 80 ms, or nothing. */
static double random_ms(void)
{
	return random_below(3) ? round(10 * pow(8000, (double)random_below(1000) / 1000)) / 1000
			       : 0;
}

static struct shape random_shape(void)
{
	struct shape shape = { .queued_ms = random_ms() };

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		shape.ms[i] = random_ms();
	shape.ms[ARRAY_SIZE(reasons) - 1] += 0.01;
	return shape;
}

static void add_app(struct made_recording *made, const struct shape *shape,
		    const struct setting *setting, double *each_ms_ret)
{
	double requests = (double)setting->requests;

	*each_ms_ret = shape->queued_ms;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		bool is_call = reasons[i] == REASON_NETWORK;

		*each_ms_ret += shape->ms[i];
		for (unsigned site = 0; shape->ms[i] > 0 && site < setting->sites; site++) {
			AUTO_FREE char *stack = format_string("w;serve;step%zu_%u", i, site);

			made_add_wait(made, (struct made_wait){
						    stack, reasons[i], is_call ? CALLING : SERVING,
						    shape->ms[i] * requests / setting->sites,
						    setting->requests,
						    .peer = is_call ? "port 5432" : NULL,
						    .service = APP });
		}
	}
	made_add_wait(made,
		      (struct made_wait){ "w;accept", REASON_NETWORK, SERVER | EVIDENCE_ON_LISTENER,
					  (double)setting->seconds * 1000, setting->requests,
					  .service = APP });
	made_add_service(made, (struct made_service){ APP, setting->requests, *each_ms_ret,
						      shape->queued_ms,
						      shape->ms[ARRAY_SIZE(reasons) - 1] * requests,
						      4, .seconds = setting->busy_seconds });
}

static void make(struct made_recording *made, const struct shape *shape,
		 const struct setting *setting)
{
	double each_ms;

	made_begin(made, setting->seconds);
	add_app(made, shape, setting, &each_ms);
	if (setting->has_proxy) {
		made_add_service(made, (struct made_service){ PROXY, setting->requests, each_ms,
							      .workers = 1 });
		made_add_wait(made, (struct made_wait){
					    "p;loop", REASON_POLL,
					    SERVER | EVIDENCE_REQUESTS_OPEN | EVIDENCE_ON_CLIENT |
						    EVIDENCE_ON_REPLY,
					    each_ms * (double)setting->requests, setting->requests,
					    .peer = "port 1", .service = PROXY, .callee = APP });
	}
	if (setting->has_other)
		made_add_service(made, (struct made_service){ OTHER, 100000, 0.1,
							      .running_ms = 10000, .workers = 1 });
	made_analyse(made);
}

static struct outcome outcome_of(const struct shape *shape, struct setting setting)
{
	struct made_recording made;

	make(&made, shape, &setting);

	const struct findings *findings = &made.analysis.findings;
	struct outcome outcome = { findings->answer, findings->stalls.count
							     ? findings->stalls.at[0].reason
							     : REASON_COUNT };

	if (findings->stalls.count)
		ck_assert_uint_eq(findings->stalls.at[0].service, APP);
	made_free(&made);
	return outcome;
}

static void assert_same_outcome(struct setting changed)
{
	unsigned findings = 0, healthy = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct shape shape = random_shape();
		struct setting setting = changed;

		setting.sites = changed.sites ?: 1 + random_below(100);

		struct outcome wanted = outcome_of(&shape, usual),
			       got = outcome_of(&shape, setting);

		ck_assert_int_eq(got.answer, wanted.answer);
		ck_assert_int_eq(got.reason, wanted.reason);
		findings += wanted.reason != REASON_COUNT;
		healthy += wanted.answer == ANSWER_HEALTHY;
	}
	ck_assert_uint_gt(findings, ROUNDS / 10);
	ck_assert_uint_gt(healthy, ROUNDS / 10);
}

START_TEST(quiet_time_changes_nothing)
{
	assert_same_outcome((struct setting){ 1000, 1000, 100000, 1 });
}
END_TEST

START_TEST(a_hundredth_of_the_rate_changes_nothing)
{
	assert_same_outcome((struct setting){ 10, 1000, 1000, 1 });
}
END_TEST

START_TEST(the_number_of_call_sites_changes_nothing)
{
	assert_same_outcome((struct setting){ 1000, 1000, 1000, .sites = 0 });
}
END_TEST

START_TEST(a_proxy_in_front_changes_nothing)
{
	assert_same_outcome((struct setting){ 1000, 1000, 1000, 1, .has_proxy = true });
}
END_TEST

START_TEST(a_busy_healthy_neighbour_changes_nothing)
{
	assert_same_outcome((struct setting){ 1000, 1000, 1000, 1, .has_other = true });
}
END_TEST

START_TEST(the_parts_add_up_to_the_whole)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct shape shape = random_shape();
		struct made_recording made;
		double each_ms;

		made_begin(&made, usual.seconds);
		add_app(&made, &shape, &usual, &each_ms);
		/* More time than the requests took, or time that no wait explains. */
		if (round % 3 == 1)
			made_add_wait(&made, (struct made_wait){ "w;early", REASON_PIPE, SERVING,
								 1 + 1000 * random_ms(), 10,
								 .service = APP });
		if (round % 3 == 2)
			made_add_service(&made, (struct made_service){ APP, 100, 1 + random_ms() });

		const struct account *account = &made_analyse(&made)->requests;
		double sum_ns = 0;

		list_for_each(part, &account->parts)
			sum_ns += part->ns;
		ck_assert_double_eq_tol(sum_ns, (double)account->served.total_ns, 10);
		if (round % 3 == 0)
			ck_assert_double_eq_tol(requests_part_ns(account, PART_UPSTREAM) / 1000,
						shape.ms[0] * NS_PER_MS, NS_PER_US);
		made_free(&made);
	}
}
END_TEST

START_TEST(a_queue_and_its_cause_share_a_sentence)
{
	struct made_recording made;

	made_begin(&made, 100);
	made_add_service(&made, (struct made_service){ APP, 100, 184, 160, 150, 2, .seconds = 2 });
	made_add_wait(&made, (struct made_wait){ "w;read_inventory", REASON_NETWORK, CALLING, 2250,
						 100, .peer = "port 18081", .service = APP });

	const struct finding *first = made_analyse(&made)->stalls.at;

	ck_assert_str_eq(
		made_words(&made),
		"stalls: Requests take 184 ms, and queue for 160 ms of that, since both workers are busy. Those spend 94% of their busy time waiting for a reply from port 18081 in read_inventory.");
	ck_assert_int_eq(first->reason, REASON_NETWORK);
	ck_assert_uint_eq(first->worst.second, FIRST_SECOND);
	ck_assert_uint_eq(first->worst.burst_seconds, 2);
	made_free(&made);
}
END_TEST

START_TEST(a_wrapper_that_quick_calls_share_is_looked_past)
{
	struct made_recording made;

	made_begin(&made, 10);
	made_add_service(&made, (struct made_service){ APP, 100, 80 });
	made_add_wait(&made,
		      (struct made_wait){ "w;save;lock_page;select;query", REASON_NETWORK, CALLING,
					  7000, 3, .peer = "port 3306", .service = APP });
	made_add_wait(&made,
		      (struct made_wait){ "w;view;load_user;select;query", REASON_NETWORK, CALLING,
					  500, 400, .peer = "port 3306", .service = APP });
	made_add_wait(&made, (struct made_wait){ "w;save;insert;query", REASON_NETWORK, CALLING,
						 100, 50, .peer = "port 3306", .service = APP });
	made_analyse(&made);
	ck_assert_ptr_nonnull(strstr(made_words(&made), "in query, under lock_page"));
	made_free(&made);
}
END_TEST

START_TEST(a_long_poll_is_unsure_unless_others_queue_or_a_thread_works_for_it)
{
	static const struct {
		double queued_ms;
		const char *holder;
		enum answer answer;
	} variants[] = { { 0, NULL, ANSWER_UNSURE },
			 { 300, NULL, ANSWER_STALLS },
			 { 0, "d;write_out", ANSWER_STALLS } };

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct made_recording made;

		made_begin(&made, 10);
		made_add_service(&made,
				 (struct made_service){ APP, 40, 1000 + variants[i].queued_ms,
							variants[i].queued_ms });
		made_add_wait(&made,
			      (struct made_wait){ "w;next_update", REASON_CONDITION, SERVING, 40000,
						  40, 4, variants[i].holder, .service = APP });
		made_add_wait(&made, (struct made_wait){ "d;write_out", REASON_DISK, SERVER, 4000,
							 40, .service = APP });
		ck_assert_int_eq(made_analyse(&made)->answer, variants[i].answer);
		ck_assert_uint_eq(made.analysis.findings.stalls.count,
				  variants[i].answer == ANSWER_STALLS);
		made_free(&made);
	}
}
END_TEST

START_TEST(a_series_keeps_its_totals_within_its_bound)
{
	AUTO_FREE struct time_series series = {};
	uint64_t added = 0, kept = 0;

	for (int i = 0; i < 5000; i++) {
		struct series_point point = { FIRST_SECOND + random_below(100000), 1,
					      random_below(1000) };

		time_series_add(&series, point);
		added += point.total_ns;
	}
	ck_assert_uint_le(series.count, MAX_SERIES_POINTS);
	ck_assert_uint_gt(series.count, MAX_SERIES_POINTS / 2);
	list_for_each(point, &series) {
		ck_assert(point == series.at || point[-1].second < point->second);
		kept += point->total_ns;
	}
	ck_assert_uint_eq(kept, added);
}
END_TEST

UNIT_SUITE("account", quiet_time_changes_nothing, a_hundredth_of_the_rate_changes_nothing,
	   the_number_of_call_sites_changes_nothing, a_proxy_in_front_changes_nothing,
	   a_busy_healthy_neighbour_changes_nothing, the_parts_add_up_to_the_whole,
	   a_queue_and_its_cause_share_a_sentence, a_wrapper_that_quick_calls_share_is_looked_past,
	   a_long_poll_is_unsure_unless_others_queue_or_a_thread_works_for_it,
	   a_series_keeps_its_totals_within_its_bound)
