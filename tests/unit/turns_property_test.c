/* Random conversations: however messages are split, and whatever their sizes, the counts are the
 * same. */
#include "tests/unit/conversation.h"

enum {
	TRIALS = 4000,
	LONGEST_BODY = 40000,
	TLS_LONGEST_PLAIN = 16384,
};

/* What the client's encryption adds to a record in this trial. Java pads those of TLS 1.3. */
static size_t client_overhead;

struct message {
	uint8_t bytes[LONGEST_BODY + 4096];
	size_t length;
};

static void add_text(struct message *message, const char *text)
{
	memcpy(message->bytes + message->length, text, strlen(text));
	message->length += strlen(text);
}

static void add_noise(struct message *message, size_t length)
{
	static uint8_t noise[2 * LONGEST_BODY];
	static bool is_made;

	for (size_t i = 0; !is_made && i < sizeof(noise); i++)
		noise[i] = (uint8_t)random_below(256);
	is_made = true;
	memcpy(message->bytes + message->length, noise + random_below(LONGEST_BODY), length);
	message->length += length;
}

static void add_record(struct message *message, enum tls_record type, size_t length)
{
	const uint8_t header[] = { type, 3, 3, length >> 8, length & 0xff };

	memcpy(message->bytes + message->length, header, sizeof(header));
	message->length += sizeof(header);
	add_noise(message, length);
}

/* Every small size comes up often. */
static size_t random_size(void)
{
	return 1 + random_below(random_below(8) ? 300 : LONGEST_BODY);
}

/* Moves the message in random parts, all at one time, and empties it. */
static void move_message(struct conversation *talk, enum party from, struct message *message)
{
	const size_t longest_parts[] = { 4, 40, 5000, LONGEST_BODY };
	size_t longest = longest_parts[random_below(ARRAY_SIZE(longest_parts))];
	bool is_read = (from == CLIENT) == talk->turns.is_served;

	longest = MAX(longest, message->length / 50);
	for (size_t offset = 0, length; offset < message->length; offset += length) {
		length = 1 + random_below(longest);
		length = MIN(length, message->length - offset);
		move_part(talk,
			  (struct part){ .source = (uintptr_t)(message->bytes + offset),
					 .bytes = length,
					 .from = from,
					 .leaves_unread =
						 is_read && offset + length < message->length });
	}
	message->length = 0;
}

/* Moves the message in one part, and empties it. */
static void move_whole(struct conversation *talk, enum party from, struct message *message)
{
	move_bytes(talk, from, message->bytes, message->length);
	message->length = 0;
}

struct protocol_model {
	/* It may leave the start of the client's next message in place. */
	void (*open)(struct conversation *talk, struct message *message);
	/* Returns whether the message's size is one that may withhold the count. */
	bool (*add)(struct message *message, enum party from);
	/* Sends the client's goodbye, if it has one. */
	void (*close)(struct conversation *talk, struct message *message);
};

static void check_protocol(struct protocol_model model, bool hides_bytes)
{
	static struct message message;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct conversation talk = new_conversation(random_below(2));
		uint64_t count = 1 + random_below(6), total_ms = 0;
		bool may_withhold = false;

		talk.hides_bytes = hides_bytes;
		if (model.open)
			model.open(&talk, &message);
		for (uint64_t i = 0; i < count; i++) {
			uint64_t latency_ms = 1 + random_below(400);

			may_withhold |= model.add(&message, CLIENT);
			move_message(&talk, CLIENT, &message);
			talk.now += latency_ms * NS_PER_MS;
			total_ms += latency_ms;
			may_withhold |= model.add(&message, SERVER);
			move_message(&talk, SERVER, &message);
			talk.now += random_below(2) * random_below(3 * NS_PER_S);
		}
		if (model.close && random_below(2))
			model.close(&talk, &message);
		hang_up(&talk, 0, random_below(2) ? CLIENT : SERVER);
		if (may_withhold && hidden_turns(&talk))
			continue;
		ck_assert_msg(talk.count == count && talk.total_ns / NS_PER_MS == total_ms &&
				      !talk.unanswered && !talk.errors && !hidden_turns(&talk),
			      "trial %d: %lu of %lu counted, %lu of %lu ms, %lu hidden", trial,
			      talk.count, count, (uint64_t)(talk.total_ns / NS_PER_MS), total_ms,
			      hidden_turns(&talk));
	}
}

static bool add_plain(struct message *message, enum party from)
{
	add_noise(message, random_size());
	return false;
}

static bool add_http(struct message *message, enum party from)
{
	add_text(message, from == CLIENT ? "POST /a HTTP/1.1\r\n\r\n" : "HTTP/1.1 200 OK\r\n\r\n");
	add_noise(message, random_size() - 1);
	return false;
}

