/*
 * sql runs the user's own statements, in the sandbox of db/sandbox.h, on as much of the trace as
 * they read. Without a query it hands a fully loaded database to the sqlite3 shell.
 */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "analyzer/cli/draft.h"
#include "analyzer/command/command.h"
#include "analyzer/db/sandbox.h"
#include "analyzer/input/query_need.h"
#include "analyzer/render/table.h"
#include "common/base/text_file.h"

enum {
	SQL_MAX_FILE_SIZE = 16 << 20,
	EXCERPT_BYTES = 60, /* shown on each side of an error */
};

struct script {
	const char *name; /* for messages */
	const char *text;
};

/* Points at AT, in the script's text, as a compiler would. */
static int fail_at(const struct script *script, const char *at, const char *message)
{
	struct output errors = { .file = stderr };
	const char *start = script->text;
	int line = 1;

	for (const char *c = script->text; c < at; c++) {
		if (*c == '\n') {
			line++;
			start = c + 1;
		}
	}
	warn_user("%s:%d:%ld: %s", script->name, line, at - start + 1, message);
	start = at - MIN(at - start, EXCERPT_BYTES);

	auto_free char *excerpt =
		xstrndup(start, at - start + MIN(strcspn(at, "\r\n"), EXCERPT_BYTES));

	for (char *tab = excerpt; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	emit(&errors, "    %s\n", excerpt);
	excerpt[at - start] = '\0';
	emit(&errors, "    %*s^\n", text_width(excerpt), "");
	return -1;
}

static const char *blanks_skip(const char *at)
{
	for (at += strspn(at, " \t\r\n"); !strncmp(at, "--", 2); at += strspn(at, " \t\r\n"))
		at += strcspn(at, "\n");
	return at;
}

static int fail_statement(const struct script *script, const char *statement, sqlite3 *handle)
{
	const char *message = sqlite3_errmsg(handle);
	int offset = sqlite3_error_offset(handle);
	const char *at = offset >= 0 && (size_t)offset <= strlen(statement)
				 ? statement + offset
				 : blanks_skip(statement);

	/* SQLite gives no offset for these. */
	if (!strcmp(message, "incomplete input"))
		at = statement + strlen(statement);
	else if (offset < 0 && !strncmp(message, "no such table: ", strlen("no such table: ")))
		at = strstr(at, strrchr(message, ' ') + 1) ?: at;
	if (sqlite3_errcode(handle) == SQLITE_AUTH)
		message = "not allowed: a query may read the trace, and write only TEMP tables";
	else if (*blanks_skip(statement) == '.')
		message = "dot commands need the sqlite3 shell, which starts if no query is given";
	else if (strstr(message, NO_BREAK_SPACE))
		message = "this word has a no-break space in it; type a plain one";
	return fail_at(script, at, message);
}

static int script_run(const struct script *script, struct database *database, struct output *out)
{
	bool is_empty = true;

	sandbox_enter(database->handle);
	database->name = script->name;
	for (const char *at = script->text, *next; *at && !database->has_failed; at = next) {
		auto_query struct query query = { .database = database };

		if (sqlite3_prepare_v2(database->handle, at, -1, &query.statement, &next))
			return fail_statement(script, at, database->handle);
		is_empty &= !query.statement;
		parameters_bind(database, query.statement);
		query.columns = sqlite3_column_count(query.statement);
		if (!query.columns) {
			query_next(&query);
			continue;
		}
		table_print(out, &query);
		if (out->syntax == SYNTAX_JSON && !database->has_failed)
			emit(out, "\n");
	}
	return is_empty ? fail("%s has no SQL statement", script->name) : 0;
}

static enum status shell_spawn(const char *path, enum format format)
{
	char *mode = format == FORMAT_JSON ? "-json" : format == FORMAT_CSV ? "-csv" : "-column";
	char *argv[] = { "sqlite3", "-readonly", "-header", mode, (char *)path, NULL };
	int status = 0;
	pid_t pid;

	errno = posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ);
	if (errno) {
		warn_errno("cannot start the sqlite3 shell; install it, or give a query");
		return STATUS_ERROR;
	}
	/* Ctrl-C is the shell's, which uses it to stop a query. */
	signal(SIGINT, SIG_IGN);
	waitpid(pid, &status, 0);
	return status ? STATUS_ERROR : STATUS_CLEAN;
}

