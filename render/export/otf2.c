/*
 * OTF2. A thread's location enters the calling context of each wait, and leaves it on resuming. For
 * a whole system, a CPU's location enters the context of each thread that runs there.
 */
#include <otf2/otf2.h>

#include "core/profile/timeline.h"
#include "render/export/export.h"

enum attribute {
	ATTRIBUTE_PREEMPTED,
	ATTRIBUTE_REASON,
	ATTRIBUTE_RUN_QUEUE,
};

enum {
	MACHINE = 0, /* as a node of the system tree, and as the group of CPUs and counts */
	PREEMPTED_METRIC = 0,
	DEFINITION_CHUNK_BYTES = 1 << 20,
	EVENT_CHUNK_BYTES = 256 << 10,
};

/* A thread's time on a CPU. */
struct turn {
	uint64_t start_ns, end_ns;
	uint32_t cpu, lane;
	bool preempted;
};

struct archiving {
	const struct profile *profile;
	struct timeline timeline;
	OTF2_Archive *archive;
	OTF2_GlobalDefWriter *definitions;
	OTF2_AttributeList *attributes;
	struct names strings;
	struct hashmap group_of_pid;
	uint64_t locations;
	OTF2_ErrorCode fault;
};

static OTF2_ErrorCode keep_fault(void *state, const char *file, uint64_t line, const char *function,
				 OTF2_ErrorCode code, const char *format, va_list arguments)
{
	struct archiving *archiving = state;
	if (code > OTF2_SUCCESS && !archiving->fault)
		archiving->fault = code;
	return code;
}

static OTF2_FlushType always_flush(void *state, OTF2_FileType type, OTF2_LocationRef location,
				   void *caller, bool final)
{
	return OTF2_FLUSH;
}

static OTF2_StringRef string_of(struct archiving *archiving, const char *string)
{
	uint32_t known = names_find(&archiving->strings, slice_of(string));
	uint32_t number = known ?: names_add(&archiving->strings, slice_of(string));
	if (!known)
		OTF2_GlobalDefWriter_WriteString(archiving->definitions, number - 1, string);
	return number - 1;
}

static void define_region(struct archiving *archiving, OTF2_RegionRef region, const char *name)
{
	OTF2_StringRef text = string_of(archiving, name), none = string_of(archiving, "");
	OTF2_GlobalDefWriter_WriteRegion(archiving->definitions, region, text, text, none,
					 OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_SAMPLING,
					 OTF2_REGION_FLAG_NONE, none, 0, 0);
}

/* Regions are the names and contexts the nodes, each less one. Then comes one for each lane. */
static void define_contexts(struct archiving *archiving)
{
	const struct profile *profile = archiving->profile;
	size_t names = names_limit(&profile->names) - 1, nodes = profile->tree.nodes.count - 1;

	for (size_t name = 0; name < names; name++)
		define_region(archiving, name, profile_true_name(profile, name + 1));
	for (size_t node = 0; node < nodes; node++)
		OTF2_GlobalDefWriter_WriteCallingContext(archiving->definitions, node,
							 tree_name(&profile->tree, node + 1) - 1,
							 OTF2_UNDEFINED_SOURCE_CODE_LOCATION,
							 tree_parent(&profile->tree, node + 1) - 1);
	for (size_t i = 0; archiving->timeline.whole_system && i < archiving->timeline.lanes.count;
	     i++) {
		const struct lane *lane = &archiving->timeline.lanes.at[i];
		AUTO_FREE char *name = format_string("%s (%u) running", lane->name, lane->tid);
		define_region(archiving, names + i, name);
		OTF2_GlobalDefWriter_WriteCallingContext(
			archiving->definitions, nodes + i, names + i,
			OTF2_UNDEFINED_SOURCE_CODE_LOCATION, OTF2_UNDEFINED_CALLING_CONTEXT);
	}
}

static void define_attribute(struct archiving *archiving, enum attribute attribute, OTF2_Type type,
			     const char *name, const char *meaning)
{
	OTF2_StringRef name_string = string_of(archiving, name),
		       meaning_string = string_of(archiving, meaning);
	OTF2_GlobalDefWriter_WriteAttribute(archiving->definitions, attribute, name_string,
					    meaning_string, type);
}

static void define_group(struct archiving *archiving, OTF2_LocationGroupRef group, const char *name)
{
	OTF2_GlobalDefWriter_WriteLocationGroup(
		archiving->definitions, group, string_of(archiving, name),
		OTF2_LOCATION_GROUP_TYPE_PROCESS, MACHINE, OTF2_UNDEFINED_LOCATION_GROUP);
}

