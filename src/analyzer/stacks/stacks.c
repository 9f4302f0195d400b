#include "analyzer/stacks/stacks.h"

#include <inttypes.h>

/* A load stores only the stacks that it needs, so the ids that are left may lie far apart. */
enum {
	MAX_STACK_ID = 1 << 27,
	MAX_FRAME_ID = 1 << 23,
};

static bool id_fits(struct database *database, const char *table, int64_t id, int64_t limit)
{
	if (id > 0 && id <= limit)
		return true;
	warn_user("%s is damaged or too large: it numbers one of its %s %" PRId64
		  ", and the limit is %" PRId64,
		  database->name, table, id, limit);
	database->has_failed = true;
	return false;
}

static void frames_load(struct stacks *stacks, struct database *database)
{
	auto_query struct query query = query_open(database, "frames");

	while (query_next(&query) &&
	       id_fits(database, "frames", query_number(&query, "id"), MAX_FRAME_ID)) {
		vec_resize(&stacks->frames, query_number(&query, "id") + 1);
		*vec_last(&stacks->frames) = (struct stored_frame){
			.function = query_text_copy(&query, "function"),
			.file = query_text_copy(&query, "file"),
			.path = query_text_copy(&query, "path"),
			.source = query_text_copy(&query, "source"),
			.module = query_text_copy(&query, "module"),
			.module_path = query_text_copy(&query, "module_path"),
			.build_id = query_text_copy(&query, "build_id"),
			.offset = query_number(&query, "offset"),
			.line = query_number(&query, "line"),
			.is_inlined = query_number(&query, "is_inlined"),
			.is_own = query_number(&query, "is_own"),
		};
	}
}

static bool frame_may_start(const struct stored_frame *frame)
{
	return !strncmp(frame->module ?: "", "libc.so.", strlen("libc.so.")) ||
	       !strcmp(frame->function ?: "", "_start");
}

void stacks_load(struct stacks *stacks, struct database *database)
{
	if (stacks->nodes.count)
		return;
	vec_resize(&stacks->frames, 1);
	vec_push(&stacks->nodes, (struct stack){ .is_startup = true });
	frames_load(stacks, database);

	auto_query struct query query =
		query_open_sql(database, "SELECT id, parent_id, frame_id FROM stacks ORDER BY id");

	while (query_next(&query)) {
		int64_t id = sqlite3_column_int64(query.statement, 0);
		struct stack node = {
			.parent = stack_checked(stacks, sqlite3_column_int64(query.statement, 1)),
			.frame = frame_checked(stacks, sqlite3_column_int64(query.statement, 2)),
		};

		if (!id_fits(database, "stacks", id, MAX_STACK_ID))
			break;
		node.is_startup = stacks->nodes.items[node.parent].is_startup &&
				  frame_may_start(&stacks->frames.items[node.frame]);
		vec_resize(&stacks->nodes, id + 1);
		*vec_last(&stacks->nodes) = node;
	}
}

void stacks_fini(struct stacks *stacks)
{
	vec_for_each(frame, &stacks->frames) {
		free(frame->function);
		free(frame->file);
		free(frame->path);
		free(frame->source);
		free(frame->module);
		free(frame->module_path);
		free(frame->build_id);
		free(frame->location);
	}
	vec_fini(&stacks->frames);
	vec_fini(&stacks->nodes);
}

const char *frame_file(const struct stored_frame *frame)
{
	const char *directory = getpwd() ?: "";
	size_t length = strlen(directory);

	if (!frame->path)
		return frame->file;
	if (length && !strncmp(frame->path, directory, length) && frame->path[length] == '/')
		return frame->path + length + 1;
	return access(frame->path, F_OK) ? frame->file : frame->path;
}

const char *frame_location(struct stored_frame *frame)
{
	if (frame->location)
		return frame->location;
	if (frame->file && frame->line)
		frame->location = xasprintf("%s:%u", frame_file(frame), frame->line);
	else if (frame->module)
		frame->location = xasprintf("%s+0x%lx", frame->module, frame->offset);
	else
		frame->location = frame->offset ? xasprintf("0x%lx", frame->offset) : xstrdup("?");
	return frame->location;
}

const char *frame_name(struct stored_frame *frame)
{
	return frame->function ?: frame_location(frame);
}
