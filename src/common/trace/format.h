/*
 * The trace format, version 1; refcnt-trace(5) describes it. The agent includes this file, so it
 * needs no libc. Stored traces outlive releases: add numbers and trailing fields, never change one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	TRACE_VERSION = 1,
	FRAME_SKIPPABLE = 0x184d2a52, /* makes zstd pass over a frame_header */
	FRAME_MAGIC = 0x544e4352,     /* "RCNT" */
	FRAME_MAX_SIZE = 1 << 20,     /* of a frame's contents, packed or not */
	BLOCK_MAX_ROWS = 8192,
	BLOCK_MAX_DEFINITIONS = 56 << 10, /* bytes */
	TRACE_MAX_NAME = 255,		  /* bytes of a name read from the traced program */
	TRACE_MAX_DEPTH = 1 << 20,	  /* frames in a stack */
};

enum frame_kind {
	FRAME_RECORDS = 1,
	FRAME_EVENTS = 2,
};

/* Precedes each zstd frame, so that a reader can order the frames without unpacking them. */
struct frame_header {
	uint32_t skippable, skip_size;
	uint32_t magic;
	uint16_t version, kind;
	uint32_t process, stream; /* 0 for records */
	uint32_t sequence;	  /* counts from 0 in each stream, and in the records */
	uint32_t packed_size;	  /* of the zstd frame that follows */
	uint64_t first_stamp;
	uint64_t time_ns;  /* when it was written, since the run began */
	uint64_t checksum; /* XXH3 of the fields above */
};

/*
 * One thing that a thread did. Rows of a stream that share a stamp are a run. Stamps number the
 * runs of a process from 1, without gaps, in an order that keeps the events of each object in
 * theirs.
 */
struct row {
	uint64_t stamp;
	uint64_t object;
	int32_t count; /* after the event; for a TYPE_SIZED birth, the size; saturated */
	uint32_t site;
};

/* Rows with these sites are no events. Sites that a stream defines are numbered after them. */
enum {
	SITE_NOTHING, /* a compare-and-swap that failed */
	SITE_THREAD,  /* from here on the stream is thread `object`'s */
	SITE_HOLDER,  /* `object` holds the reference of the next event */
	SITE_FIRST,
};

/* What a stream defines before rows use it. Each is this number followed by its fields. */
enum definition {
	DEFINE_NODE =
		1,   /* parent, module, vaddr; a node is named by how many were defined after it */
	DEFINE_SITE, /* node, action, flags, type, delta, tag module, tag */
	DEFINE_TAG,  /* tag, name */
};

enum action {
	ACTION_CHANGE = 1, /* an instruction added `delta` to the count */
	ACTION_SET,	   /* an instruction stored a value that it did not derive from the count */
	ACTION_NEW,	   /* a constructor returned */
	ACTION_GET,	   /* a get function was called */
	ACTION_PUT,	   /* also a last put that the compiler left without a store */
	ACTION_FREE,
	ACTION_KEEP,	   /* the program keeps the object on purpose */
	ACTION_CHECKPOINT, /* `object` is a tag that has the checkpoint's name */
	ACTION_CRASH,	   /* `object` is the faulting address and `count` the signal */
	ACTION_MOVE, /* the object was copied away and its block freed; its holder row has the new
			address */
};

enum site_flag {
	SITE_WEAK = 1 << 0, /* known to write a count only because one once lay at this address */
	SITE_GUESSED = 1 << 1,	 /* discovery picked the function */
	SITE_NO_COUNT = 1 << 2,	 /* the type has none, or it could not be read */
	SITE_ON_STACK = 1 << 3,	 /* the object lies in the thread's stack */
	SITE_STATIC = 1 << 4,	 /* the object lies in a module's data */
	SITE_ALLOCATOR = 1 << 5, /* the object's memory went back to the allocator */
	SITE_SUSPECT = 1 << 6,	 /* a call recorded only because its object did not look alive */
	SITE_IN_CONSTRUCTOR = 1 << 7, /* a named new or init function is on the stack */
	SITE_IN_HANDLER = 1 << 8, /* of a signal, so it races with the code that it interrupted */
};

