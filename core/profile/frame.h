/* The conventions of frame names. */
#pragma once

#include "core/util/text.h"

#define FRAME_TRUNCATED "[truncated]"
#define FRAME_STACK_LOST "[stack lost]"
#define FRAME_NOT_SAMPLED "[not sampled]"
#define FRAME_NO_STACK "[no stack]"
#define FRAME_MACHINE_WIDE "[machine-wide]"
#define FRAME_THIN "[thin stacks]"
#define FRAME_PREEMPTED "[preempted]"
#define FRAME_RUNNING "[on CPU]"
#define FRAME_SIGNAL "[signal]"
#define FRAME_UNKNOWN "[unknown]"
/* In the place of a holder's name, where the function that took the lock is not known. */
#define FRAME_SOME_TASK "[task]"
#define FRAME_WOKEN "[woken, waiting for a CPU]"

/* A waker's frames follow this one, from its leaf to its name. */
#define FRAME_WAKER_MARK "--"
/* In the place of a waker's name. */
#define FRAME_TIMER "[timer]"
#define FRAME_INTERRUPT "[interrupt]"

#define SUFFIX_KERNEL "_[k]"
#define SUFFIX_JIT "_[j]"
#define SUFFIX_INLINED "_[i]"
#define SUFFIX_WAKER "_[w]"

/* Returns the letter of a suffix such as _[k], or 0. */
char frame_suffix(struct slice name);
struct slice frame_without_suffix(struct slice name);
/* Also drops what compilers and linkers append: .isra.0, .cold, @GLIBC_2.2.5. */
struct slice frame_function(struct slice name);

/* Drops what --lines adds: " (file.c:12)". */
struct slice frame_without_line(struct slice name);

/* A closure is named after the function around it: "main.serve.func1" is in "main.serve". */
struct slice frame_enclosing_function(struct slice function);

bool frame_is_tracer(struct slice name);
/* Where a stack crosses from user code into the kernel. */
bool frame_is_kernel_entry(struct slice name);
/* Code without a name: [unknown], an address, or a file and an offset. */
bool frame_is_unnamed(struct slice name);

/* Drops the number that tells the threads of a pool apart, but not what sets it off. */
struct slice thread_without_number(struct slice name);

/* Adds a symbol's readable name: C++ and Rust demangled, with no parameters and no version. */
void add_demangled(struct text *text, struct slice symbol);
