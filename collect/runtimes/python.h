/* CPython: finding it in a process, and naming its frames. */
#pragma once

#include "collect/runtimes/runtime.h"

extern const struct runtime python_runtime;
