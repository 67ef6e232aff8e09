/* Asking a running JVM for its perf map, as jcmd does. Only --jit-map leads here. */
#pragma once

#include "collect/runtimes/jit.h"

bool java_ask_for_map(struct jit_code *code, struct error *error);
