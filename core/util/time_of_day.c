#include "core/util/time_of_day.h"

static unsigned milliseconds_of(uint64_t unix_ns)
{
	return (unsigned)(unix_ns % NS_PER_S / NS_PER_MS);
}

static struct phrase with_milliseconds(struct phrase clock, uint64_t unix_ns)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.40s.%03u", clock.text,
		 milliseconds_of(unix_ns));
	return phrase;
}

struct phrase format_clock(uint64_t unix_ns, bool with_date)
{
	return format_utc(with_date ? "%F %T" : "%T", unix_ns / NS_PER_S);
}

struct phrase format_clock_ms(uint64_t unix_ns, bool with_date)
{
	return with_milliseconds(format_clock(unix_ns, with_date), unix_ns);
}

struct phrase format_period(uint64_t start_ns, uint64_t end_ns, bool with_date)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.40s to %.40s",
		 format_clock(start_ns, with_date).text,
		 format_clock(end_ns, with_date && !is_same_day(start_ns, end_ns)).text);
	return phrase;
}

struct phrase format_bound(uint64_t unix_ns, bool with_date)
{
	struct phrase clock = format_utc(with_date ? "%FT%T" : "%T", unix_ns / NS_PER_S);

	return milliseconds_of(unix_ns) ? with_milliseconds(clock, unix_ns) : clock;
}
