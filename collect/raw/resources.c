#include "collect/raw/resources.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "collect/targets/task.h"

void subjects_free(struct subjects *subjects)
{
	list_for_each(subject, &subjects->list)
		free(subject->name);
	free(subjects->list.at);
	table_free(&subjects->by_id);
}

static void keep(struct subjects *subjects, uint64_t id, struct known_subject subject,
		 const char *name)
{
	subject.name = printable_copy(name);
	list_add(&subjects->list, subject);
	table_set(&subjects->by_id, id, subjects->list.count);
}

static void add_peer(struct text *name, const struct subject_record *record)
{
	char address[INET6_ADDRSTRLEN];
	struct task_status status;

	if (inet_ntop(record->family, record->bytes, address, sizeof(address)))
		text_printf(name, record->family == AF_INET6 ? "[%s]:%u" : "%s:%u", address,
			    record->port);
	else if (record->bytes[0])
		text_printf(name, "%.*s", (int)sizeof(record->bytes), record->bytes);
	else if (record->bytes[1])
		text_printf(name, "@%.*s", (int)sizeof(record->bytes) - 1, record->bytes + 1);
	else if (read_task_status((pid_t)record->pid, &status))
		text_printf(name, "%s (PID %u)", status.name, record->pid);
	else
		text_printf(name, "PID %u", record->pid);
}

void subjects_add(struct subjects *subjects, struct code_map *code,
		  const struct subject_record *record)
{
	struct known_subject subject = { record->kind == SUBJECT_DEVICE ? CAUSE_DEVICE
									: CAUSE_RIVAL };
	AUTO_TEXT struct text name = {};

	if (table_get(&subjects->by_id, record->id))
		return;
	if (record->kind == SUBJECT_FUTEX) {
		subject.kind = CAUSE_LOCK;
		subject.module =
			code_map_find_data(code, record->pid, record->address, &subject.address);
		text_printf(&name, "0x%" PRIx64, (uint64_t)record->address);
	} else if (record->kind == SUBJECT_PEER) {
		subject.kind = CAUSE_PEER;
		add_peer(&name, record);
	} else {
		text_printf(&name, "%.*s", (int)sizeof(record->bytes), record->bytes);
	}
	keep(subjects, record->id, subject, name.at);
}

void subjects_add_file(struct subjects *subjects, const struct file_record *record)
{
	AUTO_FREE char *path = recorded_path(record);

	if (!table_get(&subjects->by_id, record->mapping.origin))
		keep(subjects, record->mapping.origin, (struct known_subject){ CAUSE_FILE },
		     *path ? path : "/");
}

const struct known_subject *subjects_find(struct subjects *subjects, struct symbolizer *symbolizer,
					  uint64_t id)
{
	uint32_t number = table_get(&subjects->by_id, id);

	if (!number)
		return NULL;

	struct known_subject *subject = &subjects->list.at[number - 1];
	AUTO_TEXT struct text variable = {};

	if (subject->module &&
	    add_variable_name(&variable, symbolizer, subject->module, subject->address)) {
		free(subject->name);
		subject->name = printable_copy(variable.at);
	}
	subject->module = NULL;
	return subject;
}
