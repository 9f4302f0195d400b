/*
 * Fills `events`, by replaying the trace a second time. The first replay found the verdict and kept
 * no events.
 *
 * A row names the event that it pairs with, which is known only when the object has ended. So each
 * live object has a journal of its events. When it ends, blame's matcher pairs them:
 *
 *   seq   1 new   2 get   3 put   4 get   5 put
 *   pair  5       3       2       -       1          the get at 4 was never released
 *
 * An object with millions of events would fill memory, so a long journal is matched and written in
 * parts. Only the gets that are still unpaired stay for the next part.
 */
#include <fnmatch.h>

#include "analyzer/db/settle.h"
#include "analyzer/load/event_writer.h"

enum {
	JOURNAL_FIRST = 6,
	JOURNAL_PART = 1 << 14 /* events; more than a history has before it is folded */
};

struct journal {
	VEC(struct event_row) entries;
	struct map holder_gets; /* holder → the seq of its latest get */
	uint64_t length;
	size_t limit;
	struct object_facts facts;
};

struct pass {
	struct replay replay;
	const struct event_selection *selection;
	struct map *wanted; /* the objects that selection.query gave */
	struct event_writer writer;
};

static struct journal *journal_of(const struct object *object)
{
	return (struct journal *)object->user;
}

static struct event_row *entry_find(const struct journal *journal, uint64_t seq)
{
	return &journal->entries.items[vec_partition(&journal->entries, it->seq < seq)];
}

/* A C++ object's class is known only once it is constructed. Until IS_FINAL, it is kept in case. */
static bool is_selected(struct pass *pass, const struct object *object, bool is_final)
{
	const struct event_selection *selection = pass->selection;
	struct replay *replay = &pass->replay;
	const struct trace_input *input = replay->input;

	if (replay->load->refutations.items[input->tracked_base + object->type] ||
	    (selection->process_id && selection->process_id != replay->process) ||
	    (selection->address && selection->address != object->address) ||
	    (selection->query && !map_find(pass->wanted, input->object_base + object->id)))
		return false;
	if (!is_final &&
	    input->trace->types.items[object->type].flags & (TYPE_VTABLE | TYPE_TAGGED))
		return true;

	const char *type = load_type_name(replay->load, replay_type(replay, object->class));

	return (!selection->serial || selection->serial == object->serial) &&
	       (!selection->type || !strcmp(selection->type, type) ||
		!fnmatch(selection->type, type, 0));
}

static void entries_pair(struct event_row *get, struct event_row *put, int64_t refs)
{
	get->pair_seq = put->seq;
	put->pair_seq = get->seq;
	get->unpaired -= (int32_t)refs;
	put->unpaired += (int32_t)refs;
}

/*
 * Pairs a get and a put for which refcnt.h named the same holder. A holder's unpaired gets form a
 * stack: `holder_gets` has the latest, and the pair_seq of each leads to the one before.
 */
static void journal_pair_by_holder(struct journal *journal, struct event_row *entry,
				   uint64_t holder)
{
	uint64_t latest = map_find(&journal->holder_gets, holder);

	if (entry->delta > 0) {
		entry->pair_seq = latest;
		map_findnew(&journal->holder_gets, holder)->value = entry->seq;
		return;
	}

	struct event_row *get = entry_find(journal, latest);

	if (get->seq != latest || get->unpaired <= 0)
		return;
	if (get->pair_seq)
		map_findnew(&journal->holder_gets, holder)->value = get->pair_seq;
	else
		map_remove(&journal->holder_gets, holder);
	entries_pair(get, entry, 1);
}

static uint32_t subject_find(const struct blame *blame, uint32_t object)
{
	size_t at = vec_partition(&blame->subjects, it->id < object);

	return at < blame->subjects.count && blame->subjects.items[at].id == object ? at : 0;
}

static void journal_load(struct journal *journal, struct match *match, bool is_last)
{
	int64_t balance = 0;

	match_reset(match);
	vec_for_each(entry, &journal->entries) {
		if (entry->op == OP_FREE)
			entry->unpaired = -(int32_t)MAX(balance, 0);
		match_add(match, entry->site, entry->seq, entry->unpaired);
		balance += entry->unpaired;
	}
	match->excess = is_last ? MAX(-balance, 0) : 0;
}

/* If blame paired this object's whole history, reuse its pairs, so that they fit the finding. */
static void journal_match(struct pass *pass, const struct object *object, bool is_last)
{
	struct blame *blame = &pass->replay.load->blame;
	struct journal *journal = journal_of(object);
	uint32_t subject =
		is_last ? subject_find(blame, pass->replay.input->object_base + object->id) : 0;

	vec_for_each(entry, &journal->entries)
		entry->site =
			replay_site(&pass->replay, object, entry->stack, entry->op, entry->delta);
	if (subject && blame->subjects.items[subject].history->count == journal->length) {
		blame_match(blame, subject);
	} else {
		journal_load(journal, &blame->match, is_last);
		match_solve(&blame->match);
	}
	vec_for_each(pairing, &blame->match.pairings)
		entries_pair(entry_find(journal, blame->match.events.items[pairing->get].seq),
			     entry_find(journal, blame->match.events.items[pairing->put].seq),
			     pairing->refs);
}

