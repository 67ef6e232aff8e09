#include "core/analysis/select/time_bounds.h"

#include <time.h>

#include "core/util/time_of_day.h"

enum {
	FIRST_YEAR = 1970,
	LAST_YEAR = 2500, /* its nanoseconds still fit 64 bits */
};

#define BOUND_EXAMPLES                                                                      \
	"give a time from the start, such as 12.5 or 800ms, or a time of day in UTC, such " \
	"as 14:03, 14:03:20 or 2026-12-25T14:03"

/* These take a part off `rest`, if it is there. */
static bool take_mark(const char **rest, char mark)
{
	if (**rest != mark)
		return false;
	(*rest)++;
	return true;
}

static bool take_digits(const char **rest, size_t least, size_t most, int *number_ret)
{
	size_t length = strspn(*rest, "0123456789");
	uint64_t number;

	if (length < least || length > most ||
	    !slice_to_number((struct slice){ *rest, length }, &number))
		return false;
	*rest += length;
	*number_ret = (int)number;
	return true;
}

static uint64_t take_fraction_ns(const char **rest)
{
	uint64_t ns = 0;

	for (uint64_t place = NS_PER_S / 10; is_digit(**rest); (*rest)++, place /= 10)
		ns += (uint64_t)(**rest - '0') * place;
	return ns;
}

static bool take_date(const char **rest, uint64_t *ns_ret, struct error *error)
{
	int year, month, day;

	if (!take_digits(rest, 4, 4, &year) || !take_mark(rest, '-') ||
	    !take_digits(rest, 2, 2, &month) || !take_mark(rest, '-') ||
	    !take_digits(rest, 2, 2, &day))
		return fail_as(error, ERROR_USAGE, BOUND_EXAMPLES);

	struct tm parts = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	time_t seconds = timegm(&parts);
	/* timegm() moves 30 February into March. */
	bool exists = parts.tm_mon == month - 1 && parts.tm_mday == day;

	if (!exists || year < FIRST_YEAR || year > LAST_YEAR)
		return fail_as(error, ERROR_USAGE,
			       "there is no such date; give year, month and day, as in 2026-12-25");
	*ns_ret = (uint64_t)seconds * NS_PER_S;
	return true;
}

static bool take_clock(const char **rest, uint64_t *ns_ret, struct error *error)
{
	int hours, minutes, seconds = 0;
	uint64_t fraction_ns = 0;

	if (!take_digits(rest, 1, 2, &hours) || !take_mark(rest, ':') ||
	    !take_digits(rest, 2, 2, &minutes))
		return fail_as(error, ERROR_USAGE, BOUND_EXAMPLES);
	if (take_mark(rest, ':')) {
		if (!take_digits(rest, 2, 2, &seconds))
			return fail_as(error, ERROR_USAGE, BOUND_EXAMPLES);
		if (take_mark(rest, '.'))
			fraction_ns = take_fraction_ns(rest);
	}
	if (hours > 23 || minutes > 59 || seconds > 59)
		return fail_as(error, ERROR_USAGE,
			       "there is no such time of day; give one from 00:00 to 23:59:59");
	*ns_ret = (uint64_t)((hours * 60 + minutes) * 60 + seconds) * NS_PER_S + fraction_ns;
	return true;
}

static bool check_zone(const char *rest, struct error *error)
{
	struct slice zone = slice_trim(slice_of(rest));

	if (!zone.length || slice_matches(zone, "Z UTC +00:00"))
		return true;
	return fail_as(error, ERROR_USAGE,
		       "times of day are in UTC and of 24 hours, as in reports; leave out '%.*s'",
		       SLICE_ARGUMENT(zone));
}

bool time_bound_parse(const char *text, uint64_t *ns_ret, enum time_origin *origin_ret,
		      struct error *error)
{
	char first_mark = text[strspn(text, "0123456789")];
	uint64_t date_ns = 0, clock_ns = 0;
	bool has_clock = true;

	if (first_mark != '-' && first_mark != ':') {
		*origin_ret = SINCE_START;
		return parse_time(text, NS_PER_S, ns_ret) ||
		       fail_as(error, ERROR_USAGE, BOUND_EXAMPLES);
	}
	*origin_ret = first_mark == '-' ? SINCE_EPOCH : SINCE_MIDNIGHT;
	if (*origin_ret == SINCE_EPOCH) {
		if (!take_date(&text, &date_ns, error))
			return false;
		has_clock = take_mark(&text, 'T') || take_mark(&text, ' ');
	}
	if (has_clock && !take_clock(&text, &clock_ns, error))
		return false;
	*ns_ret = date_ns + clock_ns;
	return check_zone(text, error);
}

bool time_bounds_are_reversed(struct time_bounds bounds)
{
	if (!range_has_end(bounds) || bounds.start_origin != bounds.end_origin)
		return false;
	if (bounds.start_origin == SINCE_MIDNIGHT)
		return bounds.start == bounds.end;
	return bounds.start >= bounds.end;
}

