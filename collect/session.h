/* One run of a back end on some targets, from finding them to the end. */
#pragma once

#include "collect/backends/backend.h"
#include "collect/targets/command.h"

struct session {
	const struct collect_options *options;
	const struct listener *listener;
	struct event_plan plan;
	struct targets targets;
	struct command command;
	enum backend_kind backend_kind;
	const struct backend *backend;
	void *state; /* the back end's */
	struct raw_profile raw;
	struct recording_facts facts;
};

/* Set the options and the listener first. Free the session even if this fails. */
bool session_start(struct session *session, struct error *error);
void session_free(struct session *session);

/*
 * Records until a time, or until `fd` is readable, or a signal interrupts; it may be -1. Returns
 * what ended the recording, or NULL while that goes on.
 */
const char *session_run(struct session *session, uint64_t until_ns, int fd);

struct command_outcome session_end_command(struct session *session);