static void define_basics(struct archiving *archiving)
{
	OTF2_StringRef machine = string_of(archiving, "machine"),
		       metric = string_of(archiving, "preempted threads");
	OTF2_StringRef unit = string_of(archiving, "#");

	OTF2_GlobalDefWriter_WriteClockProperties(archiving->definitions, NS_PER_S, 0,
						  archiving->timeline.ns,
						  archiving->timeline.start_ns);
	OTF2_GlobalDefWriter_WriteSystemTreeNode(archiving->definitions, MACHINE, machine, machine,
						 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	define_group(archiving, MACHINE, "machine");
	define_attribute(archiving, ATTRIBUTE_PREEMPTED, OTF2_TYPE_UINT8, "preempted",
			 "1 if the thread left its CPU while runnable");
	define_attribute(archiving, ATTRIBUTE_REASON, OTF2_TYPE_STRING, "reason",
			 "what the thread waits for");
	define_attribute(archiving, ATTRIBUTE_RUN_QUEUE, OTF2_TYPE_UINT64, "run_queue_ns",
			 "the end of the wait that is for a CPU");
	OTF2_GlobalDefWriter_WriteMetricMember(
		archiving->definitions, PREEMPTED_METRIC, metric, metric, OTF2_METRIC_TYPE_OTHER,
		OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_INT64, OTF2_BASE_DECIMAL, 0, unit);
	OTF2_GlobalDefWriter_WriteMetricClass(archiving->definitions, PREEMPTED_METRIC, 1,
					      &(OTF2_MetricMemberRef){ PREEMPTED_METRIC },
					      OTF2_METRIC_ASYNCHRONOUS,
					      OTF2_RECORDER_KIND_ABSTRACT);
	define_contexts(archiving);
}

static OTF2_EvtWriter *begin_location(struct archiving *archiving)
{
	return OTF2_Archive_GetEvtWriter(archiving->archive, archiving->locations);
}

static void end_location(struct archiving *archiving, OTF2_EvtWriter *writer, const char *name,
			 OTF2_LocationType type, OTF2_LocationGroupRef group)
{
	OTF2_LocationRef location = archiving->locations++;
	uint64_t events = 0;

	OTF2_EvtWriter_GetNumberOfEvents(writer, &events);
	OTF2_Archive_CloseEvtWriter(archiving->archive, writer);
	/* Readers want this file even when it is empty. */
	OTF2_Archive_CloseDefWriter(archiving->archive,
				    OTF2_Archive_GetDefWriter(archiving->archive, location));
	OTF2_GlobalDefWriter_WriteLocation(archiving->definitions, location,
					   string_of(archiving, name), type, events, group);
}

static void write_thread(struct archiving *archiving, const struct lane *lane)
{
	AUTO_FREE char *name = format_string("%s (%u)", lane->name, lane->tid);
	OTF2_EvtWriter *writer = begin_location(archiving);

	list_for_each(timed, lane) {
		uint32_t distance = 1;
		for (uint32_t node = timed->detail->node; node;
		     node = tree_parent(&archiving->profile->tree, node))
			distance++;
		OTF2_AttributeList_AddUint8(archiving->attributes, ATTRIBUTE_PREEMPTED,
					    timed->wait.preempted);
		OTF2_AttributeList_AddStringRef(
			archiving->attributes, ATTRIBUTE_REASON,
			string_of(archiving, reason_name(timed->detail->reason)));
		OTF2_AttributeList_AddUint64(archiving->attributes, ATTRIBUTE_RUN_QUEUE,
					     timed->wait.run_queue_ns);
		OTF2_EvtWriter_CallingContextEnter(writer, archiving->attributes,
						   timed->wait.start_ns, timed->detail->node - 1,
						   distance);
		OTF2_EvtWriter_CallingContextLeave(writer, NULL, event_end_ns(&timed->wait),
						   timed->detail->node - 1);
	}
	if (!hashmap_get(&archiving->group_of_pid, lane->pid)) {
		AUTO_FREE char *process = format_string("process %u", lane->pid);
		hashmap_set(&archiving->group_of_pid, lane->pid, archiving->group_of_pid.count + 1);
		define_group(archiving, archiving->group_of_pid.count, process);
	}
	end_location(archiving, writer, name, OTF2_LOCATION_TYPE_CPU_THREAD,
		     hashmap_get(&archiving->group_of_pid, lane->pid));
}

static int by_cpu_and_time(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;
	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->lane, b->lane);
}

