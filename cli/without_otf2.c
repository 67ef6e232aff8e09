/* In the place of archive.c, for a build without the OTF2 library. */
#include "cli/archive.h"

bool archive_check(const char *path, struct error *error)
{
	return fail(
		error,
		"this build has no OTF2 library; write NAME.trace.json, or install libotf2-trace-dev and build again");
}

bool archive_write(const struct analysis *analysis, const char *path, struct error *error)
{
	return archive_check(path, error);
}