/* TLS hides all but lengths, and these are those of an alert and of HTTP/2's own frames. */
static bool add_encrypted(struct message *message, size_t size, size_t overhead)
{
	bool is_like_control = false;

	for (size_t left = size, length; left; left -= length) {
		length = MIN(left, (size_t)TLS_LONGEST_PLAIN);
		add_record(message, TLS_DATA, length + overhead);
		is_like_control |= length + overhead <= HTTP2_PING_BYTES + TLS12_OVERHEAD ||
				   length == HTTP2_HEADER_BYTES;
	}
	return is_like_control;
}

static bool add_tls12(struct message *message, enum party from)
{
	return add_encrypted(message, random_size(), client_overhead);
}

static bool add_tls13(struct message *message, enum party from)
{
	size_t size = random_size();

	/* On the wire, a last exchange of two bytes each way is the two ends' goodbye. */
	size += from == CLIENT && size == TLS_ALERT_BYTES;
	return add_encrypted(message, size, from == CLIENT ? client_overhead : TLS13_OVERHEAD);
}

static void add_tls12_finished(struct message *message)
{
	add_record(message, TLS_CHANGE_CIPHER, 1);
	add_record(message, TLS_HANDSHAKE, TLS12_FINISHED_BYTES + client_overhead);
}

static void say_hello(struct conversation *talk, struct message *message)
{
	add_record(message, TLS_HANDSHAKE, 100 + random_below(1800));
	move_message(talk, CLIENT, message);
	add_record(message, TLS_HANDSHAKE, 80 + random_below(1200));
}

static void open_tls12(struct conversation *talk, struct message *message)
{
	bool is_resumed = random_below(2), is_mutual = random_below(2);

	client_overhead = random_below(2) ? TLS12_OVERHEAD : 16; /* AES-GCM, or ChaCha20 */
	say_hello(talk, message);
	if (is_resumed)
		add_tls12_finished(message);
	move_message(talk, SERVER, message);
	for (int i = 0; !is_resumed && i < (is_mutual ? 3 : 1); i++)
		add_record(message, TLS_HANDSHAKE, 37 + random_below(900));
	add_tls12_finished(message);
	if (is_resumed)
		return;
	move_message(talk, CLIENT, message);
	add_record(message, TLS_HANDSHAKE, 100 + random_below(900));
	add_tls12_finished(message);
	move_message(talk, SERVER, message);
}

static void open_tls13(struct conversation *talk, struct message *message)
{
	bool is_mutual = random_below(2), gives_tickets = random_below(2);
	size_t ticket = 100 + random_below(900);
	uint8_t suite = 1 + random_below(3);

	client_overhead = random_below(2) ? TLS13_OVERHEAD : TLS13_PADDED_OVERHEAD;
	say_hello(talk, message);
	message->bytes[SUITE_OFFSET] = suite;
	add_record(message, TLS_CHANGE_CIPHER, 1);
	add_record(message, TLS_DATA, 500 + random_below(2000));
	move_message(talk, SERVER, message);
	add_record(message, TLS_CHANGE_CIPHER, 1);
	for (int i = 0; is_mutual && i < 2; i++)
		add_record(message, TLS_DATA, 89 + random_below(900));
	add_record(message, TLS_DATA, (suite == 2 ? 52 : 36) + client_overhead);
	if (!gives_tickets)
		return;
	move_message(talk, CLIENT, message);
	add_record(message, TLS_DATA, ticket);
	add_record(message, TLS_DATA, ticket);
	move_message(talk, SERVER, message);
}

/* Java cancels before it closes. */
static void close_tls13(struct conversation *talk, struct message *message)
{
	for (int i = 0; i <= (client_overhead == TLS13_PADDED_OVERHEAD); i++) {
		add_record(message, TLS_DATA, TLS_ALERT_BYTES + client_overhead);
		move_whole(talk, CLIENT, message);
	}
	add_record(message, TLS_DATA, TLS_ALERT_BYTES + TLS13_OVERHEAD);
	move_whole(talk, SERVER, message);
}

/* The recording begins after the client's hello, before the server's or after it. */
static void join_tls13(struct conversation *talk, struct message *message)
{
	client_overhead = TLS13_OVERHEAD;
	talk->turns.has_unknown_past = true;
	if (random_below(2)) {
		uint8_t hello[1000] = { TLS_HANDSHAKE, 3, 3, 0, 122, TLS_SERVER_HELLO };

		turns_adopt(&talk->turns, talk->now);
		move_bytes(talk, SERVER, hello, sizeof(hello));
	}
	add_record(message, TLS_CHANGE_CIPHER, 1);
	add_record(message, TLS_DATA, 69);
	move_whole(talk, CLIENT, message);
	add_record(message, TLS_DATA, 250);
	move_message(talk, SERVER, message);
}

START_TEST(a_handshake_that_began_before_the_recording_is_no_request)
{
	check_protocol((struct protocol_model){ .open = join_tls13, .add = add_tls13 }, false);
}

