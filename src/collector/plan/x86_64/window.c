/*
 * A probe needs a jump of five bytes, and most instructions are shorter. So a run of them, a
 * window, is moved to a trampoline, and the jump overwrites its first bytes. All but the window's
 * head are then displaced: whatever jumps to one of them lands in the middle of our jump.
 *
 *	head:   inc [rdi]      ->   jmp trampoline
 *	        mov eax, [rsi]      (displaced)
 *	        add eax, 1          (displaced)
 *
 * An instruction is displaced only if every way to reach it is shown to lead to its copy:
 *
 * - A direct branch from its own fragment is moved too, or is long enough to point at the copy.
 * - What a call, a return, another fragment, a pointer or an exception leads to is never displaced.
 * - An indirect jump may reach any instruction of its family (targets.c). Before one is displaced,
 *   all those jumps are moved and guarded: each looks up its target, and goes to the copy if there
 *   is one.
 * - If that cannot be done, or part of the family does not decode, nothing in it is displaced. A
 *   window there is a single instruction.
 *
 * Of the windows that these rules allow around a site, the cheapest is taken; see span_cost.
 *
 * A window of two to four bytes gets a short jump to a branch island: five spare bytes within 127,
 * which hold the long jump. Padding and the tails of other windows are spare. If there are none,
 * code nearby is evicted: it is moved to a trampoline only to free its bytes.
 */
#include "collector/plan/x86_64/window.h"

enum {
	NEAR_REACH = 4, /* instructions on either side; enough for nearly every site */
	FAR_REACH = 48,
	MAX_PADDING = 64,
	EVICTED_SIZE =
		48, /* bytes; a window's own jump takes five, so a wide one yields more room */
	COST_REDIRECT = 3,
	COST_PUSHED_RETURN = 200,
	COST_NEVER = 1 << 20,
};

struct span {
	size_t first, last;
};

void windows_init(struct windows *windows, struct code *code)
{
	*windows = (struct windows){ .code = code };
}

void windows_fini(struct windows *windows)
{
	map_for_each(entry, &windows->bodies) {
		struct body *body = entry->pointer;

		vec_fini(&body->insns);
		vec_fini(&body->marks);
		vec_fini(&body->branches);
		free(body);
	}
	map_for_each(entry, &windows->families) {
		struct family *family = entry->pointer;

		vec_fini(&family->jumps);
		free(family);
	}
	map_fini(&windows->bodies);
	map_fini(&windows->families);
	map_fini(&windows->islands);
	map_fini(&windows->island_bytes);
}

