/* load writes a full database under a temporary name, and renames it when it is complete. */
#include <sys/stat.h>

#include "analyzer/cli/draft.h"
#include "analyzer/command/command.h"

static int target_check(const char *target)
{
	struct stat status;

	if (!target)
		return fail("load needs -o FILE.db");
	if (!strcmp(target, "-") || (!stat(target, &status) && !S_ISREG(status.st_mode)))
		return fail("cannot write a database to %s, which is no regular file", target);
	return 0;
}

/* SQLite would replay into the new database a journal that an earlier one of that name left. */
static void journals_remove(const char *target)
{
	static const char *const suffixes[] = { "-journal", "-wal", "-shm" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		auto_free char *path = concat(target, suffixes[i], NULL);

		unlink(path);
	}
}

static int database_write(const struct options *options, const char *target)
{
	auto_draft struct draft draft = { 0 };
	auto_input struct input input = { 0 };
	struct request request = { options->operands.items, options->operands.count,
				   .need = NEED_EVENTS };

	if (draft_create(&draft, target))
		return fail_errno("cannot write %s", target);
	request.file = draft.path;
	if (input_open(&input, options, &request) || command_finish(&input))
		return -1;
	input_close(&input);

	auto_free char *real = xstrdup(draft.target);

	if (draft_commit(&draft, MODE_FOR_DATABASE))
		return fail_errno("cannot write %s", target);
	journals_remove(real);
	return 0;
}

static enum status load_run(const struct options *options, struct output *out)
{
	const char *target = option_value(options, OPTION_OUTPUT);

	(void)out;
	return target_check(target) || database_write(options, target) ? STATUS_ERROR
								       : STATUS_CLEAN;
}

const struct command load_command = {
	.name = "load",
	.operands = "-o FILE.db [TRACE]...",
	.summary = "store traces as a SQLite database, with their symbols",
	.details = "Stores every event and finding in a database that any SQLite tool can\n"
		   "read, and that the other commands accept in place of the traces, also on\n"
		   "another machine.",
	.formats = BIT(FORMAT_TEXT),
	.options = SYMBOL_OPTIONS | BIT(OPTION_OUTPUT) | FINDING_OPTIONS,
	.run = load_run,
};
