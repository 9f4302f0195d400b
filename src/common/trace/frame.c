#include "common/trace/frame.h"

ssize_t frame_read(struct frame_reader *reader, int fd, uint64_t file_offset, uint32_t packed_size)
{
	if (!reader->zstd) {
		reader->zstd = ZSTD_createDCtx();
		reader->packed = xmalloc(FRAME_MAX_SIZE);
		reader->plain = xmalloc(FRAME_MAX_SIZE);
	}
	if (packed_size > FRAME_MAX_SIZE ||
	    pread(fd, reader->packed, packed_size, (off_t)file_offset) != (ssize_t)packed_size)
		return -1;

	size_t size = ZSTD_decompressDCtx(reader->zstd, reader->plain, FRAME_MAX_SIZE,
					  reader->packed, packed_size);

	return ZSTD_isError(size) ? -1 : (ssize_t)size;
}

void frame_reader_fini(struct frame_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	free(reader->packed);
	free(reader->plain);
}
