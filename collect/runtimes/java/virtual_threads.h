/* The virtual threads of Java 21 and 25. */
#pragma once

#include "collect/tasks/source.h"

extern const struct task_source virtual_threads;
