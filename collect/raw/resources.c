#include "collect/raw/resources.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "collect/targets/task.h"

void resources_free(struct resources *resources)
{
	list_for_each(resource, &resources->list)
		free(resource->name);
	free(resources->list.at);
	hashmap_free(&resources->by_id);
}

static void keep(struct resources *resources, uint64_t id, struct known_resource resource,
		 const char *name)
{
	resource.name = printable_copy(name);
	list_add(&resources->list, resource);
	hashmap_set(&resources->by_id, id, resources->list.count);
}

void add_peer_name(struct text *name, const struct resource_record *record)
{
	char address[INET6_ADDRSTRLEN];
	/* The name that a process gives itself can be its command line. */
	AUTO_FREE char *program = record->pid ? read_program_path((pid_t)record->pid) : NULL;

	if (!record->has_address && record->family != AF_UNIX && !record->port)
		text_add_string(name, "a UDP peer");
	else if (!record->has_address && record->family != AF_UNIX)
		text_printf(name, "%sport %u", record->protocol == IPPROTO_UDP ? "UDP " : "",
			    record->port);
	else if (!record->has_address && program)
		text_printf(name, "a Unix socket of %s", file_name_of(program));
	else if (!record->has_address)
		text_add_string(name, "a Unix socket");
	else if (inet_ntop(record->family, record->bytes, address, sizeof(address)))
		text_printf(name, record->family == AF_INET6 ? "[%s]:%u" : "%s:%u", address,
			    record->port);
	else if (record->bytes[0])
		text_printf(name, "%.*s", (int)sizeof(record->bytes), record->bytes);
	else if (record->bytes[1])
		text_printf(name, "@%.*s", (int)sizeof(record->bytes) - 1, record->bytes + 1);
	else if (program)
		text_printf(name, "%s (PID %u)", file_name_of(program), record->pid);
	else
		text_printf(name, "PID %u", record->pid);
}

void resources_add(struct resources *resources, struct code_map *code,
		   const struct resource_record *record)
{
	struct known_resource resource = { record->kind == RESOURCE_DEVICE   ? CAUSE_DEVICE
					   : record->kind == RESOURCE_THREAD ? CAUSE_HOLDER
									     : CAUSE_PREEMPTOR };
	AUTO_TEXT struct text name = {};

	if (hashmap_get(&resources->by_id, record->id))
		return;
	if (record->kind == RESOURCE_FUTEX) {
		resource.kind = CAUSE_LOCK;
		resource.module =
			code_map_find_data(code, record->pid, record->address, &resource.address);
		text_printf(&name, "0x%" PRIx64, (uint64_t)record->address);
	} else if (record->kind == RESOURCE_PEER) {
		resource.kind = CAUSE_PEER;
		add_peer_name(&name, record);
	} else if (record->kind == RESOURCE_PROCESS) {
		resource.kind = CAUSE_HOLDER;
		text_printf(&name, "%.*s (PID %u)", COMM_SIZE,
			    record->bytes[0] ? record->bytes : "a process", record->pid);
	} else {
		text_printf(&name, "%.*s", (int)sizeof(record->bytes), record->bytes);
	}
	keep(resources, record->id, resource, name.at);
}

void resources_add_file(struct resources *resources, const struct file_record *record)
{
	AUTO_FREE char *path = recorded_path(record);

	if (!hashmap_get(&resources->by_id, record->mapping.origin))
		keep(resources, record->mapping.origin, (struct known_resource){ CAUSE_FILE },
		     *path ? path : "/");
}

const struct known_resource *resources_find(struct resources *resources,
					    struct symbolizer *symbolizer, uint64_t id)
{
	uint32_t number = hashmap_get(&resources->by_id, id);

	if (!number)
		return NULL;

	struct known_resource *resource = &resources->list.at[number - 1];
	AUTO_TEXT struct text variable = {};

	if (resource->module &&
	    add_variable_name(&variable, symbolizer, resource->module, resource->address)) {
		free(resource->name);
		resource->name = printable_copy(variable.at);
	}
	resource->module = NULL;
	return resource;
}
