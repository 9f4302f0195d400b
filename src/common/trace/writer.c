/* Records gather in memory, and go out as one zstd frame when events or a flush need them to. */
#include "common/trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "common/base/clock.h"
#include "common/trace/frame.h"

enum {
	RECORDS_PER_FRAME = 256 << 10, /* bytes */
	MAX_STRING = 256 << 10,
};

int trace_writer_open(struct trace_writer *writer, const char *path)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat status;

	*writer = (struct trace_writer){ .path = path,
					 .fd = -1,
					 .start_ns = clock_ns(CLOCK_MONOTONIC) };
	if (!path)
		return 0;
	writer->is_new = access(path, F_OK) != 0;

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || fstat(fd, &status))
		return fail_errno("cannot write %s", path);
	if (S_ISREG(status.st_mode) && fcntl(fd, F_OFD_SETLK, &lock) && errno == EAGAIN)
		return fail(
			"another refcnt-collect is writing %s; give each run its own file, as with -o trace.%%p.zst",
			path);
	/* If standard error is closed, messages must not land in the trace. */
	writer->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return writer->fd < 0 ? fail_errno("cannot write %s", path) : 0;
}

/*
 * An old trace is cut to one byte, which the first frame overwrites. If it were cut to nothing,
 * ext4 would force the new one to disk on close, and the next run would take four times as long to
 * replace it.
 */
void trace_writer_start(struct trace_writer *writer)
{
	struct stat status;

	if (writer->has_started)
		return;
	writer->has_started = true;
	if (writer->fd < 0 || fstat(writer->fd, &status) || !S_ISREG(status.st_mode))
		return;
	/* A trace holds command lines, and those can hold passwords. */
	if (status.st_mode & 077 && fchmod(writer->fd, 0600))
		warn_errno("others can read the command lines in %s: cannot change its mode",
			   writer->path);
	if (status.st_size && ftruncate(writer->fd, 1)) {
		warn_errno("cannot replace %s", writer->path);
		writer->has_failed = true;
	}
}

uint64_t trace_writer_time_ns(const struct trace_writer *writer)
{
	return clock_ns(CLOCK_MONOTONIC) - writer->start_ns;
}

static void frame_write(struct trace_writer *writer, struct frame_header header,
			const uint8_t *packed, size_t size)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)packed, size } };

	if (writer->fd < 0 || writer->has_failed)
		return;
	header.packed_size = size;
	header.time_ns = trace_writer_time_ns(writer);
	frame_seal(&header);
	for (struct iovec *part = parts; part < parts + 2;) {
		ssize_t written = writev(writer->fd, part, (int)(parts + 2 - part));

		if (written < 0 && errno != EINTR) {
			warn_errno("the program runs on, but the trace stops here: cannot write %s",
				   writer->path);
			writer->has_failed = true;
			return;
		}
		for (written = MAX(written, 0);
		     part < parts + 2 && (size_t)written >= part->iov_len; part++)
			written -= (ssize_t)part->iov_len;
		if (part < parts + 2)
			*part = (struct iovec){ (char *)part->iov_base + written,
						part->iov_len - written };
	}
}

static uint8_t *packed_room(struct trace_writer *writer)
{
	return writer->packed ?: (writer->packed = xmalloc(FRAME_MAX_SIZE));
}

void trace_writer_flush(struct trace_writer *writer)
{
	if (!writer->records.count || !writer->has_started)
		return;
	if (!writer->zstd) {
		writer->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	}

	size_t size = ZSTD_compress2(writer->zstd, packed_room(writer), FRAME_MAX_SIZE,
				     writer->records.items, writer->records.count);

	/* A frame that is left out shows as a gap in the sequence. */
	if (!ZSTD_isError(size))
		frame_write(writer,
			    (struct frame_header){ .kind = FRAME_RECORDS,
						   .sequence = writer->record_frames },
			    writer->packed, size);
	writer->record_frames++;
	writer->records.count = 0;
}

void record_numbers(struct trace_writer *writer, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		field_write_number(&writer->record, numbers[i]);
}

void record_string(struct trace_writer *writer, const char *string)
{
	field_write_bytes(&writer->record, string, strnlen(string, MAX_STRING));
}

void record_finish(struct trace_writer *writer, enum record kind)
{
	size_t start = writer->records.count;

	field_write_number(&writer->records, kind);
	field_write_bytes(&writer->records, writer->record.items, writer->record.count);
	writer->record.count = 0;
	if (writer->observe)
		writer->observe(writer->context, writer->records.items + start,
				writer->records.count - start);
	if (writer->records.count > RECORDS_PER_FRAME)
		trace_writer_flush(writer);
}

void trace_writer_packed_events(struct trace_writer *writer, struct frame_header header,
				const uint8_t *packed, size_t size)
{
	/* What the events refer to must come before them. */
	trace_writer_flush(writer);
	header.kind = FRAME_EVENTS;
	frame_write(writer, header, packed, size);
}

void trace_writer_events(struct trace_writer *writer, struct frame_header header,
			 const struct block *block)
{
	if (!writer->packer)
		writer->packer = XCNEW(struct block_packer);
	trace_writer_flush(writer);

	size_t size = block_pack(writer->packer, block, packed_room(writer));

	trace_writer_packed_events(writer, header, writer->packed, size);
}

void trace_writer_close(struct trace_writer *writer)
{
	trace_writer_flush(writer);
	if (writer->fd >= 0 && !writer->has_started && writer->is_new)
		unlink(writer->path);
	if (writer->fd >= 0 && close(writer->fd) && !writer->has_failed) {
		warn_errno("cannot write %s", writer->path);
		writer->has_failed = true;
	}
	writer->fd = -1;
	ZSTD_freeCCtx(take(writer->zstd));
	free(take(writer->packer));
	free(take(writer->packed));
	vec_fini(&writer->records);
	vec_fini(&writer->record);
}
