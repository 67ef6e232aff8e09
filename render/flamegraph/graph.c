#include "render/flamegraph/graph.h"

void graph_free(struct graph *graph)
{
	waits_free(&graph->waits);
	profile_free(graph->own_profile);
	free(graph->marks.at);
	folding_free(&graph->folding);
	rows_free(&graph->rows);
	hashmap_free(&graph->kernel_names);
}
