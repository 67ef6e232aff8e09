/*
 * A pass visits every goroutine, and gives the time since its last visit to the wait that it is in
 * now. So one that waits in `query` at 30 of 150 visits over 3 s gets about 0.6 s there.
 *
 * The process runs on meanwhile. A goroutine may wake, and the collector may move its stack. So we
 * read its record, then its stack, then its record again, and believe the stack only if the record
 * stayed the same; it has a count of the goroutine's switches. Otherwise the sample keeps its wait
 * reason, under [truncated]. The same count tells that a goroutine has not run since the last pass,
 * and then its stack is not read at all.
 */
#include "collect/runtimes/goroutine_reader.h"

#include <arpa/inet.h>

enum {
	STATUS_RUNNABLE = 1,
	STATUS_WAITING = 4,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
	STATUS_BEING_SCANNED = 0x1000, /* a flag */
};

enum {
	/* Few enough that a stack is read within a fraction of a millisecond of its record. */
	BATCH_SIZE = MAX_GO_RANGES,
	BATCHES_IN_STEP = 8,
	MAX_GAP = 2048, /* between two records that are read in one piece */
	MAX_GOROUTINES = 1 << 22,
	MAX_STACK_BYTES = 256 << 10,
};

/* A goroutine's record, as read at one time. */
struct record {
	uint64_t stack_end, sp, pc, link_register, created_at, id;
	/* 0 unless it is parked. The same while it stays in one wait, even if its stack moves. */
	uint64_t wait_hash;
	uint8_t wait_reason;
	bool runnable;
};

struct site_time {
	uint32_t site;
	uint64_t ns;
};

/* A record's place. The runtime uses it again for a new goroutine once the old one has ended. */
struct goroutine {
	uint64_t address, visited_ns;
	uint64_t wait_hash;
	struct site_time wait; /* not yet in the sums */
	uint32_t id;
	/* The earlier waits of its present task wait here, until we know how long that lasts. */
	uint64_t task_hash, task_stack_end, task_start_ns;
	LIST(struct site_time) task_waits;
};

void goroutine_reader_init(struct goroutine_reader *reader, const struct go_layout *layout,
			   struct goroutine_sums *sums, const char *program, uint64_t start_ns)
{
	*reader = (struct goroutine_reader){
		layout,
		sums,
		.unwinder = { layout, &sums->frames },
		.root = tree_child(&sums->tree, 0, go_frames_add_label(&sums->frames, program)),
		.start_ns = start_ns,
		.listed_ns = start_ns,
	};
}

void goroutine_reader_free(struct goroutine_reader *reader)
{
	list_for_each(goroutine, &reader->goroutines)
		free(goroutine->task_waits.at);
	free(reader->goroutines.at);
	free(reader->records.at);
	free(reader->stack_bytes.at);
	free(reader->stack.frames.at);
	go_unwinder_free(&reader->unwinder);
}

static struct record parse_record(const struct go_layout *layout, const uint8_t *bytes)
{
	const uint32_t *at = layout->g;
	uint32_t status = (uint32_t)go_word(bytes, at[G_STATUS]) & ~STATUS_BEING_SCANNED;
	struct record record = {
		.stack_end = go_word(bytes, at[G_STACK] + 8),
		.sp = go_word(bytes, at[G_SP]),
		.pc = go_word(bytes, at[G_PC]),
		.link_register = go_word(bytes, at[G_LINK_REGISTER]),
		.created_at = go_word(bytes, at[G_CREATED_AT]),
		.id = go_word(bytes, at[G_ID]),
		.wait_reason = bytes[at[G_WAIT_REASON]],
		.runnable = status == STATUS_RUNNABLE || status == STATUS_PREEMPTED,
	};
	bool waits = record.runnable || status == STATUS_WAITING || status == STATUS_LEAKED;

	/* One that has a thread is counted with that thread, whatever its status says. */
	if (waits && !go_word(bytes, at[G_THREAD]))
		record.wait_hash = hash_mix(hash_mix(hash_mix(record.id, record.pc),
						     record.stack_end - record.sp),
					    record.runnable << 16 | record.wait_reason << 8 |
						    bytes[at[G_SWITCH_COUNT]]) |
				   1;
	return record;
}

/* The copy is empty if the goroutine has moved on. */
static struct go_stack_copy copy_stack(struct goroutine_reader *reader, uint64_t address,
				       const struct record *record)
{
	const struct go_layout *layout = reader->layout;
	size_t size = MIN(record->stack_end - record->sp, MAX_STACK_BYTES);
	struct go_range ranges[] = { { record->sp, size }, { address, layout->g_size } };

	list_reserve(&reader->stack_bytes, size + layout->g_size);
	if (layout->memory->read(layout->memory, ranges, 2, reader->stack_bytes.at)) {
		struct record after = parse_record(layout, reader->stack_bytes.at + size);

		if (after.wait_hash == record->wait_hash && after.sp == record->sp)
			return (struct go_stack_copy){ record->pc, record->link_register,
						       reader->stack_bytes.at, size };
	}
	return (struct go_stack_copy){};
}

