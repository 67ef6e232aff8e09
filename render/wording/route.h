/* A finding followed to its end, through the network and other processes. Names are marked as in
 * wording.h. */
#pragma once

#include "core/analysis/account/route.h"
#include "render/render.h"

/* A finding with all that is known of it, in the analysis whose names it has. Nothing is owned. */
struct followed_finding {
	struct analysis analysis;
	const struct finding *finding;
	struct route route;
	/* As seen from the targets alone. */
	const struct analysis *own_analysis;
	const struct finding *own;
};

struct followed_finding follow_finding(const struct analysis *analysis,
				       const struct finding *finding);

/* "postgres (PID 811)" */
void add_hop_name(struct text *text, const struct hop *hop);
/* A proxy's own wait says nothing, so its sentence begins at the end. Returns whether it has added
 * that. */
bool add_route_from_end(struct text *text, const struct followed_finding *followed);
/* The sentences that go on from the finding's own. */
void add_route(struct text *text, const struct followed_finding *followed);
/* For a lock that nobody was seen to release. */
void add_possible_holders(struct text *text, const struct analysis *analysis,
			  const struct finding *finding);

/* "Followed: gunicorn (PID 12), postgres (PID 790)." Adds nothing if none was. */
void add_followed_processes(struct text *text, const struct analysis *analysis);
