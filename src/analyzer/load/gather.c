/*
 * The first replay of a trace. It turns each event into a site, which is a stack with an operation
 * and a type, and appends that site's number to the history of the event's object:
 *
 *	new in load, get in lookup, put in main		the history 4 7 9
 *
 * When an object ends, its history decides what is kept. That of an object that is still alive or
 *had a fault stays, for blame to explain. That of a healthy one stays only as a sample, if it shows
 *a site of which there are few examples yet. So memory follows the live objects and the distinct
 * stacks, not the events.
 *
 * Nothing is symbolized here, because a clean run needs no names.
 */
#include "analyzer/load/state.h"

enum {
	SPARE_MAX_ENTRIES = 32,
	SAMPLES_PER_SITE = 8,
	LAST_DEATHS = 1024, /* that are kept of a process that crashed */
	SAMPLE_MAX_BYTES = 6 << 20,
	TIMELINE_MAX_SAMPLES = 256, /* per process */
};

/*
 * The site that a stack last had, and its events since. Unlike the sites and their index, these are
 * small enough to stay in the processor's cache.
 */
struct recent_site {
	uint64_t key; /* from recent_key, or 0 */
	uint32_t site;
	uint16_t events;
	bool has_emptied; /* a count came to 0 */
};

struct gather {
	struct replay replay;
	VEC(struct recent_site) recent; /* by stack */
	u32_vec recent_stacks;		/* those that this process has used */
	byte_vec site_samples; /* how many of the healthy histories that were kept have each */
	struct object_history
		*spare; /* an object mostly ends because the next is born at its address */
	size_t sample_bytes;
	u64_vec unseen;			       /* by class, in this process */
	VEC(struct object_class) last_classes; /* as the last process left them */

	bool has_crashed;
	size_t first_death; /* of the process, in blame.last_deaths */
	uint64_t deaths;

	/* For DETAIL_SITES. */
	bool follows_time;
	VEC(struct object *) objects; /* each at its history's slot */
	struct map snapshot_index;
	size_t first_point;
	uint64_t period, countdown, samples, stamp; /* of the timeline */
};

static struct object_history *history_of(const struct object *object)
{
	return (struct object_history *)object->user;
}

static struct site *site_at(const struct gather *gather, uint32_t entry)
{
	return &gather->replay.load->blame.model.sites.list.items[entry & ~ENTRY_SETTLED];
}

/* Keeps the points of every other sample. */
static void timeline_thin(struct gather *gather)
{
	struct load *load = gather->replay.load;
	size_t kept = gather->first_point;
	uint64_t stamp = 0, sample = 0;

	for (size_t i = kept; i < load->timeline.count; i++) {
		sample += load->timeline.items[i].stamp != stamp;
		stamp = load->timeline.items[i].stamp;
		if (sample % 2 == 0)
			load->timeline.items[kept++] = load->timeline.items[i];
	}
	load->timeline.count = kept;
	gather->samples /= 2;
	gather->period *= 2;
}

static void timeline_sample(struct gather *gather)
{
	struct replay *replay = &gather->replay;

	for (uint32_t class = 0; class < replay->lifecycle.classes.count; class ++)
		if (replay->lifecycle.classes.items[class].last_serial)
			vec_push(&replay->load->timeline,
				 { gather->stamp, replay->lifecycle.classes.items[class].alive,
				   replay->process, replay_type(replay, class) });
	if (++gather->samples == TIMELINE_MAX_SAMPLES)
		timeline_thin(gather);
	gather->countdown = gather->period;
}

static void entry_move(struct gather *gather, uint32_t *entry, uint32_t site)
{
	site_at(gather, *entry)->events--;
	site_at(gather, site)->events++;

	*entry = site | (*entry & ENTRY_SETTLED);
}

/* A C++ object shows its most derived class only when its constructors are done. */
static void history_retype(struct gather *gather, const struct object *object)
{
	struct object_history *history = history_of(object);

	history->type = replay_type(&gather->replay, object->class);
	for (size_t i = 0; i < history->count; i++) {
		struct site old = *site_at(gather, history->entries[i]);

		entry_move(gather, &history->entries[i],
			   replay_site(&gather->replay, object, old.stack, old.op, old.delta));
	}
}

static struct object_history *history_prepare(struct gather *gather, struct object *object)
{
	uint32_t type = replay_type(&gather->replay, object->class);
	struct object_history *history = history_of(object);

