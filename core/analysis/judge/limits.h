/* Every tuned figure of judging and ranking. docs/judging.md says what each decides. */
#pragma once

struct limits {
	/* What makes a finding. */
	double least_share; /* of the requests' time, or of a job's run */
	double least_ns;    /* for each request */
	double long_wait_ns;
	double saturation; /* requests that wait for one resource at once, in the fullest second */
	double share_of_all;	/* of all waiting, where the length of the recording is unknown */
	double failing_share;	/* of the requests: any real site has a few errors */
	double requeuing_share; /* of the wait for a CPU after a stall, for that to be the stall's
				   cost */
	double least_repeats;	/* before something counts as usual */

	/* What a finding names. */
	double named_share; /* of its time, for a function to be named */
	double least_samples;
	double many_calls;     /* for each request */
	double rare_share;     /* of the requests, of the threads or of the recording */
	double holder_share;   /* of a wait's time, for its holder to be named */
	double holder_overlap; /* of the holder's own wait, for that to be a stall */
};

/* Only the tests change it, to show that each figure matters. */
extern struct limits limits;
