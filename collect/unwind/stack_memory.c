#include "collect/unwind/stack_memory.h"

#include "collect/unwind/proc_maps.h"
#include "core/util/text.h"

void stack_memory_free(struct stack_memory *memory)
{
	free(memory->pages.at);
	free(memory->jit_frames.at);
}

void stack_memory_select(struct stack_memory *memory, uint64_t id)
{
	if (memory->id != id)
		memory->pages.count = memory->jit_frames.count = 0;
	memory->id = id;
}

void stack_memory_add(struct stack_memory *memory, const struct page_record *page)
{
	stack_memory_select(memory, page->id);
	if (page->address == JIT_SNAPSHOT_ADDRESS)
		list_add(&memory->jit_frames, ((const struct jit_snapshot_record *)page)->frame);
	else
		list_add(&memory->pages, *page);
}

bool stack_memory_find_frame(const struct stack_memory *memory, uint64_t place,
			     struct jit_frame *frame_ret)
{
	list_for_each(frame, &memory->jit_frames) {
		if (frame->place == place) {
			*frame_ret = *frame;
			return true;
		}
	}
	return false;
}

static bool waits_at_same_place(const struct stack_memory *memory)
{
	struct blocked_call now;

	return read_blocked_call(memory->tid, &now) && now.pc == memory->waiting_pc &&
	       now.sp == memory->waiting_sp;
}

static const struct page_record *page_at(struct stack_memory *memory, uint64_t address)
{
	list_for_each(page, &memory->pages)
		if (page->address == address)
			return page;

	struct page_record page = { .address = address };
	bool checked = memory->live_reads == LIVE_WHILE_WAITING;

	if (memory->live_reads == LIVE_NEVER || (checked && !waits_at_same_place(memory)) ||
	    !read_process_memory(memory->tid, address, page.bytes, sizeof(page.bytes)) ||
	    (checked && !waits_at_same_place(memory)))
		return NULL;
	list_add(&memory->pages, page);
	return list_last(&memory->pages);
}

bool stack_memory_read(void *memory, __u64 address, __u64 *word_ret)
{
	if (address % sizeof(*word_ret))
		return false;

	const struct page_record *page = page_at(memory, address - address % PAGE_BYTES);

	if (page)
		memcpy(word_ret, page->bytes + address % PAGE_BYTES, sizeof(*word_ret));
	return page;
}
