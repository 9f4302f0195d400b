#include "analyzer/blame/owner/drop.h"

uint32_t drop_turn(const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	const struct procedure *procedure = hop->procedure;
	auto_map struct map leads_on = { 0 };
	auto_map struct map before = { 0 };
	auto_vec u32_vec queue = { 0 };

	/* In a loop, the way round to the next get is about another reference. */
	vec_push(&queue, hop->op);
	for (size_t i = 0; i < queue.count; i++)
		edges_for_each(previous, &procedure->previous, queue.items[i])
			if (scope_has(scope, *previous) &&
			    !map_findnew(&before, *previous)->value++)
				vec_push(&queue, *previous);
	queue.count = 0;
	vec_for_each(use, &hop->flow->uses)
		if (use->is_held && use->kind & (USE_RETURN | USE_OUTPUT | USE_RELEASE))
			vec_push(&queue, use->op);
	for (size_t i = 0; i < queue.count; i++)
		edges_for_each(previous, &procedure->previous, queue.items[i])
			if (*previous != hop->op && !map_find(&before, *previous) &&
			    !map_findnew(&leads_on, *previous)->value++)
				vec_push(&queue, *previous);
	vec_for_each(op, &hop->flow->drop_path)
		if (map_find(&leads_on, *op))
			return *op;
	return UINT32_MAX;
}

struct code_address drop_place(const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	struct code_address place = { 0 };
	auto_map struct map is_shared = { 0 };
	auto_vec u32_vec queue = { 0 };

	vec_for_each(use, &hop->flow->uses)
		if (use->is_held && use->kind & (USE_STORE | USE_OUTPUT | USE_RELEASE))
			vec_push(&queue, use->op);
	for (size_t i = 0; i < queue.count; i++)
		edges_for_each(next, &hop->procedure->next, queue.items[i])
			if (*next != hop->op && !map_findnew(&is_shared, *next)->value++)
				vec_push(&queue, *next);
	vec_for_each(op, &hop->flow->drop_path) {
		if (!scope_has(scope, *op))
			continue;
		if (!map_find(&is_shared, *op))
			return op_address(hop->procedure, *op);
		if (!place.module)
			place = op_address(hop->procedure, *op);
	}
	return place;
}
