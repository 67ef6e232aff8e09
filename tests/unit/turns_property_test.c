/* Random conversations: however messages are split, and whatever their sizes, the counts are the
 * same. */
#include "tests/unit/conversation.h"

enum {
	TRIALS = 4000,
	LONGEST_BODY = 40000,
	TLS_LONGEST_PLAIN = 16384,
};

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

struct protocol_model {
	/* It may leave the start of the client's next message in place. */
	void (*open)(struct conversation *talk, struct message *message);
	/* Returns whether the message's size is one that may withhold the count. */
	bool (*add)(struct message *message, enum party from);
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
		is_like_control |= length + overhead <= HTTP2_PING_BYTES + TLS12_OVERHEAD;
	}
	return is_like_control;
}

static bool add_tls12(struct message *message, enum party from)
{
	return add_encrypted(message, random_size(), TLS12_OVERHEAD);
}

static bool add_tls13(struct message *message, enum party from)
{
	size_t size = random_size();

	/* On the wire, a last exchange of two bytes each way is the two ends' goodbye. */
	size += from == CLIENT && size == TLS_ALERT_BYTES;
	return add_encrypted(message, size, TLS13_OVERHEAD);
}

static void add_tls12_finished(struct message *message)
{
	add_record(message, TLS_CHANGE_CIPHER, 1);
	add_record(message, TLS_HANDSHAKE, 40);
}

static void say_hello(struct conversation *talk, struct message *message)
{
	add_record(message, TLS_HANDSHAKE, 100 + random_below(1800));
	move_message(talk, CLIENT, message);
	add_record(message, TLS_HANDSHAKE, 60 + random_below(1200));
}

static void open_tls12(struct conversation *talk, struct message *message)
{
	bool is_resumed = random_below(2), is_mutual = random_below(2);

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

	say_hello(talk, message);
	add_record(message, TLS_CHANGE_CIPHER, 1);
	add_record(message, TLS_DATA, 500 + random_below(2000));
	move_message(talk, SERVER, message);
	add_record(message, TLS_CHANGE_CIPHER, 1);
	for (int i = 0; is_mutual && i < 2; i++)
		add_record(message, TLS_DATA, 89 + random_below(900));
	add_record(message, TLS_DATA, random_below(2) ? 53 : 69);
	if (!gives_tickets)
		return;
	move_message(talk, CLIENT, message);
	add_record(message, TLS_DATA, ticket);
	add_record(message, TLS_DATA, ticket);
	move_message(talk, SERVER, message);
}

/* The recording begins after the client's hello, before the server's or after it. */
static void join_tls13(struct conversation *talk, struct message *message)
{
	talk->turns.has_unknown_past = true;
	if (random_below(2)) {
		uint8_t hello[1000] = { TLS_HANDSHAKE, 3, 3, 0, 122, TLS_SERVER_HELLO };

		turns_adopt(&talk->turns, talk->now);
		move_bytes(talk, SERVER, hello, sizeof(hello));
	}
	add_record(message, TLS_CHANGE_CIPHER, 1);
	add_record(message, TLS_DATA, 69);
	move_bytes(talk, CLIENT, message->bytes, message->length);
	message->length = 0;
	add_record(message, TLS_DATA, 250);
	move_message(talk, SERVER, message);
}

START_TEST(a_handshake_that_began_before_the_recording_is_no_request)
{
	check_protocol((struct protocol_model){ join_tls13, add_tls13 }, false);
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
	check_protocol((struct protocol_model){ open_tls12, add_tls12 }, false);
}

START_TEST(tls13_counts_the_same)
{
	check_protocol((struct protocol_model){ open_tls13, add_tls13 }, false);
}

UNIT_SUITE("random turns", plain_turns_count_the_same,
	   turns_whose_bytes_cannot_be_read_count_the_same, http_counts_the_same,
	   tls12_counts_the_same, tls13_counts_the_same,
	   a_handshake_that_began_before_the_recording_is_no_request)
