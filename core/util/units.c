#include "core/util/units.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

uint64_t power_of_ten(unsigned exponent)
{
	uint64_t power = 1;

	while (exponent--)
		power *= 10;
	return power;
}

static enum decimal_status parse_plain(struct slice text, struct decimal *decimal_ret)
{
	size_t point = text.length;

	for (size_t i = 0; i < text.length; i++) {
		if (text.at[i] == '.' && point == text.length)
			point = i;
		else if (!is_digit(text.at[i]))
			return DECIMAL_INVALID;
	}
	if (text.length == (point < text.length))
		return DECIMAL_INVALID;

	size_t end = MIN(text.length, point + 1 + MAX_DECIMALS);
	bool round_up = end < text.length && text.at[end] >= '5';
	uint64_t digits = 0;

	while (!round_up && end > point && text.at[end - 1] == '0')
		end--;
	for (size_t i = 0; i < end; i++)
		if (i != point && (__builtin_mul_overflow(digits, 10, &digits) ||
				   __builtin_add_overflow(digits, text.at[i] - '0', &digits)))
			return DECIMAL_TOO_LARGE;
	*decimal_ret = (struct decimal){ add_saturated(digits, round_up),
					 end > point ? end - point - 1 : 0 };
	return DECIMAL_OK;
}

/* Takes -05 or +3, with two digits at most. */
static bool parse_exponent(struct slice text, int *exponent_ret)
{
	bool is_signed = slice_matches(text, "+* -*");
	uint64_t size;

	if (text.length > 2U + is_signed ||
	    !slice_to_number(slice_between(text.at + is_signed, slice_end(text)), &size))
		return false;
	*exponent_ret = text.at[0] == '-' ? -(int)size : (int)size;
	return true;
}

static enum decimal_status shift_point(struct decimal *number, int exponent)
{
	int decimals = (int)number->decimals - exponent;

	for (; decimals < 0; decimals++)
		if (__builtin_mul_overflow(number->digits, 10, &number->digits))
			return DECIMAL_TOO_LARGE;
	for (; decimals > MAX_DECIMALS || (decimals && number->digits % 10 == 0); decimals--)
		number->digits = number->digits / 10 +
				 (decimals == MAX_DECIMALS + 1 && number->digits % 10 >= 5);
	number->decimals = decimals;
	return DECIMAL_OK;
}

enum decimal_status decimal_parse(struct slice text, struct decimal *decimal_ret)
{
	enum decimal_status status = parse_plain(text, decimal_ret);
	const char *mark =
		status == DECIMAL_INVALID ? slice_find(text, "e") ?: slice_find(text, "E") : NULL;
	int exponent;

	if (!mark || !parse_exponent(slice_between(mark + 1, slice_end(text)), &exponent))
		return status;
	status = parse_plain(slice_between(text.at, mark), decimal_ret);
	return status == DECIMAL_OK ? shift_point(decimal_ret, exponent) : status;
}

static struct phrase format_digits(uint64_t digits, unsigned decimals, bool grouped)
{
	struct phrase phrase;
	char reversed[48];
	size_t length = 0;

	for (; decimals && digits % 10 == 0; decimals--)
		digits /= 10;
	for (unsigned place = 0; digits || place <= decimals; place++, digits /= 10) {
		if (place && place == decimals)
			reversed[length++] = '.';
		else if (grouped && place > decimals && (place - decimals) % 3 == 0)
			reversed[length++] = ',';
		reversed[length++] = (char)('0' + digits % 10);
	}
	for (size_t i = 0; i < length; i++)
		phrase.text[i] = reversed[length - 1 - i];
	phrase.text[length] = '\0';
	return phrase;
}

struct phrase format_decimal(uint64_t digits, unsigned decimals)
{
	return format_digits(digits, decimals, false);
}

struct phrase format_count(uint64_t count)
{
	return format_digits(count, 0, true);
}

