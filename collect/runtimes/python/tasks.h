/* The two kinds of task that a Python program can have. */
#pragma once

#include "collect/tasks/source.h"

extern const struct task_source asyncio_tasks, greenlets;
