/* The events that were asked for, as words. docs/events.md gives the grammar. */
#pragma once

#include "core/util/base.h"

struct event_request {
	char *pattern;
	char *origin; /* "file:12", for messages */
};

struct event_requests {
	struct event_request *at;
	size_t count, capacity;
};

void event_requests_free(struct event_requests *requests);

/* A numbered text is a file, whose lines are told apart in messages. */
void event_requests_parse(struct event_requests *requests, const char *text, const char *origin,
			  bool numbered);

/* Takes the name of a preset or of a file. */
bool event_requests_load(struct event_requests *requests, const char *name, struct error *error);
