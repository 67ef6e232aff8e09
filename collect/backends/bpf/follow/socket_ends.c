#include "collect/backends/bpf/follow/socket_ends.h"

#include "collect/backends/bpf/follow/family.h"

enum {
	MAX_KEPT_SESSIONS = 1 << 16,
};

static uint64_t key_of_side(const struct socket_end *end, bool is_served)
{
	return hash_mix(hash_mix(0, end->key), is_served);
}

void socket_ends_index(struct socket_ends *ends_ret, const struct text *listed)
{
	size_t count = listed->length / sizeof(struct socket_end);

	*ends_ret = (struct socket_ends){ (const void *)listed->at, count,
					  .next = allocate(count, sizeof(uint32_t)) };
	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_of_side(&ends_ret->at[i], ends_ret->at[i].is_served);

		ends_ret->next[i] = hashmap_get(&ends_ret->first_of_key, key);
		hashmap_set(&ends_ret->first_of_key, key, i + 1);
	}
}

void socket_ends_free(struct socket_ends *ends)
{
	hashmap_free(&ends->first_of_key);
	free(ends->next);
}

const struct socket_end *first_other_end(const struct socket_ends *ends,
					 const struct socket_end *end)
{
	uint32_t number = hashmap_get(&ends->first_of_key, key_of_side(end, !end->is_served));

	return number ? &ends->at[number - 1] : NULL;
}

const struct socket_end *next_other_end(const struct socket_ends *ends,
					const struct socket_end *other)
{
	uint32_t number = ends->next[other - ends->at];

	return number ? &ends->at[number - 1] : NULL;
}

/* Children inherit a client's socket, and the one that connected is the eldest. */
static uint32_t client_of(const struct socket_ends *ends, const struct socket_end *end)
{
	uint32_t pid = 0;

	for (const struct socket_end *other = first_other_end(ends, end); other;
	     other = next_other_end(ends, other))
		if (other->pid && (!pid || other->pid < pid))
			pid = other->pid;
	return pid;
}

static uint32_t program_of(struct raw_following *following, struct hashmap *known, uint32_t pid)
{
	if (!hashmap_get(known, pid)) {
		AUTO_FREE char *name = read_started_name((pid_t)pid);

		hashmap_set(known, pid,
			    names_add(&following->programs, slice_of(name ?: "a process")));
	}
	return hashmap_get(known, pid);
}

void note_sessions(struct raw_following *following, const struct socket_ends *ends)
{
	AUTO_HASHMAP struct hashmap program_of_pid = {};

	following->scans++;
	list_for_each(end, ends) {
		if (!end->is_served || !end->is_traced || !end->inode)
			continue;
		if (!hashmap_get(&following->session_of_inode, end->inode)) {
			if (following->sessions.count == MAX_KEPT_SESSIONS)
				continue;

			uint32_t client = client_of(ends, end);

			list_add(&following->sessions,
				 (struct raw_session){
					 end->pid, client,
					 client ? program_of(following, &program_of_pid, client)
						: 0 });
			hashmap_set(&following->session_of_inode, end->inode,
				    following->sessions.count);
		}

		struct raw_session *session =
			(struct raw_session *)raw_session_of(following, end->inode);

		session->scan = following->scans;
		session->is_owed_answer = end->is_owed_answer;
	}
}

/* PostgreSQL's sessions say so at the end of their titles. Nothing else of a title is kept. */
static bool says_it_is_in_transaction(uint32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%u/cmdline", pid);
	AUTO_TEXT struct text title = {};

	return read_small_file(path, &title) && starts_with(text_string(&title), "postgres: ") &&
	       strstr(text_string(&title), " idle in transaction");
}

void note_open_transactions(struct raw_following *following)
{
	AUTO_HASHMAP struct hashmap asked = {};

	list_for_each(session, &following->sessions) {
		if (session->scan != following->scans || hashmap_get(&asked, session->server_pid))
			continue;
		hashmap_set(&asked, session->server_pid, true);
		session->is_in_transaction = says_it_is_in_transaction(session->server_pid);
	}
}
