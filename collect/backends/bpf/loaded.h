/* What loader.c leaves to the files that work with the programs and their maps. */
#pragma once

#include "collect/backends/bpf/probes.h"
#include "collect/backends/bpf/programs.h"
#include "offcpu.skel.h"

struct programs {
	struct offcpu_bpf *bpf;
	enum hook hook;
	struct hashmap cached_rules;
	struct probe_links probes;
};
