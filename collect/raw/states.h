#pragma once

#include "bpf/shared/records.h"

/* The letter that ps shows. */
char state_letter(enum thread_state state);