/* Stores what is paired or, given the ROW of an object that has ended, everything. */
static void journal_store(struct pass *pass, const struct object *object,
			  const struct object_row *row)
{
	struct load *load = pass->replay.load;
	struct journal *journal = journal_of(object);
	struct object_row unfinished = { .id = pass->replay.input->object_base + object->id };
	size_t kept = 0;

	journal_match(pass, object, row);
	vec_for_each(entry, &journal->entries) {
		if (!row && entry->unpaired > 0) {
			journal->entries.items[kept++] = *entry;
			continue;
		}
		entry->stack = model_resolve(&load->blame.model, site_rows_want(load, entry->site))
				       ->nodes.stack;
		vec_push(&pass->writer.filling.rows, *entry);
	}
	journal->entries.count = kept;
	event_writer_end_part(&pass->writer, row ?: &unfinished, &journal->facts);
	pass->replay.has_failed = pass->writer.has_failed;
}

static void journal_trim(struct pass *pass, const struct object *object)
{
	struct journal *journal = journal_of(object);

	if (is_selected(pass, object, true))
		journal_store(pass, object, NULL);
	else
		journal->entries.count = 0;
	journal->limit = 2 * journal->entries.count + JOURNAL_PART;
}

static void on_event(void *context, struct object *object, const struct event *event)
{
	struct pass *pass = context;
	struct journal *journal = journal_of(object);

	if (!journal) {
		if ((event->op != OP_NEW && event->op != OP_FOUND) ||
		    !is_selected(pass, object, false))
			return;
		journal = XCNEW(struct journal);
		journal->limit = JOURNAL_PART;
		vec_reserve(&journal->entries, JOURNAL_FIRST);
		object->user = (uintptr_t)journal;
	} else if (event->op == OP_NEW) {
		/* The constructor in which the object was found has returned. */
		if (journal->length <= HISTORY_MAX_ENTRIES) {
			journal->entries.items[0].op = OP_NEW;
			journal->entries.items[0].stack = event->stack;
		}
		return;
	} else {
		object_facts_note_event(&journal->facts, pass->replay.input->trace, object, event,
					journal->length);
	}
	vec_push(&journal->entries, { .stamp = event->stamp,
				      .seq = ++journal->length,
				      .count = event->count,
				      .stack = event->stack,
				      .thread = event->thread,
				      .delta = event->delta,
				      .unpaired = event->delta,
				      .op = event->op,
				      .fault = event->fault });
	if (event->holder && abs(event->delta) == 1 && op_is_seen(event->op))
		journal_pair_by_holder(journal, vec_last(&journal->entries), event->holder);
	if (journal->entries.count >= journal->limit)
		journal_trim(pass, object);
}

static bool fault_stands(const struct blame *blame, uint32_t object)
{
	uint32_t subject = subject_find(blame, object);

	return subject && subject_fault(&blame->subjects.items[subject]);
}

static void on_end(void *context, struct object *object, enum fate fate)
{
	struct pass *pass = context;
	struct journal *journal = journal_of(object);

	if (!journal)
		return;
	if (is_selected(pass, object, true)) {
		const struct trace_input *input = pass->replay.input;
		const struct trace_process *process =
			&input->trace->processes.items[pass->replay.process - input->process_base];
		struct subject subject = replay_subject(&pass->replay, object, fate);
		struct object_row row = object_row_of(pass->replay.load, &subject,
						      replay_type(&pass->replay, object->class));

		object_facts_note_end(&journal->facts, &pass->replay.lifecycle, process, object,
				      fate, journal->length,
				      journal->facts.has_fault &&
					      fault_stands(&pass->replay.load->blame, subject.id));
		journal_store(pass, object, &row);
	}
	vec_fini(&journal->entries);
	map_fini(&journal->holder_gets);
	free(journal);
}

static int input_store(struct load *load, struct trace_input *input,
		       const struct event_selection *selection, struct map *wanted)
{
	struct pass pass = { .replay = { .load = load, .input = input, .stage = "storing events" },
			     .selection = selection,
			     .wanted = wanted };

	event_writer_init(&pass.writer, load->db);

	int result = replay_run(&pass.replay,
				(struct lifecycle_sink){ .event = on_event, .end = on_end });

	replay_fini(&pass.replay);
	return result | event_writer_close(&pass.writer);
}

static int on_wanted_row(void *context, int count, char **values, char **names)
{
	(void)names;
	if (count && values[0])
		map_findnew(context, strtoull(values[0], NULL, 10))->value = 1;
	return 0;
}

int load_events(struct load *load, const struct event_selection *selection)
{
	static const char add_owners[] =
		"INSERT OR IGNORE INTO owners (site_id, stack_id, frame_id, callee)"
		" SELECT s.id, s.owner_stack_id, k.frame_id, s.callee"
		" FROM sites AS s LEFT JOIN stacks AS k ON k.id = s.owner_stack_id";
	auto_map struct map wanted = { 0 };

	if (selection->query &&
	    sqlite3_exec(load->db, selection->query, on_wanted_row, &wanted, NULL))
		return sql_fail(load->db);
	blame_study(&load->blame);
	if (sql_run(load->db, "SAVEPOINT events"))
		return -1;
	for (size_t i = 0; i < load->input_count && (wanted.count || !selection->query); i++)
		if (input_store(load, &load->inputs[i], selection, &wanted))
			return -1;
	if (site_rows_store(load) ||
	    (database_is_settled(load->db) && sql_run(load->db, add_owners)))
		return -1;
	return sql_run(load->db, "RELEASE events");
}
