/*
 * Opens a trace file, and works out what is missing from it.
 *
 * The file is a series of frames, each a header and then zstd data. Frames of records describe the
 * run, and are read at once. Frames of events are only listed by process, for merge.c to unpack:
 *
 *	records 0 | events of process 1 | records 1 | events of process 2 | records 2, with the end
 *
 * A trace is often damaged: the disk fills up, or the collector is killed. So nothing here is an
 * error. After a header whose checksum is wrong, the scan searches for the next sound one. The
 *record of a process's end says how many frames it wrote, which shows whether one is missing. Each
 *loss becomes a note, and with such a note there is no clean verdict.
 */
#include "common/trace/trace.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "common/trace/frame.h"
#include "common/trace/trace_records.h"

enum {
	MAX_DAMAGE_NOTES = 16
};

struct frame_scan {
	struct trace *trace;
	struct frame_reader reader;
	uint32_t next_records; /* the sequence number that is due */
	bool records_stopped;  /* one frame was lost, so the ids in later ones would be wrong */
	unsigned damage_notes;
};

void trace_note(struct trace *trace, uint32_t process, bool is_loss, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	vec_for_each(note, &trace->notes)
		if (note->process == process && !strcmp(note->text, text))
			return;
	vec_push(&trace->notes, { take(text), process, is_loss });
}

bool trace_is_complete(const struct trace *trace)
{
	vec_for_each(note, &trace->notes)
		if (note->is_loss)
			return false;
	return true;
}

bool type_is_wanted(const string_vec *globs, const char *name)
{
	vec_for_each(glob, globs)
		if (!fnmatch(*glob, name, 0))
			return true;
	return !globs->count;
}

static uint32_t *stack_slot(struct trace *trace, const struct trace_stack *key)
{
	size_t mask = trace->stack_index.count - 1;
	uint64_t hash = (key->vaddr * 0x9e3779b97f4a7c15 + key->parent) * 0xd6e8feb86659fd93;

	for (size_t at = hash >> 32;; at++) {
		uint32_t *slot = &trace->stack_index.items[at & mask];

		if (!*slot || !memcmp(&trace->stacks.items[*slot], key, sizeof(*key)))
			return slot;
	}
}

uint32_t trace_stack_findnew(struct trace *trace, uint32_t parent, uint32_t module, uint64_t vaddr)
{
	struct trace_stack key = { vaddr, parent, module };

	if (trace->stacks.count * 2 > trace->stack_index.count) {
		size_t size = MAX(trace->stack_index.count * 2, 1024);

		vec_fini(&trace->stack_index);
		vec_resize(&trace->stack_index, size);
		for (uint32_t id = 1; id < trace->stacks.count; id++)
			*stack_slot(trace, &trace->stacks.items[id]) = id;
	}

	uint32_t *slot = stack_slot(trace, &key);

	if (!*slot) {
		*slot = trace->stacks.count;
		vec_push(&trace->stacks, key);
	}
	return *slot;
}

static bool header_read(const struct trace *trace, uint64_t at, struct frame_header *header)
{
	return pread(trace->fd, header, sizeof(*header), (off_t)at) == sizeof(*header) &&
	       header->skippable == FRAME_SKIPPABLE && header->magic == FRAME_MAGIC &&
	       header->checksum == frame_checksum(header) && header->version == TRACE_VERSION &&
	       header->packed_size <= FRAME_MAX_SIZE;
}

/* The offset of the first sound header after AT, or the size of the file. */
static uint64_t header_search(const struct trace *trace, uint64_t at)
{
	const uint32_t magic = FRAME_SKIPPABLE;
	struct frame_header header;
	char window[4096];
	ssize_t size;

	for (at++; (size = pread(trace->fd, window, sizeof(window), (off_t)at)) >= 4;) {
		const char *hit = memmem(window, size, &magic, sizeof(magic));

		at += hit ? hit - window : size - 3;
		if (hit && header_read(trace, at, &header))
			return at;
		at += !!hit;
	}
	return trace->file_size;
}

static void note_damage(struct frame_scan *scan, uint64_t from, uint64_t to)
{
	if (scan->damage_notes++ < MAX_DAMAGE_NOTES)
		trace_note(scan->trace, 0, true,
			   "the file is damaged between bytes %" PRIu64 " and %" PRIu64, from, to);
}

