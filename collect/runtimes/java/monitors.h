/* The owners of Java's monitors, and deadlocks among them. These are hooks of struct runtime. */
#pragma once

#include "collect/runtimes/runtime.h"

uint64_t java_monitors_sample(struct runtimes *runtimes, uint64_t now_ns);
void java_monitors_finish(struct runtimes *runtimes, uint64_t end_ns);
void java_monitors_free(void *state);