/* What refcnt-collect says about the run. Each is this number, a length, and the fields. */
enum record {
	RECORD_RUN = 1,	 /* start time, channel, refcnt version, directory, command */
	RECORD_RUN_END,	 /* wait status of the command, duration */
	RECORD_MODULE,	 /* flags, build-id, path; numbered from 1 */
	RECORD_TYPE,	 /* flags, count offset, count width, size, name, origin; numbered from 1 */
	RECORD_FUNCTION, /* type, role, name */
	RECORD_PROBE,	 /* module, vaddr, type, action, site flags, function */
	RECORD_PROCESS,	 /* pid, parent, is forked, start, command; numbered from 1 */
	RECORD_LOAD,	 /* process, module */
	/* process, ending, status, event frames, lost events, last stamp, exit flags */
	RECORD_PROCESS_END,
	RECORD_NOTE,		/* process, is loss, text, gap, bar, module, subject */
	RECORD_SURVIVOR,	/* process, type, object, flags, count, tag module, tag */
	RECORD_POINTER,		/* process, target, holder module, holder, offset, hops */
	RECORD_SUPPRESSIONS,	/* preset, text */
	RECORD_CHECKPOINT,	/* process, stamp, name */
	RECORD_COMMAND_OPTIONS, /* the options that choose what is tracked, quoted for a shell */
	RECORD_TYPE_GLOB,	/* of --type, for the names that tags turn out to have */
};

/* What kind of thing a note says was not checked. */
enum gap {
	GAP_NONE,
	GAP_DEBUG_INFO, /* a module or unit whose types are unknown */
	GAP_CODE,	/* that could not be decoded or probed */
	GAP_PROCESS,	/* that was not traced, or not to its end */
	GAP_TYPE,	/* that was dropped, or never seen */
	GAP_FUNCTIONS,	/* that count references, and that nothing tracks */
	GAP_COUNT,	/* of a library, which the code changes inline and nothing tracks */
};

/* When a note that is no loss rules out a clean verdict all the same. */
enum bar {
	BAR_NEVER,
	BAR_IF_IDLE, /* if the user's code caused no event itself */
	BAR_ALWAYS,
};

enum module_flag {
	MODULE_OWN = 1 << 0, /* the user's code, not the system's or a tool's */
	MODULE_PROGRAM = 1 << 1,
	MODULE_EXAMINED = 1 << 2, /* whatever could not be checked in it has a note */
};

enum type_flag {
	TYPE_DISCOVERED = 1 << 0,
	TYPE_DOUBTFUL = 1 << 1, /* it gives no finding until its count has behaved like one */
	TYPE_PRESET = 1 << 2,
	TYPE_ANNOTATED = 1 << 3,
	TYPE_PAIR = 1 << 4, /* acquired once and released once, as memory is */
	TYPE_SIZED = 1 << 5,
	TYPE_HANDLE = 1 << 6, /* objects are integers, not addresses */
	TYPE_VTABLE = 1 << 7, /* the tag is a C++ vtable, which changes during construction */
	TYPE_TAGGED = 1 << 8,
	TYPE_DIES_AT_ZERO = 1 << 9,   /* nothing revives it, though no free function says so */
	TYPE_UNSEEN_BIRTHS = 1 << 10, /* some of its constructors cannot be named */
	TYPE_UNPROVEN = 1 << 11, /* doubtful, and no decrement was seen to lead to a destructor */
	TYPE_ENDS_AT_ZERO = 1 << 12, /* the code tests a decrement, and gives the object up at 0 */
};

enum {
	/* In a SITE_HOLDER row: no holder, but the thread has just reported a mistake. */
	HOLDER_COMPLAINT = 1
};

enum role {
	ROLE_NEW,
	ROLE_INIT,
	ROLE_GET,
	ROLE_PUT,
	ROLE_FREE,
	ROLE_COUNT,
};

enum ending {
	ENDING_RUNNING, /* when the trace ended */
	ENDING_EXIT,
	ENDING_EXEC,
	ENDING_CRASH, /* a fatal signal, or a failing _exit */
};

enum exit_flag {
	EXIT_RAN_HANDLERS = 1 << 0, /* it called exit(), and not only _exit() */
	EXIT_LEFT_CHILD = 1 << 1,   /* it had a child that it had not waited for */
};

enum survivor_flag {
	SURVIVOR_KEPT = 1 << 0, /* its library marked it as kept on purpose */
	SURVIVOR_NO_COUNT = 1 << 1,
};

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value >> 1 ^ -(value & 1));
}

enum {
	VARINT_MAX = 10
};

/* Fields are LEB128 numbers, zigzagged if signed. A string is a length and that many bytes. */
static inline uint8_t *varint_write(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)value | 0x80;
	*at++ = (uint8_t)value;
	return at;
}
