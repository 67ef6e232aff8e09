/* The memory of one stack: pages that the kernel copied, and others read from the process. */
#pragma once

#include "bpf/shared/jit.h"
#include "core/util/base.h"

enum live_reads {
	LIVE_NEVER,
	LIVE_FREELY,	    /* the caller checks afterwards that the thread has not run */
	LIVE_WHILE_WAITING, /* only while the thread waits with these registers */
};

struct stack_memory {
	uint64_t id;
	LIST(struct page_record) pages;
	LIST(struct jit_frame) jit_frames; /* the kernel's snapshot */
	enum live_reads live_reads;
	uint32_t tid;
	uint64_t waiting_sp, waiting_pc;
	uint16_t frame_hashes[MAX_FRAME_HASHES]; /* of the stack that was last unwound, as in an
						    observation */
};

void stack_memory_free(struct stack_memory *memory);

/* Drops the pages of any other stack. */
void stack_memory_select(struct stack_memory *memory, uint64_t id);
void stack_memory_add(struct stack_memory *memory, const struct page_record *page);

/* Whether the snapshot has a frame at that place. */
bool stack_memory_find_frame(const struct stack_memory *memory, uint64_t place,
			     struct jit_frame *frame_ret);

/* A read_word_fn. */
bool stack_memory_read(void *memory, __u64 address, __u64 *word_ret);
