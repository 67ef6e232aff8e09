#include "render/report/section_tables.h"

#include <math.h>

#include "core/profile/metrics.h"
#include "render/wording/wording.h"

void shares_free(struct shares *shares)
{
	names_free(&shares->names);
	free(shares->list.at);
}

/* Leaves the name empty. */
static struct share *share_named(struct shares *shares, struct text *name)
{
	uint32_t number = names_add(&shares->names, slice_of(text_string(name)));
	if (number > shares->list.count)
		list_add(&shares->list, (struct share){ number });
	text_cut(name, 0);
	return &shares->list.at[number - 1];
}

static void add_findings(struct shares *shares, const struct analysis *metric,
			 const struct finding_list *findings, size_t column)
{
	AUTO_TEXT struct text name = {};

	list_for_each(finding, findings) {
		add_call_site(&name, metric, finding);
		if (!name.length)
			add_name(&name, metric->waits->profile, finding->thread);
		struct share *share = share_named(shares, &name);
		for (enum side_index side = 0; side < SIDE_COUNT; side++) {
			share->figures[column][side] += finding->figures[side];
			share->estimated[column] |= finding->sides[side].stats.estimated;
		}
	}
}

static void gather_functions(struct shares *shares, const struct analysis *metric, size_t column)
{
	add_findings(shares, metric, &metric->findings.stalls, column);
	add_findings(shares, metric, &metric->findings.minor, column);
}

static void gather_kinds(struct shares *shares, const struct analysis *metric, size_t column)
{
	AUTO_TEXT struct text name = {};

	list_for_each(wait, &metric->waits->list) {
		struct slice kind = metric_kind(metric->waits->profile, wait->node);
		if (!kind.length)
			continue;
		text_printf(&name, "%.*s", SLICE_ARGUMENT(kind));
		share_named(shares, &name)->figures[column][wait->side] +=
			scaled(&metric->scale, wait->side, wait->weight);
	}
}

static void gather_analyses(struct shares *shares, const struct analysis *metric, size_t column)
{
	double per_weight = metric->scale.unit.ns > 0 ? metric->scale.unit.ns : 1;
	AUTO_TEXT struct text name = {};

	for (enum side_index side = 0; side < SIDE_COUNT; side++) {
		list_for_each(detail, &analysis_details(metric, side)->stacks) {
			list_for_each(cause, &detail->stats.causes) {
				add_quoted_path(&name, cause->name);
				struct share *share = share_named(shares, &name);
				share->figures[column][side] +=
					scaled(&metric->scale, side, cause->amount) / per_weight;
				share->estimated[column] |= detail->stats.estimated;
			}
		}
	}
}

static int most_important_first(const void *left, const void *right, void *names)
{
	const struct share *a = left, *b = right;

	for (size_t i = 0; i < MAX_SECTION_METRICS; i++) {
		int order = COMPARE(fabs(b->figures[i][AFTER] - b->figures[i][BEFORE]),
				    fabs(a->figures[i][AFTER] - a->figures[i][BEFORE]));
		if (order)
			return order;
	}
	return strcmp(names_text(names, a->name), names_text(names, b->name));
}

void shares_gather(struct shares *shares_ret, const struct section *section,
		   enum breakdown breakdown)
{
	static void (*const gather[BREAKDOWN_COUNT])(struct shares *, const struct analysis *,
						     size_t) = { gather_functions, gather_kinds,
								 gather_analyses };

	for (size_t i = 0; i < section->count; i++)
		if (!metric_is_machine_wide(section->metrics[i]))
			gather[breakdown](shares_ret, section->metrics[i], i);
	if (shares_ret->list.count)
		qsort_r(shares_ret->list.at, shares_ret->list.count, sizeof(struct share),
			most_important_first, &shares_ret->names);
}

static void add_column(struct table *table, const struct analysis *metric, const char *ending)
{
	list_add(&table->strings,
		 format_string("%.60s%s", metric_name(metric->waits->profile), ending));
	list_add(&table->columns, *list_last(&table->strings));
}

static void add_amount(struct table_row *row, const struct analysis *metric, double figure,
		       bool estimated)
{
	struct phrase phrase = { "0" };
	if (figure > 0)
		snprintf(phrase.text, sizeof(phrase.text), "%s%.100s", estimated ? "≈" : "",
			 format_amount(metric, figure).text);
	table_add_cell(row, phrase, figure);
}

/* The heading of a last column that follows from the others, or NULL. */
static const char *ratio_heading(const struct section *section, enum breakdown breakdown)
{
	if (analysis_is_comparison(section->metrics[0]))
		return NULL;
	if (section->count == 3 && section_metric(section, "major-faults") == section->metrics[1])
		return breakdown == BY_RESOURCE ? "Hit rate" : NULL;
	return section->count > 1 && !metric_is_count(section->metrics[0]) &&
			       metric_is_count(section->metrics[1])
		       ? "Mean"
		       : NULL;
}

static void add_ratio(struct table_row *row, const struct section *section,
		      const struct share *share, bool is_mean)
{
	double part = share->figures[is_mean ? 0 : 2][AFTER];
	double whole = share->figures[1][AFTER] + (is_mean ? 0 : part);

	if (whole <= 0)
		table_add_cell(row, (struct phrase){ "" }, 0);
	else
		table_add_cell(row,
			       is_mean ? format_amount(section->metrics[0], part / whole)
				       : format_rough_percent(part / whole),
			       part / whole);
}

static const char *analysis_heading(const struct section *section)
{
	return !strcmp(section->group, "futex")	  ? "Futex"
	       : !strcmp(section->group, "block") ? "Device"
						  : "File";
}

struct table table_of_section(const struct section *section, enum breakdown breakdown, size_t limit)
{
	CLEANUP(shares_free) struct shares shares = {};
	bool comparison = analysis_is_comparison(section->metrics[0]);
	const char *ratio = ratio_heading(section, breakdown);
	struct table table = { section->title };

	shares_gather(&shares, section, breakdown);
	list_add(&table.columns, breakdown == BY_FUNCTION ? "Function"
				 : breakdown == BY_KIND	  ? "Kind"
							  : analysis_heading(section));
	for (size_t i = 0; i < section->count; i++) {
		if (metric_is_machine_wide(section->metrics[i]))
			continue;
		if (comparison)
			add_column(&table, section->metrics[i], " before");
		add_column(&table, section->metrics[i], comparison ? " after" : "");
	}
	if (ratio)
		list_add(&table.columns, ratio);

	for (const struct share *share = shares.list.at;
	     table.rows.count < MIN(shares.list.count, limit); share++) {
		struct text name = {};
		text_add_string(&name, names_text(&shares.names, share->name));
		struct table_row *row = table_begin_row(&table, &name, -1);
		for (size_t i = 0; i < section->count; i++)
			for (int side = comparison;
			     side >= AFTER && !metric_is_machine_wide(section->metrics[i]); side--)
				add_amount(row, section->metrics[i], share->figures[i][side],
					   share->estimated[i]);
		if (ratio)
			add_ratio(row, section, share, !strcmp(ratio, "Mean"));
	}
	return table;
}
