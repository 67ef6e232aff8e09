/* Scripts of what two ends say, and the requests that their client would count. */
#include "tests/unit/conversation.h"

#define GET "GET /a HTTP/1.1\r\nHost: a\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n\r\n"

START_TEST(a_request_lasts_until_the_last_byte_of_its_answer)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, GET);
	SAY(&talk, 1, SERVER, OK);
	SAY(&talk, 299, SERVER, "the body");
	SAY(&talk, 700, CLIENT, GET);
	SAY(&talk, 5, SERVER, OK);
	assert_counted(&talk, 2, 305);
}

START_TEST(an_interim_answer_is_none)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, "POST /a HTTP/1.1\r\nExpect: 100-continue\r\n\r\n");
	SAY(&talk, 1, SERVER, "HTTP/1.1 100 Continue\r\n\r\n");
	SAY(&talk, 1, CLIENT, "THE BODY");
	SAY(&talk, 49, SERVER, OK);
	SAY(&talk, 9, CLIENT, GET);
	SAY(&talk, 1, SERVER, "HTTP/1.1 103 Early Hints\r\n\r\n");
	SAY(&talk, 99, SERVER, OK);
	assert_counted(&talk, 2, 151);
}

START_TEST(server_errors_are_counted_among_the_answers)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, GET);
	SAY(&talk, 2, SERVER, "HTTP/1.1 404 Not Found\r\n\r\n");
	SAY(&talk, 2, CLIENT, GET);
	SAY(&talk, 2, SERVER, "HTTP/1.1 50");
	SAY(&talk, 0, SERVER, "3 Service Unavailable\r\n\r\n");
	assert_counted(&talk, 2, 4);
	ck_assert_uint_eq(talk.errors, 1);
}

START_TEST(a_request_whose_client_gives_up_is_unanswered_even_if_an_answer_follows)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, GET);
	hang_up(&talk, 500, CLIENT);
	SAY(&talk, 900, SERVER, "HTTP/1.1 504 Gateway Timeout\r\n\r\n");
	hang_up(&talk, 0, SERVER);
	assert_counted(&talk, 0, 0);
	ck_assert_uint_eq(talk.unanswered, 1);
	ck_assert_uint_eq(talk.unanswered_ns, 500 * NS_PER_MS);
	ck_assert_uint_eq(talk.errors, 0);
}

START_TEST(a_client_that_shuts_its_end_at_once_still_listens)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, GET);
	hang_up(&talk, 0, CLIENT);
	SAY(&talk, 80, SERVER, OK);
	hang_up(&talk, 0, SERVER);
	assert_counted(&talk, 1, 80);
	ck_assert_uint_eq(talk.unanswered, 0);
}

START_TEST(a_goodbye_is_no_request)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, "Qselect 1");
	SAY(&talk, 7, SERVER, "Tone row");
	SAY(&talk, 90, CLIENT, "X\0\0\0\4");
	hang_up(&talk, 0, CLIENT);
	hang_up(&talk, 60, SERVER);
	assert_counted(&talk, 1, 7);
	ck_assert_uint_eq(talk.unanswered, 0);
}

START_TEST(a_slow_upload_is_the_requests_time)
{
	static const char body[BULK_PART_BYTES];
	struct conversation talk = new_conversation(true);

	move_part(&talk, (struct part){ .source = (uintptr_t)body,
					.bytes = sizeof(body),
					.arriving_ns = 400 * NS_PER_MS });
	talk.now += 100 * NS_PER_MS;
	move_bytes(&talk, CLIENT, body, sizeof(body));
	SAY(&talk, 1, SERVER, "ok");
	assert_counted(&talk, 1, 501);
	ck_assert_uint_eq(talk.upload_ns, 500 * NS_PER_MS);
}

START_TEST(an_answer_in_many_parts_is_a_stream_only_if_it_is_not_waited_out)
{
	for (int is_waited_out = 0; is_waited_out < 2; is_waited_out++) {
		struct conversation talk = new_conversation(true);

		SAY(&talk, 0, CLIENT, GET);
		SAY(&talk, 0, SERVER, OK);
		for (int i = 0; i < 10; i++)
			SAY(&talk, 100, SERVER, "more");
		hang_up(&talk, is_waited_out ? 0 : 60, CLIENT);
		assert_counted(&talk, is_waited_out, is_waited_out ? 1000 : 0);
		ck_assert_uint_eq(talk.streams, !is_waited_out);
	}
}

START_TEST(server_sent_events_are_a_stream_however_seldom_they_come)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, GET);
	SAY(&talk, 0, SERVER, OK);
	SAY(&talk, 900, SERVER, "9\r\ndata: a\n\n\r\n");
	end_recording(&talk, 9000);
	assert_counted(&talk, 0, 0);
	ck_assert_uint_eq(talk.streams, 1);
}