/* A turn lies between two waits. Where it meets another, a short wait between them was not kept. */
static void write_cpus(struct archiving *archiving)
{
	AUTO_FREE LIST(struct turn) turns = {};

	list_for_each(lane, &archiving->timeline.lanes)
		for (const struct timed_wait *next = lane->at + 1; next < lane->at + lane->count;
		     next++)
			if (next->wait.left_cpu == next[-1].wait.resumed_cpu &&
			    next->wait.left_cpu != UNKNOWN_CPU)
				list_add(&turns,
					 (struct turn){ event_end_ns(&next[-1].wait),
							next->wait.start_ns, next->wait.left_cpu,
							lane - archiving->timeline.lanes.at,
							next->wait.preempted });
	list_sort(&turns, by_cpu_and_time);
	for (size_t i = 0; i < turns.count;) {
		uint32_t cpu = turns.at[i].cpu;
		AUTO_FREE char *name = format_string("cpu %u", cpu);
		OTF2_EvtWriter *writer = begin_location(archiving);
		for (; i < turns.count && turns.at[i].cpu == cpu; i++) {
			const struct turn *turn = &turns.at[i];
			uint64_t end = i + 1 < turns.count && turn[1].cpu == cpu
					       ? MIN(turn->end_ns, turn[1].start_ns)
					       : turn->end_ns;
			OTF2_CallingContextRef context =
				archiving->profile->tree.nodes.count - 1 + turn->lane;
			OTF2_EvtWriter_CallingContextEnter(writer, NULL, turn->start_ns, context,
							   2);
			OTF2_AttributeList_AddUint8(archiving->attributes, ATTRIBUTE_PREEMPTED,
						    turn->preempted);
			OTF2_EvtWriter_CallingContextLeave(writer, archiving->attributes, end,
							   context);
		}
		end_location(archiving, writer, name, OTF2_LOCATION_TYPE_CPU_THREAD, MACHINE);
	}
}

static void write_count(struct archiving *archiving)
{
	AUTO_FREE struct count_steps steps = {};
	OTF2_EvtWriter *writer = begin_location(archiving);

	timeline_count_preempted(&archiving->timeline, &steps);
	list_for_each(step, &steps)
		OTF2_EvtWriter_Metric(writer, NULL, step->ns, PREEMPTED_METRIC, 1,
				      &(OTF2_Type){ OTF2_TYPE_INT64 },
				      &(OTF2_MetricValue){ .signed_int = step->count });
	end_location(archiving, writer, "preempted threads", OTF2_LOCATION_TYPE_METRIC, MACHINE);
	OTF2_GlobalDefWriter_WriteMetricClassRecorder(archiving->definitions, PREEMPTED_METRIC,
						      archiving->locations - 1);
}

static void write_archive(struct archiving *archiving)
{
	static const OTF2_FlushCallbacks flushing = { always_flush };
	OTF2_Archive *archive = archiving->archive;

	OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(archive);
	OTF2_Archive_SetCreator(archive, "offcpu-flame " PROGRAM_VERSION);
	OTF2_Archive_OpenEvtFiles(archive);
	OTF2_Archive_OpenDefFiles(archive);
	archiving->definitions = OTF2_Archive_GetGlobalDefWriter(archive);
	if (archiving->fault)
		return;
	define_basics(archiving);
	list_for_each(lane, &archiving->timeline.lanes)
		write_thread(archiving, lane);
	if (archiving->timeline.whole_system)
		write_cpus(archiving);
	write_count(archiving);
	OTF2_Archive_CloseEvtFiles(archive);
	OTF2_Archive_CloseDefFiles(archive);
}

bool export_otf2(const struct analysis *analysis, const char *folder, const char *name,
		 struct error *error)
{
	struct archiving archiving = { analysis->waits->profile };

	if (!require_one_profile(analysis, "an OTF2 trace", error) ||
	    !require_timeline(archiving.profile, "an OTF2 trace", error))
		return false;
	OTF2_Error_RegisterCallback(keep_fault, &archiving);
	timeline_build(&archiving.timeline, archiving.profile);
	archiving.attributes = must_have(OTF2_AttributeList_New());
	archiving.archive = OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, EVENT_CHUNK_BYTES,
					      DEFINITION_CHUNK_BYTES, OTF2_SUBSTRATE_POSIX,
					      OTF2_COMPRESSION_NONE);
	if (archiving.archive) {
		write_archive(&archiving);
		OTF2_Archive_Close(archiving.archive);
	}
	OTF2_Error_RegisterCallback(NULL, NULL);
	OTF2_AttributeList_Delete(archiving.attributes);
	names_free(&archiving.strings);
	hashmap_free(&archiving.group_of_pid);
	timeline_free(&archiving.timeline);
	return (archiving.archive && !archiving.fault) ||
	       fail(error, "cannot write %s.otf2: %s; free some space, or write elsewhere", name,
		    OTF2_Error_GetDescription(archiving.fault));
}
