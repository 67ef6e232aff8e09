#include "collect/backends/bpf/windows/budget.h"

#include <math.h>

#include "core/util/units.h"

/* A burst may cost this many seconds' budget before anything changes. */
static const double credit_seconds = 5, reserve_seconds = 10;

/* Parts of the budget. Polls take most of the rest. */
static const double for_windows = 0.55, for_each_sampler = 0.08, for_stalls = 0.2, for_marks = 0.1;
/* Hooks that cost less than the first stay attached. Windows end below the second. */
static const double dear_hooks = 1, cheap_hooks = 0.7;
/* For each sampler, once all together have cost too much. */
static const double for_stacks_in_debt = 0.2;

/* Reading a waiting thread's stack from outside. */
static const double mark_cost_ns = 50000;
/* With fewer samples, a recording of a few seconds could have none. */
static const double longest_round = 80, longest_sample = 8;

/* In CPUs. On a machine that is nearly idle, nobody is short of what we use. */
static double allowance(const struct budget *budget)
{
	return budget->share * MAX(budget->cpus, 1);
}

struct budget budget_of_share(double share)
{
	return (struct budget){ share, 1, share * credit_seconds * NS_PER_S,
				share * credit_seconds * NS_PER_S,
				share * reserve_seconds * NS_PER_S };
}

static double clamp(double value, double limit)
{
	return MIN(MAX(value, -limit), limit);
}

void budget_pay(struct budget *budget, const struct spending *spending, bool is_for_stall)
{
	double full_credit_ns = allowance(budget) * credit_seconds * NS_PER_S;
	double full_reserve_ns = allowance(budget) * reserve_seconds * NS_PER_S;
	double earned_ns = allowance(budget) * (double)spending->elapsed_ns;
	double spent_ns = (double)(spending->hooks_ns + spending->stacks_ns + spending->own_ns);

	budget->credit_ns = clamp(budget->credit_ns + earned_ns - spent_ns, full_credit_ns);
	budget->hooks_credit_ns = clamp(
		budget->hooks_credit_ns + earned_ns - (double)spending->hooks_ns, full_credit_ns);
	budget->reserve_ns += earned_ns * for_stalls - (is_for_stall ? spent_ns : 0);
	budget->reserve_ns = clamp(budget->reserve_ns, full_reserve_ns);
	if (budget->reserve_ns <= 0)
		budget->is_reserve_spent = true;
	else if (budget->reserve_ns > full_reserve_ns / 2)
		budget->is_reserve_spent = false;
}

static double hooks_part(const struct budget *budget, const struct spending *spending)
{
	return (double)spending->hooks_ns / (double)MAX(spending->elapsed_ns, 1) /
	       allowance(budget);
}

bool budget_needs_windows(const struct budget *budget, const struct spending *spending)
{
	return budget->hooks_credit_ns < 0 && hooks_part(budget, spending) > dear_hooks;
}

bool budget_allows_hooks(const struct budget *budget, const struct spending *spending)
{
	return hooks_part(budget, spending) < cheap_hooks;
}

struct round budget_round(const struct budget *budget, double period_cost_ns, double window_cost_ns,
			  uint64_t period_ns)
{
	/* Where the hooks are only a little too dear, short samples would spend it all on
	 * attaching. */
	double sample_length =
		MIN(MAX(round(2 * window_cost_ns / MAX(period_cost_ns, 1)), 1), longest_sample);
	double cost_ns = window_cost_ns + sample_length * period_cost_ns;
	double length =
		MIN(cost_ns / (allowance(budget) * for_windows * (double)period_ns), longest_round);
	double weight = MAX(ceil(length / sample_length), 2);

	return (struct round){ (unsigned)(weight * sample_length), (unsigned)sample_length };
}

double budget_for_stacks(const struct budget *budget, bool has_windows)
{
	if (has_windows)
		return allowance(budget) * for_each_sampler;
	/* Of the three samplers, one is usually busy. So each has all, until that proves too much.
	 */
	return budget->credit_ns < 0 ? allowance(budget) * for_stacks_in_debt : budget->share;
}

double budget_for_marks(const struct budget *budget, uint64_t ns)
{
	return allowance(budget) * for_marks * (double)ns / mark_cost_ns;
}