START_TEST(after_an_upgrade_there_are_no_requests)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, GET);
	SAY(&talk, 3, SERVER, "HTTP/1.1 101 Switching Protocols\r\n\r\n");
	for (int i = 0; i < 5; i++) {
		SAY(&talk, 500, SERVER, "\x89\0");
		SAY(&talk, 1, CLIENT, "\x8a\x80mask");
	}
	ck_assert_uint_eq(talk.uncounted[UNCOUNTED_WEBSOCKET], 0);
	SAY(&talk, 1, CLIENT, "\x81\x82maskhi");
	SAY(&talk, 70, SERVER, "\x81\x02hi");
	assert_counted(&talk, 1, 3);
	ck_assert_uint_eq(talk.uncounted[UNCOUNTED_WEBSOCKET], 1);
}

START_TEST(http2_is_told_by_its_preface_or_by_its_frames)
{
	for (int is_old = 0; is_old < 2; is_old++) {
		struct conversation talk = new_conversation(true);

		talk.turns.has_unknown_past = is_old;
		if (!is_old)
			SAY(&talk, 0, CLIENT, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
		SAY(&talk, 0, CLIENT, "\0\0\2\1\5\0\0\0\7\x82\x84");
		SAY(&talk, 50, SERVER, "\0\0\1\1\5\0\0\0\7\x88");
		SAY(&talk, 0, CLIENT, "\0\0\10\6\0\0\0\0\0pingping");
		hang_up(&talk, 900, CLIENT);
		ck_assert_uint_eq(talk.count + talk.unanswered, 0);
		ck_assert_uint_eq(talk.uncounted[UNCOUNTED_HTTP2], 1);
	}
}

START_TEST(pipelines_overlap)
{
	struct conversation http = new_conversation(true), redis = http, other = http;

	SAY(&http, 0, CLIENT, GET);
	SAY(&http, 0, CLIENT, GET);
	ck_assert_uint_eq(http.uncounted[UNCOUNTED_OVERLAP], 1);

	SAY(&redis, 0, CLIENT, "*2\r\n$4\r\nECHO\r\n$12\r\n*1\r\n$2\r\nno\r\n\r\n");
	SAY(&redis, 1, SERVER, "$12\r\n*1\r\n$2\r\nno\r\n\r\n");
	assert_counted(&redis, 1, 1);
	SAY(&redis, 1, CLIENT, "*2\r\n$3\r\nGET\r\n$1\r\na\r\n*1\r\n$4\r\nPING\r\n");
	ck_assert_uint_eq(redis.uncounted[UNCOUNTED_OVERLAP], 1);

	SAY(&other, 0, CLIENT, "first");
	SAY(&other, 10, CLIENT, "second");
	SAY(&other, 40, SERVER, "to the first");
	SAY(&other, 50, SERVER, "to the second");
	hang_up(&other, 0, CLIENT);
	ck_assert_uint_eq(other.uncounted[UNCOUNTED_OVERLAP], 1);
}

START_TEST(a_servers_heartbeats_are_no_requests)
{
	struct conversation talk = new_conversation(true);

	SAY(&talk, 0, CLIENT, "subscribe");
	SAY(&talk, 2, SERVER, "done");
	talk.is_at_rest = true;
	for (int i = 0; i < 5; i++) {
		SAY(&talk, 2000, SERVER, "ping");
		SAY(&talk, 1, CLIENT, "pong");
	}
	hang_up(&talk, 700, CLIENT);
	ck_assert_uint_le(talk.total_ns, 2 * NS_PER_MS);
	ck_assert_uint_eq(talk.unanswered, 0);
	ck_assert_uint_eq(talk.uncounted[UNCOUNTED_PUSH], 5);
}

START_TEST(a_mongodb_drivers_hello_is_no_request)
{
	struct conversation talk = new_conversation(false);

	SAY(&talk, 0, CLIENT, "\x40\0\0\0\1\0\0\0\0\0\0\0\xdd\7\0\0\0\0\1\0\0\x2b\0\0\0\x10hello");
	for (int i = 0; i < 3; i++)
		SAY(&talk, 10000, SERVER, "\x40\0\0\0\2\0\0\0\1\0\0\0\xdd\7\0\0\2\0\0\0");
	hang_up(&talk, 700, CLIENT);
	assert_counted(&talk, 0, 0);
	ck_assert_uint_eq(talk.unanswered, 0);
}

UNIT_SUITE("turns", a_request_lasts_until_the_last_byte_of_its_answer, an_interim_answer_is_none,
	   server_errors_are_counted_among_the_answers,
	   a_request_whose_client_gives_up_is_unanswered_even_if_an_answer_follows,
	   a_client_that_shuts_its_end_at_once_still_listens, a_goodbye_is_no_request,
	   a_slow_upload_is_the_requests_time,
	   an_answer_in_many_parts_is_a_stream_only_if_it_is_not_waited_out,
	   server_sent_events_are_a_stream_however_seldom_they_come,
	   after_an_upgrade_there_are_no_requests, http2_is_told_by_its_preface_or_by_its_frames,
	   pipelines_overlap, a_servers_heartbeats_are_no_requests,
	   a_mongodb_drivers_hello_is_no_request)
