#pragma once

#include "bpf/shared.h"

/* The letter that ps shows. */
char state_letter(enum thread_state state);
