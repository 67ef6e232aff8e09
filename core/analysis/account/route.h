/* Where the time of a call goes: into the network, or into its callee, and on from there. */
#pragma once

#include "core/analysis/account/findings.h"

enum {
	MAX_HOPS = 6,
};

enum network_delay {
	DELAY_NONE, /* none has a real share of the calls' time */
	DELAY_CONNECTING,
	DELAY_ROUND_TRIPS,
	DELAY_RETRANSMITS,
	DELAY_NAGLE,
	DELAY_PEERS_NAGLE,
	DELAY_FULL_WINDOW,
	DELAY_COUNT,
};

/* One service's calls to one peer. */
struct link {
	const char *peer;
	enum network_delay delay; /* the largest */
	double delay_share;	  /* of the calls' time: all delays together */
	double ns_by_delay[DELAY_COUNT];
	uint64_t calls, retransmits, connects, connects_retried;
	double mean_ns; /* of those calls whose callee was traced, or 0 */
	enum unfollowed unfollowed;
};

/* How those calls' time is split between the network and the callee. */
struct passage {
	struct link link;
	const struct account *callee; /* NULL if it is not traced */
	double whole_ns;	      /* with the time to connect */
	double in_callee;	      /* as a share of that */
	bool has_traced_peer;
};

struct passage passage_of(const struct findings *findings, const struct details *details,
			  uint32_t service, const char *peer);

enum hop_kind {
	HOP_CAUSE,  /* one of its findings has much of the time */
	HOP_PROXY,  /* that finding is a call, and the next hop has it */
	HOP_POOL,   /* its requests queue for a connection */
	HOP_PARKED, /* no thread works or waits for them */
	HOP_PLAIN,  /* nothing stands out */
};

/* A followed service that takes the calls of the one before. */
struct hop {
	enum hop_kind kind;
	struct link link; /* to it */
	const struct account *account;
	const struct finding *cause, *second_cause; /* each may be NULL */
	double in_callee;			    /* the share of the calls' time that it has */
	double share, second_share;		    /* of the calls' time */
	const char *process;			    /* "postgres (PID 811)", or NULL */
	struct pool {
		const char *peer; /* NULL if it has none */
		uint64_t size;
		bool is_full; /* its connections were all busy; else that is a guess */
		double others_share;
	} pool;
};

struct route {
	struct hop hops[MAX_HOPS];
	size_t count;
	struct link last; /* of the last call, if its callee is not known; else its peer is NULL */
};

/* Empty unless the finding waits for a peer. It borrows from the findings and the waits. */
struct route route_of(const struct findings *findings, const struct waits *waits,
		      const struct finding *finding);

/* That of the calls for which the account's requests are held, if they are. */
struct pool pool_of(const struct account *account, const struct details *details);
