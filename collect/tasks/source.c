#include "collect/tasks/source.h"

#include <stdarg.h>

void task_list_free(struct task_list *list)
{
	free(list->tasks.at);
	free(list->links.at);
	free(list->wanted.at);
	free(list->held.at);
}

void task_list_clear(struct task_list *list)
{
	list->tasks.count = list->links.count = list->wanted.count = list->held.count = 0;
}

void task_process_complain(struct task_process *process, const char *format, ...)
{
	va_list arguments;

	free(process->complaint);
	va_start(arguments, format);
	if (vasprintf(&process->complaint, format, arguments) < 0)
		out_of_memory();
	va_end(arguments);
}