static uint32_t wait_reason_name(struct goroutine_reader *reader, const struct record *record)
{
	struct names *names = &reader->sums->frames.names;
	uint32_t *name = &reader->wait_reasons[record->wait_reason];
	char text[MAX_WAIT_REASON_LENGTH + 1];

	if (record->runnable)
		return names_add(names, slice_of(WAIT_REASON_RUNNABLE));
	if (!*name)
		*name = names_add(names, slice_of(go_read_wait_reason(reader->layout,
								      record->wait_reason, text)
							  ? text
							  : "waiting"));
	return *name;
}

/* A TCPAddr and a UDPAddr both begin with a slice of the address's bytes, and the port. */
static void add_internet_peer(struct text *name, const struct goroutine_reader *reader,
			      uint64_t address)
{
	struct {
		uint64_t bytes, length, capacity, port;
	} peer;
	char spelled[INET6_ADDRSTRLEN];
	struct in6_addr bytes;

	if (!go_read(reader->layout->memory, address, &peer, sizeof(peer)) ||
	    peer.port > UINT16_MAX)
		return;
	if (reader->shows_addresses && (peer.length == 4 || peer.length == sizeof(bytes)) &&
	    go_read(reader->layout->memory, peer.bytes, &bytes, peer.length) &&
	    inet_ntop(peer.length == 4 ? AF_INET : AF_INET6, &bytes, spelled, sizeof(spelled)))
		text_printf(name, peer.length == 4 ? "%s:%u" : "[%s]:%u", spelled,
			    (unsigned)peer.port);
	else
		text_printf(name, "port %u", (unsigned)peer.port);
}

static void describe_socket(struct goroutine_reader *reader, uint64_t address,
			    struct goroutine_site *site)
{
	const struct go_layout *layout = reader->layout;
	uint8_t bytes[MAX_GO_RECORD_SIZE];
	AUTO_TEXT struct text peer = {};

	if (!layout->socket_size || !go_read(layout->memory, address, bytes, layout->socket_size))
		return;

	uint64_t family = go_word(bytes, layout->socket[SOCKET_FAMILY]);

	if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
		return;
	site->socket_role =
		bytes[layout->socket[SOCKET_DIALED]] ? SOCKET_CONNECTED : SOCKET_ACCEPTED;
	if (site->socket_role != SOCKET_CONNECTED)
		return;
	if (family == AF_UNIX)
		text_add_string(&peer, "a Unix socket");
	else /* an interface's second word points to its value */
		add_internet_peer(&peer, reader, go_word(bytes, layout->socket[SOCKET_PEER] + 8));
	if (peer.length)
		site->peer = names_add(&reader->sums->frames.names, slice_of(peer.at));
}

/* Leaves the goroutine's stack in the reader. */
static uint32_t find_site(struct goroutine_reader *reader, const struct record *record,
			  const struct go_stack_copy *copy)
{
	struct goroutine_site site = { reader->root, wait_reason_name(reader, record),
				       .pid = reader->pid };
	struct go_stack *stack = &reader->stack;

	go_unwind(&reader->unwinder, copy, stack);
	for (size_t i = stack->frames.count; i--;)
		site.node = tree_child(&reader->sums->tree, site.node, stack->frames.at[i]);
	site.creator = go_caller_name(&reader->unwinder, record->created_at);
	if (stack->socket)
		describe_socket(reader, stack->socket, &site);
	return goroutine_sums_site(reader->sums, &site);
}

static void end_task(struct goroutine_reader *reader, struct goroutine *goroutine,
		     enum lasting lasting)
{
	list_for_each(wait, &goroutine->task_waits)
		goroutine_sums_add(reader->sums, wait->site, lasting, goroutine->id, wait->ns);
	goroutine->task_waits.count = 0;
	goroutine->task_start_ns = goroutine->visited_ns;
}

static void end_wait(struct goroutine *goroutine)
{
	struct site_time ended = goroutine->wait;

	goroutine->wait = (struct site_time){};
	if (!ended.site)
		return;
	list_for_each(wait, &goroutine->task_waits) {
		if (wait->site == ended.site) {
			wait->ns += ended.ns;
			return;
		}
	}
	list_add(&goroutine->task_waits, ended);
}

static void follow_task(struct goroutine_reader *reader, struct goroutine *goroutine,
			uint64_t stack_end)
{
	uint64_t hash = reader->stack.task_hash;

	if (!hash)
		return;
	/* A stack that has moved has new pointers in it, and cannot be compared. */
	if (hash != goroutine->task_hash && stack_end == goroutine->task_stack_end)
		end_task(reader, goroutine, LASTING_NOTHING);
	goroutine->task_hash = hash;
	goroutine->task_stack_end = stack_end;
}