static int u64_compare(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t first_branch_to(const struct body *body, size_t index)
{
	return vec_partition(&body->branches, *it >> 32 < index);
}

static bool is_branched_to(const struct body *body, size_t index)
{
	size_t at = first_branch_to(body, index);

	return at < body->branches.count && body->branches.items[at] >> 32 == index;
}

static void padding_decode(const struct code *code, const struct function *function,
			   insn_vec *insns)
{
	const struct function *next = function + 1;
	uint32_t end = function->end + MAX_PADDING;
	size_t count = insns->count;

	if (!count || vec_last(insns)->vaddr + vec_last(insns)->size != function->end)
		return;
	code_decode(code, function->end,
		    next <= vec_last(&code->functions) ? MIN(end, next->start) : end, insns);
	while (count < insns->count && insns->items[count].op == INSN_PADDING &&
	       !binary_symbol_find(code->binary, insns->items[count].vaddr))
		count++;
	insns->count = count;
}

static struct family *family_findnew(struct windows *windows, const struct function *function)
{
	const struct targets *targets = code_targets(windows->code);
	struct map_entry *entry =
		map_findnew(&windows->families, targets_fragment(targets, function)->family);

	if (entry->pointer)
		return entry->pointer;

	struct family *family = entry->pointer = XCNEW(struct family);

	if (!targets_open_jumps(targets, function, &family->jumps))
		family->state = FAMILY_OPAQUE;
	else if (family->jumps.count)
		family->state = FAMILY_OPEN;
	return family;
}

/* Marks the instructions that must not be displaced, and the padding that nothing runs. */
static void body_mark(const struct windows *windows, const struct function *function,
		      struct body *body)
{
	const struct map *entries = &code_targets(windows->code)->entries;
	uint32_t doubtful = targets_fragment(code_targets(windows->code), function)->doubtful;
	const symbol_vec *symbols = binary_symbols(windows->code->binary);
	size_t symbol = vec_partition(symbols, it->vaddr < function->start);

	for (size_t i = 0; i < body->insns.count; i++) {
		struct insn *insn = &body->insns.items[i];
		bool is_run_into = i && insn_falls_through(insn - 1) &&
				   !(body->marks.items[i - 1] & MARK_UNUSED);
		bool is_target = is_branched_to(body, i);

		while (symbol < symbols->count && symbols->items[symbol].vaddr < insn->vaddr)
			symbol++;
		if (!i || insn[-1].flow == FLOW_CALL || map_find(entries, insn->vaddr) ||
		    (symbol < symbols->count && symbols->items[symbol].vaddr == insn->vaddr) ||
		    (!is_run_into && !is_target && insn->op != INSN_PADDING))
			body->marks.items[i] |= MARK_FIXED;
		else if (!is_run_into && !is_target && !body->marks.items[i])
			body->marks.items[i] |= MARK_UNUSED;
		if (doubtful && insn->vaddr + insn->size > doubtful)
			insn->op = INSN_PINNED;
		for (uint32_t byte = 1; byte < insn->size; byte++)
			if (map_find(entries, insn->vaddr + byte))
				insn->op = INSN_PINNED;
	}
	/* An indirect jump may land on a nop: gcc -O0 puts one at a label. */
	for (size_t i = 0; i < body->insns.count && body->family->state != FAMILY_CLOSED; i++)
		if (body->insns.items[i].vaddr < function->end)
			body->marks.items[i] &= ~MARK_UNUSED;
}

static struct body *body_findnew(struct windows *windows, const struct function *function)
{
	struct map_entry *entry = map_findnew(&windows->bodies, function->start);

	if (entry->pointer)
		return entry->pointer;

	struct body *body = entry->pointer = XCNEW(struct body);

	body->family = family_findnew(windows, function);
	code_decode(windows->code, function->start, function->end, &body->insns);
	padding_decode(windows->code, function, &body->insns);
	vec_resize(&body->marks, body->insns.count);
	for (size_t i = 0; i < body->insns.count; i++) {
		const struct insn *insn = &body->insns.items[i];
		size_t target = vec_partition(&body->insns, it->vaddr + it->size <= insn->target);

		if (insn->target < function->start || target == body->insns.count ||
		    insn->flow == FLOW_CALL)
			continue;
		vec_push(&body->branches, (uint64_t)target << 32 | i);
		/* Old glibc jumps over a lock prefix, into the middle of an instruction. */
		if (body->insns.items[target].vaddr != insn->target)
			body->insns.items[target].op = INSN_PINNED;
	}
	vec_sort(&body->branches, u64_compare);
	body_mark(windows, function, body);
	return body;
}

struct body *windows_locate(struct windows *windows, uint32_t vaddr, size_t *index)
{
	const struct function *function = code_function_find(windows->code, vaddr);
	struct body *body = function ? body_findnew(windows, function) : NULL;
	ssize_t found = body ? insn_find(&body->insns, vaddr) : -1;

	*index = found;
	return found < 0 ? NULL : body;
}

bool window_displaces(const struct body *body, size_t index)
{
	return index < body->insns.count &&
	       (body->marks.items[index] & (MARK_MOVED | MARK_HEAD)) == MARK_MOVED;
}

size_t window_last(const struct body *body, size_t head)
{
	while (window_displaces(body, head + 1))
		head++;
	return head;
}

bool window_is_lone_call(const struct body *body, size_t head, size_t last)
{
	const struct insn *insn = &body->insns.items[head];

	return head == last && insn->flow == FLOW_CALL && insn->size >= JUMP_SIZE &&
	       insn->size <= PATCH_SIZE_MAX && insn->base != RSP;
}

static uint32_t span_size(const struct body *body, struct span span)
{
	const struct insn *last = &body->insns.items[span.last];

	return last->vaddr + last->size - body->insns.items[span.first].vaddr;
}

/* What it takes to have the branches to INDEX reach its copy. */
static int redirect_cost(const struct body *body, struct span span, size_t index)
{
	int cost = 0;

	for (size_t at = first_branch_to(body, index);
	     at < body->branches.count && body->branches.items[at] >> 32 == index; at++) {
		size_t source = (uint32_t)body->branches.items[at];

		if ((source >= span.first && source <= span.last) ||
		    body->marks.items[source] & MARK_MOVED)
			continue;
		if (body->insns.items[source].encoding.relative_size != 4 ||
		    body->insns.items[source].op == INSN_PINNED)
			return COST_NEVER;
		cost += COST_REDIRECT;
	}
	return cost;
}

/*
 * What it costs to make SPAN a window, roughly in instructions; COST_NEVER or more if it is not
 * safe.
 */
static int span_cost(const struct windows *windows, const struct body *body, struct span span)
{
	enum family_state state = body->family->state;
	int cost = 0;

	if (span.last > span.first && (state == FAMILY_OPEN || state == FAMILY_OPAQUE))
		return COST_NEVER;
	if (body->marks.items[span.first] & MARK_NO_ISLAND && span_size(body, span) < JUMP_SIZE)
		return COST_NEVER;
	if (window_displaces(body, span.first) || window_displaces(body, span.last + 1) ||
	    body->marks.items[span.first] & MARK_UNUSED)
		return COST_NEVER;
	for (size_t i = span.first; i <= span.last && cost < COST_NEVER; i++) {
		const struct insn *insn = &body->insns.items[i];

		if ((insn->op == INSN_LANDING && i > span.first) || insn->op == INSN_PINNED ||
		    (i > span.first && body->marks.items[i] & MARK_FIXED))
			return COST_NEVER;
		for (uint32_t byte = 0; byte < insn->size && windows->island_bytes.count; byte++)
			if (map_find(&windows->island_bytes, insn->vaddr + byte))
				return COST_NEVER;
		if (insn->flow == FLOW_CALL && !window_is_lone_call(body, span.first, span.last))
			cost += insn->base == RSP || (insn->to.kind == PLACE_REGISTER &&
						      insn->to.reg == RSP)
					? COST_NEVER
					: COST_PUSHED_RETURN;
		/*
		 * Linux does not enforce landing pads in programs, so as a last resort one may go.
		 */
		cost += insn->op == INSN_LANDING ? COST_PUSHED_RETURN : 0;
		cost += 1 + (insn->flow == FLOW_BRANCH) +
			(i > span.first ? redirect_cost(body, span, i) : 0);
	}
	return cost;
}

static void span_move(struct body *body, struct span span)
{
	for (size_t i = span.first; i <= span.last; i++)
		body->marks.items[i] = (body->marks.items[i] & ~MARK_HEAD) | MARK_MOVED;
	body->marks.items[span.first] |= MARK_HEAD;
}

/* Makes the cheapest window of at least SIZE bytes around INDEX, if one costs less than LIMIT. */
static bool window_make(struct windows *windows, struct body *body, size_t index, uint32_t size,
			size_t reach, int limit)
{
	struct span best = { 1, 0 }, span;

	for (size_t back = 0; back <= MIN(reach, index); back++) {
		span.first = index - back;
		for (span.last = index; span.last < MIN(index + reach + 1, body->insns.count);
		     span.last++) {
			if (span.last > span.first && body->marks.items[span.last] & MARK_FIXED)
				break;

			int cost = span_size(body, span) < size ? COST_NEVER
								: span_cost(windows, body, span);

			if (cost < limit) {
				limit = cost;
				best = span;
			}
		}
		if (body->marks.items[span.first] & MARK_FIXED)
			break;
	}
	if (best.first <= best.last)
		span_move(body, best);
	return best.first <= best.last;
}

/* Moves the short branches that lead near INDEX, since moved ones can reach any copy. */
static void sources_move(struct windows *windows, struct body *body, size_t index)
{
	for (size_t at = first_branch_to(body, index - MIN(index, 2));
	     at < body->branches.count && body->branches.items[at] >> 32 <= index + 2; at++) {
		size_t source = (uint32_t)body->branches.items[at];

		if (!(body->marks.items[source] & MARK_MOVED) &&
		    body->insns.items[source].encoding.relative_size != 4)
			window_make(windows, body, source, JUMP_SIZE, NEAR_REACH,
				    COST_PUSHED_RETURN);
	}
}

/* Has the instruction at INDEX moved. False if there is no way. */
static bool insn_cover(struct windows *windows, struct body *body, size_t index)
{
	if (body->marks.items[index] & MARK_MOVED ||
	    window_make(windows, body, index, JUMP_SIZE, NEAR_REACH, COST_PUSHED_RETURN) ||
	    window_make(windows, body, index, JUMP_SIZE, FAR_REACH, COST_PUSHED_RETURN))
		return true;
	sources_move(windows, body, index);
	return body->marks.items[index] & MARK_MOVED ||
	       window_make(windows, body, index, JUMP_SIZE, FAR_REACH, COST_NEVER) ||
	       window_make(windows, body, index, SHORT_JUMP_SIZE, NEAR_REACH, COST_NEVER);
}

/* Moves all of FAMILY's indirect jumps. If one cannot be, the family is opaque from now on. */
static void family_guard(struct windows *windows, struct family *family)
{
	family->state = FAMILY_GUARDED;
	vec_for_each(jump, &family->jumps) {
		size_t index;
		struct body *body = windows_locate(windows, *jump, &index);
		const struct insn *insn = body ? &body->insns.items[index] : NULL;

		if (!insn ||
		    (insn->flow == FLOW_JUMP &&
		     (insn->to.kind == PLACE_NONE || insn->to.width != sizeof(uint64_t))) ||
		    !insn_cover(windows, body, index)) {
			family->state = FAMILY_OPAQUE;
			windows->must_retry = true;
			return;
		}
		body->marks.items[index] |= MARK_GUARDED;
	}
}

static void site_cover(struct windows *windows, uint32_t vaddr)
{
	size_t index;
	struct body *body = windows_locate(windows, vaddr, &index);

	if (!body)
		return;
	/* An instruction that is long enough displaces nothing, which spares the guards. */
	if (body->family->state == FAMILY_OPEN && !(body->marks.items[index] & MARK_MOVED) &&
	    !window_make(windows, body, index, JUMP_SIZE, 0, COST_PUSHED_RETURN))
		family_guard(windows, body->family);
	insn_cover(windows, body, index);
}

/* The end of the bytes that the patch of the window around INDEX may overwrite. */
static uint32_t patch_end(const struct body *body, size_t index)
{
	while (!(body->marks.items[index] & MARK_HEAD))
		index--;
	return body->insns.items[index].vaddr +
	       (window_is_lone_call(body, index, window_last(body, index)) ? PATCH_SIZE_MAX
									   : JUMP_SIZE);
}

/*
 * Claims the first run of JUMP_SIZE bytes of BODY in REACH that nothing runs or needs. 0 for none.
 */
static uint32_t island_claim(struct windows *windows, const struct body *body,
			     struct vaddr_range reach)
{
	uint32_t run = 0;

	for (size_t i = vec_partition(&body->insns, it->vaddr < reach.start);
	     i < body->insns.count && body->insns.items[i].vaddr < reach.end + JUMP_SIZE; i++) {
		const struct insn *insn = &body->insns.items[i];
		unsigned marks = body->marks.items[i];

		for (uint32_t at = insn->vaddr;
		     at < insn->vaddr + insn->size && at < reach.end + JUMP_SIZE - 1; at++) {
			bool is_spare =
				marks & MARK_MOVED ? at >= patch_end(body, i) : marks & MARK_UNUSED;

			run = is_spare && !map_find(&windows->island_bytes, at) ? run + 1 : 0;
			if (run < JUMP_SIZE)
				continue;
			for (uint32_t taken = 0; taken < JUMP_SIZE; taken++)
				map_findnew(&windows->island_bytes, at - taken)->value = true;
			return at + 1 - JUMP_SIZE;
		}
	}
	return 0;
}

/* Frees bytes near INDEX by moving code that has no probe, or by widening a window. */
static bool code_evict(struct windows *windows, struct body *body, size_t index)
{
	return window_make(windows, body, index, EVICTED_SIZE, 4UL * NEAR_REACH,
			   COST_PUSHED_RETURN) ||
	       window_make(windows, body, index, 2 * JUMP_SIZE, 2UL * NEAR_REACH,
			   COST_PUSHED_RETURN);
}

/* With MAY_EVICT, moves other code out of the way to make room. */
static uint32_t island_find(struct windows *windows, uint32_t head, bool may_evict)
{
	const function_vec *functions = &windows->code->functions;
	struct vaddr_range reach = { head + SHORT_JUMP_SIZE + INT8_MIN,
				     head + SHORT_JUMP_SIZE + INT8_MAX + 1 };

	for (size_t at = vec_partition(functions, it->end + MAX_PADDING <= reach.start);
	     at < functions->count && functions->items[at].start < reach.end; at++) {
		struct body *body = body_findnew(windows, &functions->items[at]);
		uint32_t island = island_claim(windows, body, reach);

		for (size_t i = vec_partition(&body->insns, it->vaddr < reach.start);
		     may_evict && !island && i < body->insns.count &&
		     body->insns.items[i].vaddr + JUMP_SIZE < reach.end;
		     i++)
			if (code_evict(windows, body, i))
				island = island_claim(windows, body, reach);
		if (island)
			return island;
	}
	return 0;
}

static bool is_short_head(const struct body *body, size_t index)
{
	return body->marks.items[index] & MARK_HEAD &&
	       span_size(body, (struct span){ index, window_last(body, index) }) < JUMP_SIZE;
}

static int u32_compare(const void *a, const void *b)
{
	return compare(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Finds an island for each short window that holds a guarded jump, or for each other one. */
static void islands_assign(struct windows *windows, bool for_guards)
{
	auto_vec u32_vec heads = { 0 };
	size_t index;

	map_for_each(entry, &windows->bodies) {
		const struct body *body = entry->pointer;

		for (size_t i = 0; i < body->insns.count; i++)
			if (is_short_head(body, i) &&
			    for_guards ==
				    !!(body->marks.items[window_last(body, i)] & MARK_GUARDED))
				vec_push(&heads, body->insns.items[i].vaddr);
	}
	vec_sort(&heads, u32_compare);
	vec_for_each(head, &heads) {
		struct body *body = windows_locate(windows, *head, &index);

		if (!is_short_head(body, index))
			continue;

		uint32_t island =
			island_find(windows, *head, false) ?: island_find(windows, *head, true);

		if (island) {
			map_findnew(&windows->islands, *head)->value = island;
		} else {
			body->marks.items[index] |= MARK_NO_ISLAND;
			windows->must_retry = true;
		}
	}
}

/* Forgets every choice, and keeps what was found to be impossible. */
static void windows_clear(struct windows *windows)
{
	map_for_each(entry, &windows->bodies) {
		struct body *body = entry->pointer;

		vec_for_each(marks, &body->marks)
			*marks &= ~(MARK_MOVED | MARK_HEAD | MARK_GUARDED);
		if (body->family->state == FAMILY_GUARDED)
			body->family->state = FAMILY_OPEN;
	}
	map_fini(&windows->islands);
	map_fini(&windows->island_bytes);
	windows->must_retry = false;
}

void windows_choose(struct windows *windows, const u32_vec *vaddrs)
{
	/*
	 * One window may be safe only because another moves a branch, so none can be given up
	 * alone. After a failure all are chosen again, with what failed ruled out.
	 */
	do {
		windows_clear(windows);
		vec_for_each(vaddr, vaddrs)
			site_cover(windows, *vaddr);
		islands_assign(windows, true);
		islands_assign(windows, false);
	} while (windows->must_retry);
}