	if (!history) {
		history = take(gather->spare) ?: history_new(type);
		history->type = type;
		history->count = 0;
		history->slot = gather->objects.count;
		if (gather->follows_time)
			vec_push(&gather->objects, object);
	} else if (history->type != type) {
		history_retype(gather, object);
	}
	history->class = object->class;
	return history;
}

static inline struct object_history *history_findnew(struct gather *gather, struct object *object)
{
	struct object_history *history = history_of(object);

	return history && history->class == object->class ? history
							  : history_prepare(gather, object);
}

static void fault_note(struct gather *gather, struct object_history *history,
		       const struct event *event)
{
	struct history_annex *annex = history_annex(history);
	size_t death = history->count - 1;

	annex->fault = event->fault;
	annex->fault_seq = history_length(history);
	annex->fault_count = event->count;
	annex->fault_site = history->entries[death] & ~ENTRY_SETTLED;
	if (event->fault != FAULT_FREED_WHILE_HELD) {
		if (!death--)
			return;
		if (death && site_at(gather, history->entries[death])->op == OP_FREE &&
		    site_at(gather, history->entries[death - 1])->op == OP_PUT &&
		    event->count == event->delta)
			death--;
	}
	annex->death_site = history->entries[death] & ~ENTRY_SETTLED;
}

static void recent_flush(struct gather *gather, struct recent_site *recent)
{
	struct site *site = site_at(gather, recent->site);

	site->events += recent->events;
	site->has_killed |= site->op == OP_FREE || (site->op == OP_PUT && recent->has_emptied);
	*recent = (struct recent_site){ 0 };
}

static inline uint64_t recent_key(const struct object *object, const struct event *event)
{
	return key_pair(object->class << 3 | (event->op + 1), event->delta);
}

static inline bool recent_is_usable(const struct recent_site *recent, uint64_t key)
{
	return recent->key == key && recent->events < UINT16_MAX;
}

static __attribute__((noinline)) struct recent_site *
recent_renew(struct gather *gather, const struct object *object, const struct event *event)
{
	if (event->stack >= gather->recent.count)
		vec_resize(&gather->recent, gather->replay.input->trace->stacks.count);

	struct recent_site *recent = &gather->recent.items[event->stack];

	if (!recent->site)
		vec_push(&gather->recent_stacks, event->stack);
	recent_flush(gather, recent);
	recent->site = replay_site(&gather->replay, object, event->stack, event->op, event->delta);
	recent->key = recent_key(object, event);
	return recent;
}

static inline struct recent_site *recent_findnew(struct gather *gather, const struct object *object,
						 const struct event *event)
{
	if (event->stack < gather->recent.count &&
	    recent_is_usable(&gather->recent.items[event->stack], recent_key(object, event)))
		return &gather->recent.items[event->stack];
	return recent_renew(gather, object, event);
}

/* Returns the site. */
static inline uint32_t recent_count(struct recent_site *recent, const struct event *event)
{
	recent->events++;
	recent->has_emptied |= !event->count;
	return recent->site;
}

/* An object that died shortly before a crash may have died early, and caused it. */
static void death_keep(struct gather *gather, const struct object *object)
{
	struct blame *blame = &gather->replay.load->blame;
	size_t at = gather->first_death + gather->deaths++ % LAST_DEATHS;

	vec_resize(&blame->last_deaths, MAX(blame->last_deaths.count, at + 1));

	struct subject *death = &blame->last_deaths.items[at];

	history_free(death->history);
	*death = replay_subject(&gather->replay, object, FATE_FREED);
	death->history = history_copy(history_of(object));
}

/* A constructor has returned an object that was first met in mid-life, and takes its references. */
static __attribute__((noinline)) void birth_credit(struct gather *gather, struct object *object,
						   const struct event *event)
{
	struct object_history *history = history_of(object);

	if (!history_folded(history))
		entry_move(gather, history->entries,
			   replay_site(&gather->replay, object, event->stack, OP_NEW,
				       site_at(gather, history->entries[0])->delta));
}

/* What few events need, once they are in the history. */
static __attribute__((noinline)) void event_annotate(struct gather *gather, struct object *object,
						     const struct event *event)
{
	struct object_history *history = history_of(object);

	if (event->holder && abs(event->delta) == 1 && op_is_seen(event->op)) {
		site_at(gather, history->entries[history->count - 1])->names_holder = true;
		history_claim(history, event->holder, event->delta > 0);
	}
	if (event->fault)
		fault_note(gather, history, event);
	else if (gather->has_crashed && event->op == OP_PUT && !event->count)
		death_keep(gather, object);
	if (event->op == OP_UNSEEN) {
		vec_resize(&gather->unseen, gather->replay.lifecycle.classes.count);
		gather->unseen.items[object->class]++;
	}
	if (gather->follows_time && !--gather->countdown)
		timeline_sample(gather);
}

