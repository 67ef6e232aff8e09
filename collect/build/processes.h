/* What each traced process is: a server or a job, and whether it kept a client waiting. */
#pragma once

#include "collect/build/wait_profile.h"

struct traced_process {
	uint32_t pid, parent_pid;
	uint32_t threads;
	bool is_followed;
	const char *program; /* its main thread's name, which belongs to the raw profile */
	bool serves;
	bool has_answered;
	bool loop_is_away; /* a thread that watches many clients was not doing so at the end */
	bool takes_requests;
	bool has_open_call;
	uint64_t unserved_clients;
	uint32_t service; /* its id */
};

struct processes {
	LIST(struct traced_process) list;
	struct hashmap by_pid;
	bool launched;
	struct services services;
};

/* Leaves the set empty if the back end gathers no evidence. */
void processes_survey(struct processes *processes_ret, const struct build_input *input,
		      bool ran_to_end);
void processes_free(struct processes *processes);

/* The evidence that holds for all of a thread's waits. */
uint32_t processes_evidence(const struct processes *processes, const struct thread_record *thread);

/* NULL unless it was traced. */
struct traced_process *process_with(const struct processes *processes, uint32_t pid);
/* "psql (PID 655)", for the caller to free. NULL unless it was traced. */
char *processes_name(const struct processes *processes, uint32_t pid);
/* The id, or 0 if the process is not known. */
uint32_t processes_service(const struct processes *processes, uint32_t pid);

/* Adds the services and endpoints to the details, and the totals of the work to the recording. */
void processes_describe(const struct processes *processes, const struct build_input *input,
			struct details *details, struct recording *recording);