/* The first instant with this time of day, from `earliest` on. */
static uint64_t next_time_of_day(uint64_t earliest, uint64_t clock_ns)
{
	return add_saturated(earliest,
			     (clock_ns + NS_PER_DAY - earliest % NS_PER_DAY) % NS_PER_DAY);
}

/* Of the instants with this time of day, the first within the span, or else the nearest to it. */
static uint64_t nearest_time_of_day(struct time_range span, uint64_t clock_ns)
{
	uint64_t next = next_time_of_day(span.start, clock_ns);

	if (next < span.end || next < NS_PER_DAY)
		return next;

	uint64_t previous = next - NS_PER_DAY;

	return span.start - previous < next - span.end ? previous : next;
}

static bool refuse_ambiguous(const char *option, uint64_t instant, struct time_range span,
			     struct error *error)
{
	return fail_as(
		error, ERROR_USAGE,
		"%s %s is ambiguous: the input runs from %s UTC, and has that time on more than one day; add the date, as in %s %s",
		option, format_clock(instant, false).text,
		format_period(span.start, span.end, true).text, option,
		format_bound(instant, true).text);
}

/* Two times of day are one range of under a day, which must meet the span on one day alone. */
static bool resolve_daily_range(struct time_bounds bounds, struct time_range span,
				struct time_range *range_ret, struct error *error)
{
	uint64_t length = (bounds.end + NS_PER_DAY - bounds.start) % NS_PER_DAY;
	uint64_t end = next_time_of_day(add_saturated(span.start, 1), bounds.end);
	bool passes_midnight = bounds.start > bounds.end;
	bool input_is_of_one_day = is_same_day(span.start, span.end);

	/* Both ends lie in the input, in the wrong order. */
	if (passes_midnight && input_is_of_one_day && end <= span.end &&
	    next_time_of_day(span.start, bounds.start) < span.end)
		return fail_as(error, ERROR_USAGE,
			       "--from is not before --to, so no time would be kept; swap them");
	*range_ret = (struct time_range){ end - MIN(end, length), end };
	if (add_saturated(range_ret->start, NS_PER_DAY) < span.end)
		return refuse_ambiguous("--from", range_ret->start, span, error);
	return true;
}

static bool resolve_one(const char *option, uint64_t ns, enum time_origin origin,
			struct time_range span, uint64_t *instant_ret, struct error *error)
{
	if (origin != SINCE_MIDNIGHT) {
		*instant_ret = origin == SINCE_START ? add_saturated(span.start, ns) : ns;
		return true;
	}
	*instant_ret = nearest_time_of_day(span, ns);
	if (add_saturated(*instant_ret, NS_PER_DAY) < span.end)
		return refuse_ambiguous(option, *instant_ret, span, error);
	return true;
}

static bool resolve_both(struct time_bounds bounds, struct time_range span,
			 struct time_range *range_ret, struct error *error)
{
	if (bounds.start_origin == SINCE_MIDNIGHT && bounds.end_origin == SINCE_MIDNIGHT)
		return resolve_daily_range(bounds, span, range_ret, error);
	/* One date serves for both. */
	if (bounds.start_origin == SINCE_EPOCH && bounds.end_origin == SINCE_MIDNIGHT) {
		*range_ret = (struct time_range){ bounds.start,
						  next_time_of_day(bounds.start, bounds.end) };
		return true;
	}
	if (bounds.start_origin == SINCE_MIDNIGHT && bounds.end_origin == SINCE_EPOCH) {
		uint64_t day_before = bounds.end - MIN(bounds.end, NS_PER_DAY - 1);

		*range_ret = (struct time_range){ next_time_of_day(day_before, bounds.start),
						  bounds.end };
		return true;
	}
	range_ret->end = UINT64_MAX;
	if (!resolve_one("--from", bounds.start, bounds.start_origin, span, &range_ret->start,
			 error))
		return false;
	return !range_has_end(bounds) ||
	       resolve_one("--to", bounds.end, bounds.end_origin, span, &range_ret->end, error);
}

bool time_bounds_resolve(struct time_bounds bounds, struct time_range span,
			 struct time_range *range_ret, struct error *error)
{
	if (!span.start && !range_is_of_offsets(bounds))
		return fail(
			error,
			"the input does not say when it was recorded; give --from and --to as times from its start");
	if (!resolve_both(bounds, span, range_ret, error))
		return false;
	if (range_ret->start >= span.end && bounds.start_origin == SINCE_START)
		return fail(
			error,
			"--from is past the end of the recording, which is %s long; give an earlier time",
			format_time((double)(span.end - span.start)).text);
	if (range_ret->start >= span.end || range_ret->end <= span.start)
		return fail(
			error,
			"the range lies outside the input, which runs from %s UTC; give times within that, in UTC",
			format_period(span.start, span.end, true).text);
	if (range_ret->start >= range_ret->end)
		return fail_as(error, ERROR_USAGE,
			       "--from is not before --to, so no time would be kept; swap them");
	return true;
}