static enum status shell_run(struct input *input)
{
	const char *path = sqlite3_db_filename(input->database.handle, "main");
	auto_free char *target = concat(getenv("TMPDIR") ?: P_tmpdir, "/refcnt.db", NULL);
	auto_draft struct draft copy = { 0 };

	if (command_finish(input))
		return STATUS_ERROR;
	if (*path)
		return shell_spawn(path, input->options->format);
	if (draft_create(&copy, target) || database_copy(&input->database, copy.path)) {
		warn_errno("cannot write %s", copy.path ?: target);
		return STATUS_ERROR;
	}
	return shell_spawn(copy.path, input->options->format);
}

static int shell_check(const struct options *options)
{
	for (int id = 0; id < OPTION_COUNT; id++)
		if ((FINDING_OPTIONS | BIT(OPTION_OUTPUT)) & BIT(id) && option_is_set(options, id))
			return fail("--%s needs a query; the sqlite3 shell cannot honour it",
				    option_name(id));
	return 0;
}

/*
 * The last operand is the query, unless it is a trace. A lone operand must have a space in it, so
 * that `sql trcae.zst` is reported as a missing file and not as bad SQL.
 */
static const char *operand_query(const struct options *options)
{
	const char *last = options->operands.count ? *vec_last(&options->operands) : NULL;

	if (!last || option_is_set(options, OPTION_FILE) || file_kind_of(last) != FILE_OTHER)
		return NULL;
	if (options->operands.count == 1 && (!strpbrk(last, " \t\n") || !access(last, F_OK)))
		return NULL;
	return last;
}

/* One database is simply opened. Several are renumbered, and get the same ids only when whole. */
static bool request_has_database(const struct request *request)
{
	for (size_t i = 0; i < request->path_count; i++)
		if (file_kind_of(request->paths[i]) == FILE_DATABASE)
			return true;
	return false;
}

static enum status sql_command_run(const struct options *options, struct output *out)
{
	const char *operand = operand_query(options);
	const char *file = option_value(options, OPTION_FILE);
	struct request request = { options->operands.items, options->operands.count - !!operand,
				   .need = NEED_EVENTS };
	auto_input struct input input = { 0 };

	if (operand && (!strcmp(operand, "-") || !access(operand, F_OK)))
		file = operand;

	auto_free char *text = file ? text_file_read(file, SQL_MAX_FILE_SIZE) : NULL;
	struct script script = { file ?: "query", file ? text : operand };

	if ((file && !text) || (!script.text && shell_check(options)))
		return STATUS_ERROR;
	if (script.text && !request_has_database(&request))
		request.need = query_need(script.text);
	if (input_open(&input, options, &request))
		return STATUS_ERROR;
	if (!script.text)
		return shell_run(&input);
	if (command_finish(&input) || script_run(&script, &input.database, out))
		return STATUS_ERROR;
	return input.database.has_failed ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command sql_command = {
	.name = "sql",
	.operands = "[TRACE]... [QUERY]",
	.summary = "run your own SQL, or open the sqlite3 shell",
	.details = "Runs QUERY on the loaded traces, which it cannot change. With no query,\n"
		   "starts the sqlite3 shell on them. refcnt-schema(5) describes the tables\n"
		   "and views.",
	.formats = TABLE_FORMATS,
	.options = COMMON_OPTIONS | FINDING_OPTIONS | BIT(OPTION_FILE),
	.run = sql_command_run,
};