static void visit(struct goroutine_reader *reader, struct goroutine *goroutine,
		  const struct record *record, uint64_t now_ns)
{
	if (!record->wait_hash || record->wait_hash != goroutine->wait_hash)
		end_wait(goroutine);
	goroutine->wait_hash = record->wait_hash;
	if ((uint32_t)record->id != goroutine->id) {
		end_task(reader, goroutine, LASTING_NOTHING);
		goroutine->id = record->id;
	}
	if (record->wait_hash && !goroutine->wait.site) {
		struct go_stack_copy copy = copy_stack(reader, goroutine->address, record);

		goroutine->wait = (struct site_time){ find_site(reader, record, &copy) };
		follow_task(reader, goroutine, record->stack_end);
		/* The stack may only have been on the move, so the next pass tries again. */
		if (!copy.size)
			goroutine->wait_hash = 0;
	}
	goroutine->wait.ns += now_ns - MIN(now_ns, goroutine->visited_ns);
	goroutine->visited_ns = now_ns;
}

/* The kernel's cost is mostly for each range and page, so neighbours are read as one range. */
static bool visit_batch(struct goroutine_reader *reader, struct goroutine *batch, size_t count,
			uint64_t now_ns)
{
	const struct go_layout *layout = reader->layout;
	struct go_range ranges[BATCH_SIZE];
	size_t offsets[BATCH_SIZE], range_count = 0, size = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t gap = i ? batch[i].address - batch[i - 1].address - layout->g_size : 0;

		if (!i || gap > MAX_GAP) {
			ranges[range_count++] = (struct go_range){ batch[i].address };
			gap = 0;
		}
		ranges[range_count - 1].size += gap + layout->g_size;
		offsets[i] = size + gap;
		size += gap + layout->g_size;
	}
	list_reserve(&reader->records, size);
	if (!layout->memory->read(layout->memory, ranges, range_count, reader->records.at))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct record record = parse_record(layout, reader->records.at + offsets[i]);

		visit(reader, &batch[i], &record, now_ns);
	}
	return true;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_goroutine(const struct go_layout *layout, uint64_t address)
{
	uint64_t self;

	return go_read(layout->memory, address + layout->g[G_SELF], &self, sizeof(self)) &&
	       self == address;
}

/* The runtime only appends to its list. What it is appending just now is left for the next pass. */
static bool list_new_goroutines(struct goroutine_reader *reader, uint64_t now_ns)
{
	const struct go_layout *layout = reader->layout;
	size_t known = reader->goroutines.count;
	struct go_range list, after;

	if (!go_read(layout->memory, layout->goroutines, &list, sizeof(list)) ||
	    list.size > MAX_GOROUTINES)
		return false;
	if (list.size > known) {
		size_t count = list.size - known;
		AUTO_FREE uint64_t *addresses = allocate(count, sizeof(*addresses));

		if (!go_read(layout->memory, list.address + known * sizeof(*addresses), addresses,
			     count * sizeof(*addresses)) ||
		    !go_read(layout->memory, layout->goroutines, &after, sizeof(after)))
			return false;
		if (after.address != list.address)
			return true;
		count -= !is_goroutine(layout, addresses[count - 1]);
		sort_items(addresses, count, sizeof(*addresses), compare_addresses);
		for (size_t i = 0; i < count; i++)
			list_add(&reader->goroutines,
				 (struct goroutine){ addresses[i], reader->listed_ns });
	}
	reader->listed_ns = now_ns;
	return true;
}

bool goroutine_reader_step(struct goroutine_reader *reader, uint64_t now_ns)
{
	if (!reader->next && !list_new_goroutines(reader, now_ns))
		return false;
	for (size_t i = 0; i < BATCHES_IN_STEP && reader->next < reader->goroutines.count; i++) {
		size_t count = MIN(BATCH_SIZE, reader->goroutines.count - reader->next);

		if (!visit_batch(reader, reader->goroutines.at + reader->next, count, now_ns))
			return false;
		reader->next += count;
	}
	if (reader->next == reader->goroutines.count) {
		reader->next = 0;
		reader->passes++;
	}
	return true;
}

void goroutine_reader_finish(struct goroutine_reader *reader, uint64_t end_ns)
{
	uint64_t length_ns = end_ns - MIN(end_ns, reader->start_ns);
	uint64_t most_ns = length_ns / 10 * 9;

	reader->sums->pass_interval_ns =
		MAX(reader->sums->pass_interval_ns, length_ns / MAX(reader->passes, 1));
	list_for_each(goroutine, &reader->goroutines) {
		struct site_time *wait = &goroutine->wait;
		enum lasting lasting = goroutine->task_start_ns + most_ns <= end_ns
					       ? LASTING_TASK
					       : LASTING_NOTHING;

		wait->ns += end_ns - MIN(end_ns, goroutine->visited_ns);
		goroutine_sums_add(reader->sums, wait->site,
				   wait->ns >= most_ns ? LASTING_WAIT : lasting, goroutine->id,
				   wait->ns);
		end_task(reader, goroutine, lasting);
	}
}
