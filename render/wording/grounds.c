/* Why a wait was judged a stall, idle or unsure. */
#include "core/analysis/judge/judge.h"
#include "render/wording/wording.h"

static const char *const sentences[GROUNDS_COUNT] = {
	[GROUNDS_NONE] = "Its file says so.",
	[GROUNDS_PATTERN] = "It matches --stall-pattern or --idle-pattern.",
	[GROUNDS_USERS_RULE] = "A rule says so",
	[GROUNDS_RULE] = "A rule says so",
	[GROUNDS_RUNNABLE] = "The thread was ready to run, and had no CPU.",
	[GROUNDS_REASON] = "No thread waits like this for lack of work.",
	[GROUNDS_SAMPLES] = "The threads were on the CPU while somebody waited for them.",
	[GROUNDS_HANDLER] =
		"It is under a function that a rule names as the handler of a task from a queue.",
	[GROUNDS_REQUEST] = "A request was open, and this wait held its answer up.",
	[GROUNDS_UPSTREAM] =
		"A request was open, and a peer that the program had called owed a reply.",
	[GROUNDS_LOOP_BEHIND_THREAD] =
		"A request was open, and the event loop was woken by a thread that had been computing.",
	[GROUNDS_UNSERVED] = "Its process had a client to which no thread was listening.",
	[GROUNDS_UNSERVED_GUESS] =
		"Its process had clients to which no thread was listening. Which threads are theirs is a guess, from how many are stuck in one place.",
	[GROUNDS_HOLDER] = "A thread with an open request was waiting for this one.",
	[GROUNDS_JOB] =
		"The program serves nobody, so whoever started it is waiting, and this holds it up.",
	[GROUNDS_JOB_HOLDER] = "Its parent, or the other end of its pipe, was waiting for it.",
	[GROUNDS_UNREAD_INPUT] = "It had input that it had not read.",
	[GROUNDS_BACKGROUND] =
		"The thread was at work, but no request is known to have waited for it.",
	[GROUNDS_BACKGROUND_RULE] =
		"No request waited for it, and a rule says that the thread does housekeeping",
	[GROUNDS_NEW_WORK] = "It waited on a listener or a client, with no request open.",
	[GROUNDS_LOOP_WITH_REQUESTS] =
		"It waited on a listener or a client, and so was free for more work.",
	[GROUNDS_INPUT] = "It waited for input: a terminal, standard input, a device or a signal.",
	[GROUNDS_CHILD] = "It waited for a child or a thread, whose own waits are recorded.",
	[GROUNDS_NO_REQUEST] = "It belongs to a server, and no request was open.",
	[GROUNDS_OTHERS_REQUEST] =
		"It belongs to a server, and none of the open requests was its own.",
	[GROUNDS_UNASKED_CALL] =
		"A peer owed a reply, but no request was open: a long poll, or work of the server's own.",
	[GROUNDS_SILENT_PEER] =
		"It waited on a peer that is not known to owe a reply: a subscription, or a call from before the recording.",
	[GROUNDS_LONG_REQUEST] =
		"It served one request for the whole recording: a stream, a long poll, or a hang.",
	[GROUNDS_LONG_POLL] =
		"A request was open, but no thread was at work for it and none queued behind it, as in a long poll.",
	[GROUNDS_UNEXPLAINED_REQUESTS] =
		"Requests were open meanwhile, and no wait is known to be theirs.",
	[GROUNDS_NO_STACK] = "It has no stack to judge by.",
	[GROUNDS_SHAPE] =
		"There is no evidence and no rule, so this is a guess from where else such threads wait.",
};

void add_grounds(struct text *text, const struct finding *finding)
{
	text_add_string(text, sentences[finding->grounds]);
	if (finding->grounds != GROUNDS_RULE && finding->grounds != GROUNDS_USERS_RULE &&
	    finding->grounds != GROUNDS_BACKGROUND_RULE)
		return;
	if (finding->rule) {
		AUTO_FREE char *place =
			format_string("%s:%zu", finding->rule->file, finding->rule->line);

		text_add_string(text, ": ");
		add_quoted_path(text, place);
	}
	text_add_char(text, '.');
}

const char *finding_verdict_name(const struct finding *finding)
{
	if (finding->kind == KIND_IDLE_GUESSED)
		return "unsure";
	if (finding->kind == KIND_IDLE)
		return "idle";
	return finding->is_guess ? "probably a stall" : "stall";
}
