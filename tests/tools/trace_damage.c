/*
 * trace_damage cut|flip|zero|drop TRACE SCRATCH
 *
 * Harms a sound trace in every possible place, one at a time, and replays each result. Prints the
 * places where the result has an event, fault or leak that the original lacks, or claims to be
 * complete although something is missing. The last line has the totals.
 */
#include <fcntl.h>

#include "common/lifecycle/lifecycle.h"

enum {
	ZEROED_SIZE = 64
};

/* Object ids count on across processes, so facts name an object by its process and serial. */
struct replay {
	struct map *facts;
	bool is_original;
	uint32_t process;
	size_t known, invented;
	bool is_complete;
};

static void fact_note(struct replay *replay, const uint64_t *words, size_t size)
{
	uint64_t key = hash_bytes(words, size, replay->process);

	if (replay->is_original)
		map_findnew(replay->facts, key)->value = true;
	if (map_find(replay->facts, key))
		replay->known++;
	else
		replay->invented++;
}

static void process_begin(void *context, uint32_t process)
{
	((struct replay *)context)->process = process;
}

static void event(void *context, struct object *object, const struct event *event)
{
	uint64_t words[] = { object->serial, event->stamp, event->op, event->count, event->fault };

	fact_note(context, words, sizeof(words));
}

static void end(void *context, struct object *object, enum fate fate)
{
	uint64_t serial = object->serial;

	if (fate == FATE_LEAKED)
		fact_note(context, &serial, sizeof(serial));
}

/* What is refused outright has given no verdict, and counts as incomplete. */
static void replay_run(struct replay *replay, const char *path)
{
	struct lifecycle_sink sink = {
		.context = replay, .process_begin = process_begin, .event = event, .end = end
	};
	struct trace *trace = trace_open(path);
	struct lifecycle lifecycle = { 0 };

	if (!trace)
		return;
	lifecycle_replay(&lifecycle, trace, &sink);
	replay->is_complete = trace_is_complete(trace);
	lifecycle_fini(&lifecycle);
	trace_close(trace);
}

/* Returns false if this harm cannot be done at AT. */
static bool harm(const char *how, byte_vec *file, size_t at)
{
	struct frame_header header = { 0 };

	memcpy(&header, file->items + at, MIN(sizeof(header), file->count - at));
	if (!strcmp(how, "cut")) {
		file->count = at;
	} else if (!strcmp(how, "flip")) {
		file->items[at] ^= 1 << at % 8;
	} else if (!strcmp(how, "zero") && at % 8 == 0) {
		memset(file->items + at, 0, MIN(ZEROED_SIZE, file->count - at));
	} else if (!strcmp(how, "drop") && header.magic == FRAME_MAGIC) {
		size_t size = sizeof(header) + header.packed_size;

		file->count -= size;
		memmove(file->items + at, file->items + at + size, file->count - at);
	} else {
		return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	auto_map struct map facts = { 0 };
	struct replay original = { .facts = &facts, .is_original = true };
	size_t size, tried = 0, partial = 0, wrong = 0;
	auto_free char *bytes = argc == 4 ? file_read(argv[2], 1 << 20, &size) : NULL;
	auto_close int fd = bytes ? open(argv[3], O_WRONLY | O_CREAT, 0600) : -1;

	if (fd < 0)
		return 2;
	replay_run(&original, argv[2]);
	for (size_t at = 0; at < size; at++) {
		struct replay harmed = { .facts = &facts };
		auto_vec byte_vec file = { 0 };

		vec_append(&file, bytes, size);
		if (!harm(argv[1], &file, at))
			continue;
		if (pwrite(fd, file.items, file.count, 0) < 0 || ftruncate(fd, (off_t)file.count))
			return 2;
		replay_run(&harmed, argv[3]);
		tried++;
		partial += harmed.known && harmed.known < original.known;
		if (harmed.invented || (harmed.is_complete && harmed.known < original.known)) {
			printf("at %zu: %zu facts invented, %zu of %zu kept, complete: %d\n", at,
			       harmed.invented, harmed.known, original.known, harmed.is_complete);
			wrong++;
		}
	}
	printf("%zu tried, %zu partly read, %zu wrong\n", tried, partial, wrong);
	return wrong || !partial;
}
