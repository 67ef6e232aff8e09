/* The sockets and pipes that the traced processes had open at the end, and what follows from them.
 */
#pragma once

#include "bpf/shared/records.h"
#include "core/util/hashmap.h"

/* A zeroed set is empty. */
struct descriptors {
	LIST(struct descriptor_record) list;
	struct hashmap by_number;
	struct hashmap listened_to; /* the inodes that a blocked thread waits to read */
};

void descriptors_free(struct descriptors *descriptors);
void descriptors_add(struct descriptors *descriptors, const struct descriptor_record *record);

/*
 * Completes the evidence and the resource of a thread's open wait. The kernel programs cannot
 * read another task's memory, where the sets of poll and select lie.
 */
void descriptors_explain_open_wait(struct descriptors *descriptors, struct thread_record *thread);

static inline bool is_listened_to(const struct descriptors *descriptors,
				  const struct descriptor_record *record)
{
	return hashmap_get(&descriptors->listened_to, record->inode);
}
