/* The async functions of Node 18 to 24 that are suspended at an `await`. */
#pragma once

#include "collect/tasks/source.h"

extern const struct task_source async_functions;
