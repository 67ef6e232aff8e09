/* The names of a stack's frames, whatever profile they are for. */
#pragma once

#include "collect/raw/raw_profile.h"
#include "collect/symbols/kallsyms.h"
#include "core/profile/details.h"

struct located_frames;

/* Patterns of the kernel functions through which an interrupt comes in. */
#define INTERRUPT_ENTRIES "asm_sysvec_* asm_common_interrupt fred_extint el1h_64_irq el0t_64_irq"

struct namer {
	struct books *books;
	struct symbolizer symbolizer;
	struct kallsyms kallsyms;
	LIST(struct located_frames) locations;
	struct names kernel_names;
	struct table kernel_name_of;
};

/* The names belong to the namer. */
struct frames {
	const char **at;
	size_t count, capacity;
};

/* Set the books and the symbolizer first. */
void namer_init(struct namer *namer);
void namer_free(struct namer *namer);

static inline bool namer_knows_kernel(const struct namer *namer)
{
	return namer->kallsyms.symbols.count;
}

/* These add from the outermost frame. One call, counted from the leaf, may have inlined or
 * interpreted ones. */
void add_call_frames(struct frames *frames, struct namer *namer, const struct raw_stack *stack,
		     size_t index);
void add_user_frames(struct frames *frames, struct namer *namer, const struct raw_stack *stack);
void add_kernel_frames(struct frames *frames, struct namer *namer, const struct raw_stack *stack);

/* Adds the root frame of a stack. Either the stack or the thread may be NULL. */
void add_thread_frame(struct text *text, const struct raw_stack *stack,
		      const struct thread_record *thread, bool with_tid);

/* Notes that this much time had the stack, for namer_list_unnamed(). */
void namer_count_unnamed(struct namer *namer, const struct raw_stack *stack, uint64_t ns);
/* The files with the most time in frames that have no name. */
json_t *namer_list_unnamed(const struct namer *namer);