struct phrase format_time(double ns)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	struct phrase phrase;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_SIZE(units) && ns >= 999.5; unit++)
		ns /= 1000;

	unsigned decimals = !unit || ns >= 99.95 ? 0 : ns >= 9.995 ? 1 : 2;
	double power = (double)power_of_ten(decimals);

	/* Rounded here, half up, so that the page's script prints the same digits. */
	ns = floor(ns * power + 0.5) / power;
	if (ns >= 1000 && ns < 1e18)
		snprintf(phrase.text, sizeof(phrase.text), "%.40s s",
			 format_count((uint64_t)ns).text);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.*f %s", decimals, ns, units[unit]);
	return phrase;
}

struct phrase format_bytes(double bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	struct phrase phrase;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_SIZE(units) && bytes >= 999.5; unit++)
		bytes /= 1000;
	snprintf(phrase.text, sizeof(phrase.text), "%.*f %s",
		 !unit || bytes >= 99.95 ? 0
		 : bytes >= 9.995	 ? 1
					 : 2,
		 bytes, units[unit]);
	return phrase;
}

struct phrase format_percent(double share)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.2f%%", floor(share * 10000 + 0.5) / 100);
	return phrase;
}

struct phrase format_rough_percent(double share)
{
	struct phrase phrase;
	double percent = share * 100;

	if (percent > 0 && percent < 0.05)
		return (struct phrase){ "<0.1%" };
	/* Nearly all must not read as all. */
	if (percent > 99.5 && percent < 100)
		snprintf(phrase.text, sizeof(phrase.text), "%.1f%%", floor(percent * 10) / 10);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.*f%%", percent > 0 && percent < 9.95,
			 percent);
	return phrase;
}

struct phrase format_utc(const char *format, uint64_t unix_seconds)
{
	/* A damaged file can have a year that does not fit. */
	time_t seconds = (time_t)MIN(unix_seconds, UINT64_MAX / NS_PER_S);
	struct phrase phrase;
	struct tm parts;

	strftime(phrase.text, sizeof(phrase.text), format, gmtime_r(&seconds, &parts));
	return phrase;
}

struct phrase format_counted(uint64_t count, const char *noun)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.40s %s%s", format_count(count).text, noun,
		 count == 1 ? "" : "s");
	return phrase;
}

static uint64_t time_unit_ns(const char *name)
{
	static const struct {
		const char *spellings;
		uint64_t ns;
	} units[] = {
		{ "ns nsec nsecs nanoseconds", 1 },
		{ "us µs μs usec usecs microseconds", NS_PER_US },
		{ "ms msec msecs milliseconds", NS_PER_MS },
		{ "s sec secs seconds", NS_PER_S },
		{ "m min minutes", 60 * NS_PER_S },
		{ "h hours", 3600 * NS_PER_S },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (slice_matches(slice_of(name), units[i].spellings))
			return units[i].ns;
	return 0;
}

struct unit unit_named(const char *name, unsigned decimals)
{
	struct unit unit = { .decimals = decimals };
	AUTO_FREE char *printable = printable_copy(name);
	size_t length = MIN(strlen(printable), sizeof(unit.name) - 1);

	while (length && (printable[length] & 0xc0) == 0x80)
		length--;
	memcpy(unit.name, printable, length);
	unit.ns = (double)time_unit_ns(name) / (double)power_of_ten(decimals);
	return unit;
}

struct phrase format_weight(const struct unit *unit, uint64_t weight)
{
	struct phrase phrase;

	if (unit->ns > 0)
		return format_time((double)weight * unit->ns);
	snprintf(phrase.text, sizeof(phrase.text), "%.48s %s",
		 format_digits(weight, unit->decimals, true).text, unit->name);
	return phrase;
}

bool parse_time(const char *text, uint64_t bare_ns, uint64_t *ns_ret)
{
	size_t length = strspn(text, "0123456789.");
	const char *unit = text + length + strspn(text + length, " ");
	uint64_t unit_ns = *unit ? time_unit_ns(unit) : bare_ns;
	struct decimal number;

	if (!unit_ns || decimal_parse((struct slice){ text, length }, &number) != DECIMAL_OK)
		return false;
	*ns_ret = scale_rounded(number.digits, unit_ns, power_of_ten(number.decimals));
	return true;
}