static void on_event(void *context, struct object *object, const struct event *event)
{
	struct gather *gather = context;
	struct object_history *history = history_findnew(gather, object);

	if ((event->op == OP_NEW) & (history->count > 0)) {
		birth_credit(gather, object, event);
		return;
	}
	object->user = (uintptr_t)history_append(
		history, recent_count(recent_findnew(gather, object, event), event));
	gather->stamp = event->stamp;
	if (event->holder | event->fault | gather->follows_time | gather->has_crashed |
	    (event->op == OP_UNSEEN))
		event_annotate(gather, object, event);
}

/* Keeps a copy of HISTORY if it has a site of which there are few examples. */
static void sample_offer(struct gather *gather, const struct object_history *history)
{
	unsigned enough = gather->sample_bytes < SAMPLE_MAX_BYTES / 2 ? SAMPLES_PER_SITE : 1;
	size_t sites = gather->replay.load->blame.model.sites.list.count;
	unsigned fewest = enough;

	if (gather->sample_bytes > SAMPLE_MAX_BYTES)
		return;
	if (gather->site_samples.count < sites)
		vec_resize(&gather->site_samples, sites);

	uint8_t *samples = gather->site_samples.items;

	for (size_t at = 0; at < history->count; at++)
		fewest = MIN(fewest, samples[history->entries[at] & ~ENTRY_SETTLED]);
	if (fewest >= enough)
		return;
	for (size_t at = 0; at < history->count; at++) {
		uint8_t *count = &samples[history->entries[at] & ~ENTRY_SETTLED];

		*count += *count < SAMPLES_PER_SITE;
	}
	gather->sample_bytes += sizeof(*history) * 2 + history->count * sizeof(uint32_t);
	if (history->annex)
		gather->sample_bytes += history->annex->tallies.count * sizeof(struct tally);
	vec_push(&gather->replay.load->blame.healthy, history_copy(history));
}

static void on_end(void *context, struct object *object, enum fate fate)
{
	struct gather *gather = context;
	struct blame *blame = &gather->replay.load->blame;
	struct subject subject = replay_subject(&gather->replay, object, fate);

	subject.history = history_findnew(gather, object);
	if (gather->follows_time) {
		struct object *last = gather->objects.items[--gather->objects.count];

		history_of(last)->slot = subject.history->slot;
		gather->objects.items[subject.history->slot] = last;
	}
	if (subject_is_alive(&subject) || subject_fault(&subject)) {
		subject.is_cut_short = subject_process(&subject)->ending != ENDING_EXIT;
		vec_push(&blame->subjects, subject);
		return;
	}
	if (fate == FATE_FREED && object->count <= 1) {
		blame->model.sites.types.items[subject.history->type].deaths++;
		sample_offer(gather, subject.history);
	}
	if (gather->spare || subject.history->annex ||
	    subject.history->capacity > SPARE_MAX_ENTRIES)
		history_free(subject.history);
	else
		gather->spare = subject.history;
}

static void on_checkpoint(void *context, const char *name, uint64_t stamp)
{
	struct gather *gather = context;
	struct load *load = gather->replay.load;
	struct checkpoint checkpoint = { xstrdup(name), stamp, gather->replay.process, { 0 } };
	auto_map struct map counts = { 0 };

	vec_for_each(object, &gather->objects) {
		if ((*object)->flags & (OBJECT_FREED | OBJECT_FELL_TO_ZERO))
			continue;

		struct map_entry *known =
			map_findnew(&gather->snapshot_index, history_hash(history_of(*object)));

		if (!known->value) {
			vec_push(&load->snapshot_histories, history_copy(history_of(*object)));
			known->value = load->snapshot_histories.count;
		}
		map_findnew(&counts, known->value - 1)->value++;
	}
	map_for_each(entry, &counts)
		vec_push(&checkpoint.snapshots, { entry->key, entry->value });
	vec_push(&load->checkpoints, checkpoint);
}

static void on_process_begin(void *context, uint32_t process)
{
	struct gather *gather = context;

	gather->has_crashed =
		gather->replay.input->trace->processes.items[process].ending == ENDING_CRASH;
	gather->first_death = gather->replay.load->blame.last_deaths.count;
	gather->deaths = 0;
}

