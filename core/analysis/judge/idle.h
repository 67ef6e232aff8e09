/* Guesses at idle time from the shape of the tree, where nothing better tells. */
#pragma once

#include "core/rules/stack_shape.h"

struct guessed_wait {
	uint32_t node;
	enum reason reason;
	uint64_t weight;
	const struct stack_detail *details; /* for their threads and counts */
	size_t detail_count;
	bool is_idle; /* set it where that is known already; the guess fills in the rest */
};

/* The nodes are of the classifier's profile. */
void idle_guess(struct guessed_wait *waits, size_t count, struct classifier *classifier);
