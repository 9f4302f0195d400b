#include "analyzer/command/command.h"

#include <ctype.h>
#include <errno.h>

#include "analyzer/render/table.h"
#include "analyzer/render/verdict.h"
#include "analyzer/render/verdict_junit.h"

int64_t command_limit(const struct options *options, int64_t text_default)
{
	if (options->limit >= 0)
		return options->limit ?: -1;
	return options->format == FORMAT_TEXT ? text_default : -1;
}

int64_t command_print_table(struct input *input, struct output *out, const char *report)
{
	auto_query struct query query = query_open(&input->database, report);
	int64_t rows = query.statement ? table_print(out, &query) : 0;

	if (out->syntax == SYNTAX_JSON)
		emit(out, "\n");
	return rows;
}

enum status command_finish(struct input *input)
{
	struct database *database = &input->database;

	fflush(stdout);
	if (query_scalar(database, "SELECT max(is_live) FROM traces"))
		warn_user("the trace is still being recorded, so this is incomplete");
	else if (query_scalar(database, "SELECT NOT min(is_complete) FROM traces"))
		warn_user("records were lost, so this is incomplete; see refcnt-analyze info");
	else if (query_scalar(database, "SELECT max(events) = 0 FROM traces"))
		warn_user("no event was recorded; see refcnt-analyze info");
	return database->has_failed ? STATUS_ERROR : STATUS_CLEAN;
}

bool command_print_for_ci(const struct verdict *verdict, struct output *out)
{
	enum format format = verdict->input->options->format;

	if (format == FORMAT_SARIF)
		verdict_print_sarif(out, verdict);
	if (format == FORMAT_JUNIT)
		verdict_print_junit(out, verdict);
	return format == FORMAT_SARIF || format == FORMAT_JUNIT;
}

int command_choose_finding(struct input *input)
{
	int64_t wanted = input->options->finding;
	int64_t count = query_scalar(&input->database, "SELECT count(*) FROM findings");

	if (wanted > count)
		return fail("no finding %ld; with these options, check has %ld", wanted, count);
	if (wanted)
		parameter_set_number(&input->database, ":finding", wanted);
	return 0;
}

/* Returns the end of the number at TEXT, or NULL. */
static const char *number_scan(const char *text, int base, uint64_t max, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, base);
	return isdigit((unsigned char)*text) && !errno && *number <= max ? end : NULL;
}

/* Sets *TYPE, malloc'd, unless NAME is an address. */
static int object_parse(const char *name, struct event_selection *selection, char **type)
{
	const char *hash = strrchr(name, '#');
	uint64_t serial = 0, process = 0;
	const char *end = hash ? number_scan(hash + 1, 10, UINT32_MAX, &serial)
			       : number_scan(name, strncasecmp(name, "0x", 2) ? 10 : 16, UINT64_MAX,
					     &selection->address);

	if (end && *end == '@')
		end = number_scan(end + 1, 10, UINT32_MAX, &process);
	if (!end || *end || hash == name || (hash && !serial))
		return fail("'%s' names no object; write TYPE#SERIAL or an address, as in thread#2 "
			    "or 0x55d0c8a012a0",
			    name);
	selection->serial = serial;
	selection->process_id = process;
	*type = hash ? xstrndup(name, hash - name) : NULL;
	return 0;
}

static int fail_no_object(struct database *database, const char *name, const char *type)
{
	int64_t last =
		query_scalar(database, "SELECT max(created) FROM type_totals WHERE type = :type");
	string_vec types = { 0 };

	query_strings(database, "SELECT DISTINCT type FROM type_totals ORDER BY 1", &types);
	if (last)
		warn_user("no object %s; at most %ld %s were created in a process", name, last,
			  type);
	else if (type)
		fail_unknown("type", type, (const char *const *)types.items, types.count);
	else
		warn_user("no object was ever at %s", name);
	string_vec_fini(&types);
	return -1;
}

/* TEXT with `?` for each character that a glob gives a meaning. choose_objects.sql is exact. */
static char *glob_literal(const char *text)
{
	char *glob = xstrdup(text);

	for (char *c = glob; (c = strpbrk(c, "*[\\"));)
		*c = '?';
	return glob;
}

int command_open_object(struct input *input, const struct options *options, size_t path_count,
			const char *name)
{
	struct database *database = &input->database;
	struct event_selection selection = { 0 };
	struct request request = { options->operands.items, path_count, NEED_VERDICT,
				   .events = &selection };
	auto_free char *type = NULL;

	if (object_parse(name, &selection, &type))
		return -1;

	auto_free char *glob = type ? glob_literal(type) : NULL;

	selection.type = glob;
	if (input_open(input, options, &request))
		return -1;
	parameter_set_text(database, ":type", type);
	parameter_set_number(database, type ? ":serial" : ":address",
			     type ? selection.serial : (int64_t)selection.address);
	if (selection.process_id)
		parameter_set_number(database, ":process", selection.process_id);
	if (query_run(database, "choose_objects"))
		return -1;
	if (!query_scalar(database, "SELECT count(*) FROM chosen_objects"))
		return fail_no_object(database, name, type);
	return 0;
}