static void on_process_end(void *context, uint32_t process)
{
	struct gather *gather = context;
	struct replay *replay = &gather->replay;
	struct load *load = replay->load;

	vec_for_each(stack, &gather->recent_stacks)
		recent_flush(gather, &gather->recent.items[*stack]);
	gather->recent_stacks.count = 0;
	vec_resize(&gather->last_classes, replay->lifecycle.classes.count);
	vec_resize(&gather->unseen, replay->lifecycle.classes.count);
	for (uint32_t class = 0; class < replay->lifecycle.classes.count; class ++) {
		struct object_class *now = &replay->lifecycle.classes.items[class];
		struct object_class *was = &gather->last_classes.items[class];
		struct type_total total = { now->created - was->created,
					    now->freed - was->freed,
					    now->alive,
					    now->peak,
					    now->moved[OP_GET] - was->moved[OP_GET],
					    was->moved[OP_PUT] - now->moved[OP_PUT],
					    gather->unseen.items[class],
					    replay->process,
					    replay_type(replay, class),
					    replay->input->tracked_base + now->type };

		if (total.created || total.gets || total.puts)
			vec_push(&load->type_totals, total);
		now->peak = gather->unseen.items[class] = 0;
		*was = *now;
	}
	gather->stamp++;
	if (gather->follows_time)
		timeline_sample(gather);
	gather->first_point = load->timeline.count;
	gather->period = gather->countdown = 1;
	gather->samples = 0;
	load->process_events.items[replay->input->process_base + process] =
		replay->lifecycle.events - replay->input->events;
	replay->input->events = replay->lifecycle.events;
}

/* Drops what the whole replay has shown not to be true: wrong guesses, and the faults they gave. */
static void guesses_judge(struct gather *gather, size_t first_subject)
{
	struct load *load = gather->replay.load;
	const struct trace_input *input = gather->replay.input;
	const struct lifecycle *lifecycle = &gather->replay.lifecycle;
	char **refutations = load->refutations.items + input->tracked_base;
	struct blame *blame = &load->blame;
	size_t kept = first_subject;

	for (uint32_t type = 1; type < input->trace->types.count; type++)
		if (lifecycle_type_refuted(lifecycle, type))
			refutations[type] = xstrdup(lifecycle_type_refuted(lifecycle, type));
	vec_for_each(site, &blame->model.sites.list)
		site->is_refuted |= site->input == input && refutations[site->tracked];
	for (size_t id = first_subject; id < blame->subjects.count; id++) {
		struct subject *subject = &blame->subjects.items[id];

		if (subject_fault(subject) &&
		    !lifecycle_fault_stands(lifecycle, subject->tracked, subject_fault(subject)))
			subject->history->annex->fault = FAULT_NONE;
		if (subject_fault(subject))
			subject->fate = FATE_FREED;
		if (!refutations[subject->tracked] &&
		    (subject_is_alive(subject) || subject_fault(subject)))
			blame->subjects.items[kept++] = *subject;
		else
			history_free(subject->history);
	}
	blame->subjects.count = kept;
}

static int subject_compare(const void *a, const void *b)
{
	return compare(((const struct subject *)a)->id, ((const struct subject *)b)->id);
}

int gather(struct load *load, struct trace_input *input)
{
	struct gather gather = { .replay = { .load = load, .input = input, .stage = "reading" },
				 .follows_time = load->options.detail >= DETAIL_SITES,
				 .first_point = load->timeline.count,
				 .period = 1,
				 .countdown = 1 };
	size_t first = load->blame.subjects.count;
	int result = replay_run(
		&gather.replay,
		(struct lifecycle_sink){ .by_stack = (void **)&gather.recent.items,
					 .by_stack_item_size = sizeof(struct recent_site),
					 .process_begin = on_process_begin,
					 .event = on_event,
					 .end = on_end,
					 .checkpoint = on_checkpoint,
					 .process_end = on_process_end });

	if (!result)
		guesses_judge(&gather, first);
	qsort(load->blame.subjects.items + first, load->blame.subjects.count - first,
	      sizeof(struct subject), subject_compare);
	if (input + 1 < load->inputs + load->input_count)
		input[1].object_base = input->object_base + gather.replay.lifecycle.objects;
	replay_fini(&gather.replay);
	vec_fini(&gather.recent);
	vec_fini(&gather.recent_stacks);
	vec_fini(&gather.site_samples);
	history_free(gather.spare);
	vec_fini(&gather.unseen);
	vec_fini(&gather.last_classes);
	vec_fini(&gather.objects);
	map_fini(&gather.snapshot_index);
	return result;
}
