/* The objects in a JVM's heap, and their fields by name. */
#pragma once

#include "collect/runtimes/java/hotspot.h"
#include "collect/tasks/scan.h"

/* Zeroed at first. */
struct java_heap {
	const struct jit_code *code;
	struct page_cache cache;
	bool has_short_pointers, has_short_class_pointers, has_compact_headers;
	const char *moving_collector; /* its name, if it moves objects while the program runs */
	uint64_t pointer_base, pointer_shift, class_base, class_shift;

	uint64_t boot_loader, newest_class;
	struct addresses classes;
	struct hashmap class_of_name, offset_of_field;
	uint64_t collections; /* when this pass began */
};

/* Fails for a JVM that lacks what we need, or has yet to start. */
bool java_heap_open(struct java_heap *heap, const struct jit_code *code,
		    const struct remote_memory *memory);
void java_heap_free(struct java_heap *heap);

/* These return false if the collector is at work, or was since the pass began. */
bool java_heap_begin_pass(struct java_heap *heap);
bool java_heap_is_unmoved(const struct java_heap *heap);

/* One of the JDK's own, as "java/lang/Thread". 0 until it is loaded. */
uint64_t java_class_named(struct java_heap *heap, const char *name);
bool java_class_is_initialized(struct java_heap *heap, uint64_t class);
uint64_t java_class_of(struct java_heap *heap, uint64_t object);
bool java_is_instance(struct java_heap *heap, uint64_t object, uint64_t class);
/* The size of its instances. */
uint64_t java_class_bytes(struct java_heap *heap, uint64_t class);

/* All of these give 0 for an object or a class of 0, and for a field that it lacks. */
uint64_t java_field_address(struct java_heap *heap, uint64_t object, const char *name);
uint64_t java_static_address(struct java_heap *heap, uint64_t class, const char *name);
uint64_t java_pointer_at(struct java_heap *heap, uint64_t address);
uint64_t java_number(struct java_heap *heap, uint64_t object, const char *name, size_t size);

static inline uint64_t java_field(struct java_heap *heap, uint64_t object, const char *name)
{
	return java_pointer_at(heap, java_field_address(heap, object, name));
}

static inline uint64_t java_static(struct java_heap *heap, uint64_t class, const char *name)
{
	return java_pointer_at(heap, java_static_address(heap, class, name));
}

/* These add the objects that are not null. The second takes a ConcurrentHashMap, and adds its
 * nodes, which have the fields `key` and `val`; it fails while the map grows. */
void java_list_array(struct java_heap *heap, uint64_t array, struct addresses *items);
bool java_list_map(struct java_heap *heap, uint64_t map, struct addresses *nodes);

/* The thread that has the lock for which this one is parked, or 0. Sets that lock. */
uint64_t java_lock_owner(struct java_heap *heap, uint64_t thread, uint64_t *lock_ret);
/* Adds the waits of platform threads for the locks of java.util.concurrent that such threads own.
 */
void java_list_lock_waits(struct java_heap *heap, struct monitor_waits *waits);
