/*
 * A rule for code that has neither unwind tables nor frame pointers, such as musl: follow the
 * instructions to the function's return, and add up what they do to the stack pointer.
 */
#pragma once

#include "bpf/shared/step.h"
#include "collect/symbols/module.h"

/* `next` is the address of the instruction that would run next. Fails if no return is in reach. */
bool epilogue_rule(struct module *module, uint64_t next, bool after_call, struct rule *rule_ret);

/* Whether the build left out a library that epilogue_rule() would use on this architecture. */
bool epilogue_lacks_decoder(void);