START_TEST(plain_turns_count_the_same)
{
	check_protocol((struct protocol_model){ .add = add_plain }, false);
}

START_TEST(turns_whose_bytes_cannot_be_read_count_the_same)
{
	check_protocol((struct protocol_model){ .add = add_plain }, true);
}

START_TEST(http_counts_the_same)
{
	check_protocol((struct protocol_model){ .add = add_http }, false);
}

START_TEST(tls12_counts_the_same)
{
	check_protocol((struct protocol_model){ .open = open_tls12, .add = add_tls12 }, false);
}

START_TEST(tls13_counts_the_same)
{
	check_protocol((struct protocol_model){ open_tls13, add_tls13, close_tls13 }, false);
}

START_TEST(http2_in_tls_is_never_counted_wherever_its_acknowledgement_lies)
{
	static struct message message;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct conversation talk = new_conversation(random_below(2));

		(random_below(2) ? open_tls12 : open_tls13)(&talk, &message);
		add_encrypted(&message, HTTP2_PREFACE_BYTES + random_below(100), client_overhead);
		/* Requests and the server's first frames cross. */
		for (size_t turns = random_below(6); turns; turns--) {
			move_message(&talk, CLIENT, &message);
			add_record(&message, TLS_DATA, 50 + random_size() % 300);
			move_message(&talk, SERVER, &message);
			add_encrypted(&message, 19 + random_size() / 8, client_overhead);
		}
		add_encrypted(&message, HTTP2_HEADER_BYTES, client_overhead);
		if (random_below(2))
			add_encrypted(&message, random_size() / 8, client_overhead);
		move_message(&talk, CLIENT, &message);
		ck_assert_msg(talk.uncounted[UNCOUNTED_HTTP2], "trial %d", trial);
	}
}

START_TEST(short_records_in_the_middle_of_a_turn_close_nothing)
{
	static struct message message;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct conversation talk = new_conversation(random_below(2));

		open_tls13(&talk, &message);
		for (int turn = 0; turn < 6; turn++) {
			enum party from = turn % 2 ? SERVER : CLIENT;
			size_t overhead = from == CLIENT ? client_overhead : TLS13_OVERHEAD;

			add_encrypted(&message, 100, overhead);
			move_message(&talk, from, &message);
			/* The last answer's last record could be the server's goodbye. */
			talk.now += turn < 5 ? 10 * NS_PER_MS * from : 0;
			add_encrypted(&message, from == CLIENT || random_below(2) ? 2 : 18,
				      overhead);
			move_message(&talk, from, &message);
			talk.now += 30 * NS_PER_MS;
		}
		assert_counted(&talk, 3, 110);
	}
}

/* The first request comes with the client's Finished, so the server's two tickets follow it. */
static void ask_and_get_tickets(struct conversation *talk, struct message *message)
{
	say_hello(talk, message);
	message->bytes[SUITE_OFFSET] = 2;
	move_message(talk, SERVER, message);
	add_record(message, TLS_DATA, 69);
	add_encrypted(message, 100, TLS13_OVERHEAD);
	move_message(talk, CLIENT, message);
	add_record(message, TLS_DATA, 266);
	add_record(message, TLS_DATA, 266);
	move_message(talk, SERVER, message);
}

START_TEST(tickets_that_come_between_a_requests_parts_are_no_answer)
{
	static struct message message;
	struct conversation talk = new_conversation(true);

	ask_and_get_tickets(&talk, &message);
	add_encrypted(&message, 400, TLS13_OVERHEAD);
	move_message(&talk, CLIENT, &message);
	talk.now += 30 * NS_PER_MS;
	add_encrypted(&message, 110, TLS13_OVERHEAD);
	move_message(&talk, SERVER, &message);
	assert_counted(&talk, 1, 30);
}

START_TEST(a_first_request_that_gets_only_tickets_is_unanswered)
{
	static struct message message;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct conversation talk = new_conversation(random_below(2));

		ask_and_get_tickets(&talk, &message);
		talk.now += 500 * NS_PER_MS;
		add_encrypted(&message, TLS_ALERT_BYTES, TLS13_OVERHEAD);
		move_whole(&talk, CLIENT, &message);
		hang_up(&talk, 0, CLIENT);
		assert_counted(&talk, 0, 0);
		ck_assert_uint_eq(talk.unanswered_ns, 500 * NS_PER_MS);
	}
}

UNIT_SUITE("random turns", a_first_request_that_gets_only_tickets_is_unanswered,
	   tickets_that_come_between_a_requests_parts_are_no_answer,
	   http2_in_tls_is_never_counted_wherever_its_acknowledgement_lies,
	   short_records_in_the_middle_of_a_turn_close_nothing, plain_turns_count_the_same,
	   turns_whose_bytes_cannot_be_read_count_the_same, http_counts_the_same,
	   tls12_counts_the_same, tls13_counts_the_same,
	   a_handshake_that_began_before_the_recording_is_no_request)
