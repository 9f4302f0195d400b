#include "analyzer/input/verdict.h"

static const char *const role_names[DETAIL_ROLE_COUNT] = {
	"blame",  "stack",   "death",	"fault", "runner-up", "release", "kept",
	"global", "command", "example", "ring",	 "origin",    "lost",	 "also",
};

static char *text_or_blank(const struct query *query, const char *column)
{
	return xstrdup(query_text(query, column) ?: "");
}

static void findings_read(struct verdict *verdict)
{
	auto_query struct query query = query_open(&verdict->input->database, "findings");

	while (query_next(&query)) {
		struct finding finding = {
			.id = query_number(&query, "finding"),
			.kind = text_or_blank(&query, "kind"),
			.type = text_or_blank(&query, "type"),
			.callee = query_text_copy(&query, "callee"),
			.confidence = text_or_blank(&query, "confidence"),
			.fingerprint = text_or_blank(&query, "fingerprint"),
			.objects = query_number(&query, "objects"),
			.references = query_number(&query, "refs"),
			.bytes = query_number(&query, "bytes"),
			.taken = query_number(&query, "taken"),
			.returned = query_number(&query, "returned"),
			.is_open = query_number(&query, "is_open"),
		};

		finding.is_leak = kind_bit(finding.kind) & LEAK_KINDS;
		vec_push(&verdict->findings, finding);
	}
}

static void detail_read(struct finding *finding, const struct query *query, struct stacks *stacks)
{
	uint32_t frame = frame_checked(stacks, query_number(query, "frame_id"));
	const char *name = query_text(query, "role");
	int role = 0;

	while (strcmp(role_names[role], name))
		role++;

	struct detail detail = {
		.name = query_text_copy(query, "name"),
		.text = query_text_copy(query, "text"),
		.amount = query_number(query, "amount"),
		.frame = frame ? &stacks->frames.items[frame] : NULL,
		.stack = stack_checked(stacks, query_number(query, "stack_id")),
	};

	vec_push(&finding->details[role], detail);
}

struct finding *verdict_find(const struct verdict *verdict, int64_t id)
{
	size_t at = vec_partition(&verdict->findings, it->id < id);
	bool exists = at < verdict->findings.count && verdict->findings.items[at].id == id;

	return exists ? &verdict->findings.items[at] : NULL;
}

static void details_read(struct verdict *verdict)
{
	struct database *database = &verdict->input->database;
	struct stacks *stacks = input_stacks(verdict->input);

	parameter_set_number(database, ":first", verdict->findings.items[0].id);
	parameter_set_number(database, ":last", vec_last(&verdict->findings)->id);

	auto_query struct query query = query_open(database, "finding_details");

	while (query_next(&query)) {
		struct finding *finding = verdict_find(verdict, query_number(&query, "finding"));

		if (finding)
			detail_read(finding, &query, stacks);
	}
	vec_for_each(finding, &verdict->findings) {
		finding->frame = finding_detail(finding, DETAIL_BLAME)->frame;
		finding->owner = finding_detail(finding, DETAIL_BLAME)->stack;
		finding->is_pair = finding_detail(finding, DETAIL_BLAME)->amount;
		finding->stack = finding_detail(finding, DETAIL_STACK)->stack;
	}
}

static void totals_read(struct verdict *verdict)
{
	auto_query struct query query = query_open(&verdict->input->database, "verdict");

	if (!query_next(&query))
		return;
	verdict->leak_count = verdict->of_leaks ? query_number(&query, "leaks") : 0;
	verdict->imbalance_count = verdict->of_imbalance ? query_number(&query, "imbalances") : 0;
	verdict->created = query_number(&query, "created");
	verdict->events = query_number(&query, "events");
	verdict->unseen = query_number(&query, "unseen");
	verdict->processes = query_number(&query, "processes");
	verdict->commands = query_number(&query, "commands");
	verdict->is_complete = query_number(&query, "is_complete");
	verdict->obstacle = query_text_copy(&query, "obstacle");
}

static void leaked_read(struct verdict *verdict)
{
	auto_query struct query query = query_open_sql(
		&verdict->input->database, "SELECT type, objects FROM leaked ORDER BY 2 DESC, 1");

	while (query_next(&query))
		vec_push(&verdict->leaked, (struct type_count){ text_or_blank(&query, "type"),
								query_number(&query, "objects") });
}

static void notes_read(struct verdict *verdict)
{
	auto_query struct query query = query_open(&verdict->input->database, "notes");

	while (query_next(&query))
		vec_push(&verdict->notes, (struct note){ text_or_blank(&query, "text"),
							 query_number(&query, "is_loss"),
							 query_text_copy(&query, "gap") });
}

int verdict_read(struct verdict *verdict, int64_t limit)
{
	struct database *database = &verdict->input->database;

	parameter_set_number(database, ":leaks", verdict->of_leaks);
	parameter_set_number(database, ":imbalance", verdict->of_imbalance);
	parameter_set_number(database, ":limit", limit > 0 ? limit : -1);
	totals_read(verdict);
	notes_read(verdict);
	coverage_read(&verdict->coverage, verdict->input);
	findings_read(verdict);
	if (verdict->findings.count)
		details_read(verdict);
	if (verdict->leak_count)
		leaked_read(verdict);
	return database->has_failed ? -1 : 0;
}

static void finding_fini(struct finding *finding)
{
	for (int role = 0; role < DETAIL_ROLE_COUNT; role++) {
		vec_for_each(detail, &finding->details[role]) {
			free(detail->name);
			free(detail->text);
		}
		vec_fini(&finding->details[role]);
	}
	free(finding->kind);
	free(finding->type);
	free(finding->callee);
	free(finding->confidence);
	free(finding->fingerprint);
}

void verdict_keep_changed(struct verdict *verdict)
{
	size_t kept = 0;

	vec_for_each(finding, &verdict->findings) {
		if (finding->change)
			verdict->findings.items[kept++] = *finding;
		else
			finding_fini(finding);
	}
	verdict->findings.count = kept;
}

void verdict_fini(struct verdict *verdict)
{
	vec_for_each(finding, &verdict->findings)
		finding_fini(finding);
	vec_for_each(tally, &verdict->leaked)
		free(tally->type);
	vec_for_each(note, &verdict->notes) {
		free(note->text);
		free(note->gap);
	}
	coverage_fini(&verdict->coverage);
	vec_fini(&verdict->findings);
	vec_fini(&verdict->leaked);
	vec_fini(&verdict->notes);
	free(verdict->obstacle);
}

enum status verdict_status(const struct verdict *verdict)
{
	if (verdict->input->database.has_failed)
		return STATUS_ERROR;
	if (verdict->leak_count || verdict->imbalance_count)
		return STATUS_FINDINGS;
	return verdict->obstacle ? STATUS_NO_VERDICT : STATUS_CLEAN;
}

bool verdict_concerns(const struct verdict *verdict, const struct rule *rule)
{
	return rule_accepts_gaps(rule) || (verdict->of_leaks && rule->kinds & LEAK_KINDS) ||
	       (verdict->of_imbalance && rule->kinds & IMBALANCE_KINDS);
}

const struct detail *finding_detail(const struct finding *finding, enum detail_role role)
{
	static const struct detail blank;

	return finding->details[role].count ? finding->details[role].items : &blank;
}
