#include "collector/recording/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "common/trace/frame.h"

enum {
	RECORDS_PER_FRAME = 256 << 10, /* bytes */
	MAX_STRING = 256 << 10,
};

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static char *placeholder_expand(char letter, const char *program)
{
	char host[HOST_NAME_MAX + 1] = "";

	switch (letter) {
	case 'p':
		return xasprintf("%d", getpid());
	case 'e':
		return xstrdup(lbasename(program));
	case 't':
		return xasprintf("%lld", (long long)time(NULL));
	case 'h':
		gethostname(host, sizeof(host) - 1);
		return xstrdup(host);
	case '%':
		return xstrdup("%");
	default:
		return NULL;
	}
}

char *output_path(const char *pattern, const char *program)
{
	auto_free char *path = xstrdup("");

	for (const char *at = pattern; *at;) {
		size_t plain = strcspn(at, "%");
		auto_free char *part =
			plain ? xstrndup(at, plain) : placeholder_expand(at[1], program);

		if (!part) {
			warn_user("-o %s: after %% comes p, e, t, h or another %%", pattern);
			return NULL;
		}
		path = reconcat(path, path, part, NULL);
		at += plain ?: 2;
	}
	return take(path);
}

int output_open(struct output *output, char *path)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat status;

	*output = (struct output){ .path = path, .fd = -1, .start_ns = clock_ns(CLOCK_MONOTONIC) };
	if (!path)
		return 0;
	output->is_new = access(path, F_OK) != 0;

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || fstat(fd, &status))
		return fail_errno("cannot write %s", path);
	if (S_ISREG(status.st_mode) && fcntl(fd, F_OFD_SETLK, &lock) && errno == EAGAIN)
		return fail(
			"another refcnt-collect is writing %s; give each run its own file, as with -o trace.%%p.zst",
			path);
	/* If standard error is closed, messages must not land in the trace. */
	output->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return output->fd < 0 ? fail_errno("cannot write %s", path) : 0;
}

/*
 * The first frame overwrites the byte that is left. A file that was cut to nothing is written out
 * by ext4 when it is closed, and then takes four times as long to replace again.
 */
void output_start(struct output *output)
{
	struct stat status;

	if (output->has_started)
		return;
	output->has_started = true;
	if (output->fd < 0 || fstat(output->fd, &status) || !S_ISREG(status.st_mode))
		return;
	/* A trace holds command lines, and those can hold passwords. */
	if (status.st_mode & 077 && fchmod(output->fd, 0600))
		warn_errno("others can read the command lines in %s: cannot change its mode",
			   output->path);
	if (status.st_size && ftruncate(output->fd, 1)) {
		warn_errno("cannot replace %s", output->path);
		output->has_failed = true;
	}
}

static void frame_write(struct output *output, struct frame_header header, const uint8_t *packed,
			size_t size)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)packed, size } };

	if (output->fd < 0 || output->has_failed)
		return;
	header.packed_size = size;
	header.time_ns = clock_ns(CLOCK_MONOTONIC) - output->start_ns;
	frame_seal(&header);
	for (struct iovec *part = parts; part < parts + 2;) {
		ssize_t written = writev(output->fd, part, (int)(parts + 2 - part));

		if (written < 0 && errno != EINTR) {
			warn_errno("the program runs on, but the trace stops here: cannot write %s",
				   output->path);
			output->has_failed = true;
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

static uint8_t *packed_room(struct output *output)
{
	return output->packed ?: (output->packed = xmalloc(FRAME_MAX_SIZE));
}

void output_flush(struct output *output)
{
	if (!output->records.count || !output->has_started)
		return;
	if (!output->zstd) {
		output->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_checksumFlag, 1);
	}

	size_t size = ZSTD_compress2(output->zstd, packed_room(output), FRAME_MAX_SIZE,
				     output->records.items, output->records.count);

	/* A frame that is left out shows as a gap in the sequence. */
	if (!ZSTD_isError(size))
		frame_write(output,
			    (struct frame_header){ .kind = FRAME_RECORDS,
						   .sequence = output->record_frames },
			    output->packed, size);
	output->record_frames++;
	output->records.count = 0;
}

void record_numbers(struct output *output, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		field_write_number(&output->record, numbers[i]);
}

void record_string(struct output *output, const char *string)
{
	field_write_bytes(&output->record, string, strnlen(string, MAX_STRING));
}

void record_finish(struct output *output, enum record kind)
{
	size_t start = output->records.count;

	field_write_number(&output->records, kind);
	field_write_bytes(&output->records, output->record.items, output->record.count);
	output->record.count = 0;
	if (output->observe)
		output->observe(output->context, output->records.items + start,
				output->records.count - start);
	if (output->records.count > RECORDS_PER_FRAME)
		output_flush(output);
}

void output_packed_events(struct output *output, struct frame_header header, const uint8_t *packed,
			  size_t size)
{
	/* What the events refer to must come before them. */
	output_flush(output);
	header.kind = FRAME_EVENTS;
	frame_write(output, header, packed, size);
}

void output_events(struct output *output, struct frame_header header, const struct block *block)
{
	if (!output->packer)
		output->packer = XCNEW(struct block_packer);
	output_flush(output);

	size_t size = block_pack(output->packer, block, packed_room(output));

	output_packed_events(output, header, output->packed, size);
}

void output_close(struct output *output)
{
	output_flush(output);
	if (output->fd >= 0 && !output->has_started && output->is_new)
		unlink(output->path);
	if (output->fd >= 0 && close(output->fd) && !output->has_failed) {
		warn_errno("cannot write %s", output->path);
		output->has_failed = true;
	}
	output->fd = -1;
	ZSTD_freeCCtx(take(output->zstd));
	free(take(output->packer));
	free(take(output->packed));
	vec_fini(&output->records);
	vec_fini(&output->record);
}
