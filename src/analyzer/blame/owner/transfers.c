#include "analyzer/blame/owner/transfers.h"

#include "common/base/embed.h"
#include "common/base/util.h"

/* With .incbin. */
EMBED(transfers_text, "src/analyzer/blame/owner/transfers.txt");

static bool has_fact(const char *function, const char *fact, unsigned argument)
{
	auto_free char *line = xasprintf("\n%s %s %u\n", function, fact, argument);

	return strstr(transfers_text, line);
}

/* ARGUMENT counts from 1. */
static enum hand_over transfer_of_argument(const char *function, unsigned argument)
{
	auto_free char *prefix = xasprintf("\n%.*s_*\n", (int)strcspn(function, "_"), function);

	if (!strstr(transfers_text, prefix) || has_fact(function, "may-take", argument))
		return HAND_OVER_POSSIBLE;
	if (has_fact(function, "takes", argument))
		return HAND_OVER_CERTAIN;
	if (has_fact(function, "releases", argument))
		return HAND_OVER_TO_PUT;
	return has_fact(function, "passes", argument) ? HAND_OVER_TO_CALLBACK : HAND_OVER_NONE;
}

enum hand_over consumer_hand_over(const struct consumer *consumer)
{
	const struct procedure *procedure = consumer->procedure;
	const struct use *use = consumer->use;
	const struct operation *call = &procedure->ops.items[use->op];

	if (use->kind == USE_RELEASE || !procedure->module->is_own)
		return HAND_OVER_NONE;
	if (!call->is_call || (call->callee && call->callee->module->is_own))
		return HAND_OVER_POSSIBLE;

	const char *name = code_callee_name(&procedure->module->code, op_insn(procedure, use->op));

	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		if (use->location == argument_register(i))
			return transfer_of_argument(name, i + 1);
	return HAND_OVER_POSSIBLE;
}

enum hand_over route_hand_over(const struct route *route)
{
	bool is_followed =
		route->is_known && !route->is_automatic && route->owner_hop->flow->is_complete;
	enum hand_over strongest = is_followed ? HAND_OVER_NONE : HAND_OVER_POSSIBLE;

	vec_for_each(consumer, &route->consumers) {
		enum hand_over hand_over = consumer_hand_over(consumer);

		if (!consumer->is_first)
			hand_over = MIN(hand_over, HAND_OVER_POSSIBLE);
		strongest = MAX(strongest, hand_over);
	}
	return strongest;
}

bool function_keeps_data(const char *function)
{
	auto_free char *passes = xasprintf("\n%s passes ", function);
	auto_free char *takes = xasprintf("\n%s takes ", function);

	return strstr(transfers_text, passes) || strstr(transfers_text, takes);
}

bool function_lends_result(const char *function)
{
	auto_free char *line = xasprintf("\n%s lends\n", function);

	return strstr(transfers_text, line);
}
