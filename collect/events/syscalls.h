/* The names of system calls, as their tracepoints spell them. */
#pragma once

/* NULL for a number that this build does not know. */
const char *syscall_name(unsigned number);
/* -1 for such a name. */
int syscall_number(const char *name);
