/*
 * diff opens the two traces as two databases, copies the old findings into the new one, and lets
 * diff.sql match them up. Findings that are new or have grown are printed as check prints them.
 */
#include "analyzer/command/command.h"
#include "analyzer/render/verdict.h"
#include "analyzer/render/verdict_text.h"

enum change {
	CHANGE_NEW,
	CHANGE_GROWN,
	CHANGE_FIXED,
	CHANGE_SHRUNK,
	CHANGE_SAME,
	CHANGE_COUNT,
};

static const char *const change_names[CHANGE_COUNT] = { "new", "grown", "fixed", "shrunk", "same" };

static bool change_is_worse(enum change change)
{
	return change == CHANGE_NEW || change == CHANGE_GROWN;
}

static enum change change_of(const struct query *row)
{
	enum change change = CHANGE_NEW;

	while (strcmp(change_names[change], query_text(row, "change")) != 0)
		change++;
	return change;
}

static int findings_carry(struct database *old, struct database *new)
{
	auto_query struct query rows = query_open(old, "diff_baseline");

	query_run(new, "diff_baseline");
	query_copy(&rows, new, "old_findings");
	return old->has_failed || new->has_failed ? -1 : 0;
}

/* Leaves in VERDICT only the findings that got worse. */
static void changes_apply(struct verdict *verdict, int64_t counts[CHANGE_COUNT])
{
	auto_query struct query query = query_open(&verdict->input->database, "diff");

	while (query_next(&query)) {
		struct finding *finding = verdict_find(verdict, query_number(&query, "finding"));
		enum change change = change_of(&query);

		counts[change]++;
		if (finding && change_is_worse(change)) {
			finding->change = change_names[change];
			finding->old_references = query_number(&query, "old_refs");
		}
	}
	verdict_keep_changed(verdict);
}

static void improvements_print(struct output *out, const struct verdict *verdict)
{
	auto_query struct query query = query_open(&verdict->input->database, "diff");

	while (query_next(&query)) {
		enum change change = change_of(&query);

		if (change != CHANGE_FIXED && change != CHANGE_SHRUNK)
			continue;
		emit(out, GREEN "%s:" PLAIN " %s of %s in %s", change_names[change],
		     query_text(&query, "kind"), query_text(&query, "type"),
		     query_text(&query, "function") ?: "an unknown function");
		if (query_text(&query, "file"))
			emit(out, " (%s%s:%ld)", change == CHANGE_FIXED ? "was at " : "",
			     query_text(&query, "file"), query_number(&query, "line"));
		emit(out, ", from %ld to %ld references\n", query_number(&query, "old_refs"),
		     query_number(&query, "refs"));
	}
}

static void text_print(struct output *out, const struct verdict *verdict,
		       const int64_t counts[CHANGE_COUNT])
{
	verdict_print_text(out, verdict);
	/* A finding that is missing from an incomplete run may not be fixed, so claim no fixes. */
	if (verdict->obstacle) {
		emit(out, "%ld new, %ld grown; " YELLOW "no verdict on the rest:" PLAIN " %s\n",
		     counts[CHANGE_NEW], counts[CHANGE_GROWN], verdict->obstacle);
		return;
	}
	improvements_print(out, verdict);
	emit(out, verdict->findings.count ? RED "worse:" PLAIN : GREEN "no worse:" PLAIN);
	for (int change = 0; change < CHANGE_COUNT; change++)
		emit(out, "%s %ld %s", change ? "," : "", counts[change], change_names[change]);
	emit(out, "\n");
}

static void diff_print(struct output *out, const struct verdict *verdict,
		       const int64_t counts[CHANGE_COUNT])
{
	enum format format = verdict->input->options->format;

	if (format == FORMAT_JSON) {
		emit(out, "{");
		verdict_print_members(out, verdict);
		emit(out, ",\n \"changes\": ");
		command_print_table(verdict->input, out, "diff");
		emit(out, "}\n");
	} else if (format == FORMAT_CSV) {
		command_print_table(verdict->input, out, "diff");
	} else if (!command_print_for_ci(verdict, out)) {
		text_print(out, verdict, counts);
	}
}

static int side_open(struct verdict *verdict, const struct options *options, size_t operand)
{
	struct request request = { options->operands.items + operand, 1, .need = NEED_VERDICT };

	return input_open(verdict->input, options, &request) ?: verdict_read(verdict, 0);
}

static enum status diff_run(const struct options *options, struct output *out)
{
	auto_input struct input old_input = { 0 };
	auto_input struct input new_input = { 0 };
	auto_verdict struct verdict old = { &old_input, .of_leaks = true, .of_imbalance = true };
	auto_verdict struct verdict new = { &new_input, .of_leaks = true, .of_imbalance = true };
	int64_t counts[CHANGE_COUNT] = { 0 };

	if (options->operands.count != 2) {
		warn_user(
			"diff takes OLD and NEW; refcnt-analyze load makes one of several traces");
		return STATUS_ERROR;
	}
	if (side_open(&old, options, 0) || side_open(&new, options, 1) ||
	    findings_carry(&old_input.database, &new_input.database))
		return STATUS_ERROR;
	if (old.obstacle)
		vec_push(
			&new.notes,
			(struct note){
				xasprintf("%s is a poor baseline, so old findings may look new: %s",
					  old_input.database.name, old.obstacle),
				true });
	changes_apply(&new, counts);
	diff_print(out, &new, counts);
	if (new_input.database.has_failed)
		return STATUS_ERROR;
	if (new.findings.count)
		return STATUS_FINDINGS;
	return new.obstacle ? STATUS_NO_VERDICT : STATUS_CLEAN;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "OLD NEW",
	.summary = "the findings that are new, grown or fixed since an earlier trace",
	.details = "Compares the findings of check, across rebuilds and shifted lines. Exits\n"
		   "1 only if one is new or has grown, and 3 if NEW allows no verdict.",
	.formats = VERDICT_FORMATS,
	.options = COMMON_OPTIONS | FINDING_OPTIONS | BIT(OPTION_STACKS) | BIT(OPTION_ARGUMENTS),
	.run = diff_run,
};