static void frame_add(struct frame_scan *scan, const struct frame_header *header, uint64_t at)
{
	struct trace *trace = scan->trace;

	if (header->kind == FRAME_EVENTS && header->process &&
	    header->process < trace->processes.count) {
		vec_push(&trace->processes.items[header->process].frames,
			 { at, header->first_stamp, header->time_ns, header->packed_size,
			   header->stream, header->sequence });
	} else if (header->kind == FRAME_RECORDS && !scan->records_stopped) {
		ssize_t size = frame_read(&scan->reader, trace->fd, at, header->packed_size);

		scan->records_stopped = header->sequence != scan->next_records++ || size < 0 ||
					!trace_read_records(trace, scan->reader.plain, size);
		if (scan->records_stopped)
			trace_note(
				trace, 0, true,
				"the file is damaged: what it says of the run is unreadable from byte %" PRIu64
				" on",
				at - sizeof(*header));
	}
}

static void frames_scan(struct trace *trace)
{
	struct frame_scan scan = { .trace = trace };
	struct frame_header header;
	uint64_t at = 0;

	while (at + sizeof(header) <= trace->file_size) {
		if (!header_read(trace, at, &header)) {
			uint64_t next = header_search(trace, at);

			note_damage(&scan, at, next);
			at = next;
			continue;
		}
		if (at + sizeof(header) + header.packed_size > trace->file_size)
			break;
		frame_add(&scan, &header, at + sizeof(header));
		at += sizeof(header) + header.packed_size;
	}
	if (trace->has_end && at < trace->file_size)
		note_damage(&scan, at, trace->file_size);
	frame_reader_fini(&scan.reader);
}

static int frame_compare(const void *left, const void *right)
{
	const struct trace_frame *a = left, *b = right;

	return compare(a->first_stamp, b->first_stamp) ?: compare(a->file_offset, b->file_offset);
}

static void processes_check(struct trace *trace)
{
	for (uint32_t id = 1; id < trace->processes.count; id++) {
		struct trace_process *process = &trace->processes.items[id];
		bool has_frames = process->frames.count == process->frames_written;

		vec_sort(&process->frames, frame_compare);
		process->is_whole = process->has_end && has_frames && !process->lost_events;
		if (process->has_end && !has_frames)
			vec_push(&trace->notes,
				 { xasprintf("only %zu of the %" PRIu64
					     " event frames of process %u are in the file",
					     process->frames.count, process->frames_written,
					     process->pid),
				   id, true });
		if (process->lost_events)
			vec_push(&trace->notes,
				 { xasprintf("%" PRIu64
					     " events of process %u could not be recorded",
					     process->lost_events, process->pid),
				   id, true });
	}
	if (trace->is_live)
		trace_note(trace, 0, true, "the trace is still being recorded");
	else if (!trace->has_end)
		trace_note(
			trace, 0, true,
			"the trace stops at byte %" PRIu64
			" without its end: it was cut, the disk was full, or refcnt-collect was killed",
			trace->file_size);
}

/* A header has two magic numbers. One is enough, since the first bytes may be damaged too. */
static int trace_identify(const struct trace *trace)
{
	struct frame_header header = { 0 };
	const uint32_t magic = FRAME_SKIPPABLE;
	ssize_t size = pread(trace->fd, &header, sizeof(header), 0);

	if (size < 0)
		return fail_errno("cannot read %s", trace->path);
	if (size == 0)
		return fail("%s is empty, not a refcnt trace", trace->path);
	if (header.magic == FRAME_MAGIC && header.checksum == frame_checksum(&header) &&
	    header.version > TRACE_VERSION)
		return fail(
			"%s has trace format %u, and this refcnt reads up to %d: upgrade refcnt",
			trace->path, header.version, TRACE_VERSION);
	if (header.magic == FRAME_MAGIC || !memcmp(&header, &magic, MIN(size, 4)))
		return 0;
	return fail("%s is not a refcnt trace", trace->path);
}

static int trace_attach(struct trace *trace)
{
	struct flock lock = { .l_type = F_RDLCK };
	struct stat status;

	trace->fd = open(trace->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (trace->fd < 0)
		return fail_errno("cannot open %s", trace->path);

	/* The lock is tested first, or a trace that is finished in between would look cut short. */
	bool is_locked = !fcntl(trace->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fstat(trace->fd, &status) || !S_ISREG(status.st_mode))
		return fail("%s is not a regular file, so not a refcnt trace", trace->path);
	trace->file_size = status.st_size;
	if (trace_identify(trace))
		return -1;
	frames_scan(trace);
	trace->is_live = is_locked && !trace->has_end;
	processes_check(trace);
	return 0;
}

struct trace *trace_open(const char *path)
{
	struct trace *trace = trace_new(path);

	if (!trace_attach(trace))
		return trace;
	trace_close(trace);
	return NULL;
}
