/* The files, futexes, peers, devices and rival programs that the kernel has described. */
#pragma once

#include "collect/symbols/symbols.h"
#include "collect/unwind/code_map.h"
#include "core/profile/causes.h"

struct known_subject {
	enum cause_kind kind;
	char *name;
	/* A futex among a module's variables, whose name is looked up once it is needed. */
	struct module *module;
	uint64_t address;
};

/* A zeroed set is empty. */
struct subjects {
	LIST(struct known_subject) list;
	struct table by_id;
};

void subjects_free(struct subjects *subjects);
void subjects_add(struct subjects *subjects, struct code_map *code,
		  const struct subject_record *record);
void subjects_add_file(struct subjects *subjects, const struct file_record *record);

/* NULL for an id of 0, or a subject whose description was lost. */
const struct known_subject *subjects_find(struct subjects *subjects, struct symbolizer *symbolizer,
					  uint64_t id);
