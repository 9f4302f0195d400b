/*
 * The one channel between refcnt-collect and every agent. It is a System V segment, because that
 * needs no descriptor and no path, outlasts closefrom, chroot and setuid, and goes when its last
 * user does.
 *
 *	struct channel | plans and unwind tables | chunk 0 | chunk 1 | ...
 *
 * Every message travels in a chunk of 512 KiB, and two bitmaps say whose each chunk is. An agent
 * that has a question, such as which probes a new library needs, goes through these steps
 * (chunk.h):
 *
 *	claim	it sets a free bit in `claimed`, and takes the next ticket
 *	fill	it writes a struct modules_message into the chunk
 *	post	it sets the bit in `posted`, raises `doorbell` and waits on `is_answered`
 *	answer	refcnt-collect clears the bit in `posted`, edits the message and sets `is_answered`
 *	release	the agent reads the answer, and clears the bit in `claimed`
 *
 * For a message that needs no answer, refcnt-collect releases the chunk. Events are such a message.
 * Their rows lie in the chunk from the moment that they are recorded, so refcnt-collect can finish
 * what a killed process left. No step takes a lock, so a process may die at any of them.
 *
 * A traced program can overwrite any of this, so refcnt-collect checks what it reads.
 */
#pragma once

#include <linux/futex.h>
#include <linux/limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "collector/protocol/plan_image.h"
#include "common/binary/build_id.h"
#include "common/code/probe_type.h"
#include "common/trace/block.h"

#define CHANNEL_VARIABLE "REFCNT_CHANNEL"

enum {
	CHANNEL_MAGIC = 0x72636801,
	MAX_CHUNKS = 4096, /* each thread that is recording holds one */
	MAX_SLOTS = 4096,  /* processes alive at once */
	MAX_TYPES = 1024,
	MAX_MODULES = 2048, /* loaded in one process at once */
	CHUNK_SIZE = 512 << 10,
	PAGE = 4096,
	READ_SIZE = 16 * PAGE,
};

enum message {
	MESSAGE_EVENTS,
	MESSAGE_HELLO,
	MESSAGE_PATCH_FAILED,
	MESSAGE_EXEC_FAILED,
	/* The sender of these waits for the answer, which is in the same chunk. */
	MESSAGE_MODULES,
	MESSAGE_EXEC,
	MESSAGE_THREADS,
	MESSAGE_EXIT,
	MESSAGE_STEP,
	MESSAGE_CHECKPOINT,
};

/* Whether the sender waits for an answer in the same chunk, and then frees the chunk itself. */
static inline bool message_has_answer(enum message message)
{
	return message >= MESSAGE_MODULES;
}

/* Headers lie apart from their chunks, so that looking at all of them touches few pages. */
struct chunk_header {
	_Alignas(64) _Atomic uint32_t
		rows; /* that are complete, as are the definitions that they use */
	_Atomic uint32_t definitions_size;
	_Atomic uint32_t is_answered; /* a futex */
	uint32_t message;	      /* enum message */
	uint32_t process; /* the sender's serial; 0 if the chunk is free or the sender has none */
	uint32_t stream;
	uint32_t packed_size; /* 0 if the agent did not pack it */
	uint64_t ticket;      /* counts the claims, and so orders the chunks of one sender */
};

struct events_chunk {
	struct row rows[BLOCK_MAX_ROWS];
	uint8_t definitions[BLOCK_MAX_DEFINITIONS];
	uint8_t packed[BLOCK_MAX_PACKED];
};

/* A process's pid as it sees it, which may be in another namespace. */
struct identity {
	/* The inode of its pid namespace; 0 if that is refcnt-collect's. */
	uint64_t foreign_namespace;
	uint32_t pid;
};

struct hello_message {
	struct identity sender;
	uint32_t slot, parent_pid;
	uint32_t forked_from; /* a serial, or 0 after exec */
	uint32_t arguments_size;
	char arguments[PAGE - 32];
};

/* Every module now loaded. The paths follow the last one. */
struct modules_message {
	uint32_t count;
	bool is_tracking; /* answer */
	struct module_entry {
		uint64_t bias;
		struct build_id id;   /* as in memory; empty if it has none */
		uint32_t path_offset; /* in the chunk */
		/* The answer. Offsets are in the channel, and 0 for none. */
		uint32_t module;
		struct vaddr_range extent;
		uint64_t unwind_offset, plan_offset;
	} entries[];
};

enum patch_failure {
	PATCH_DONE,
	PATCH_NO_ROOM,
	PATCH_PROTECTED,
	PATCH_DIFFERENT,
	PATCH_SHADOW_STACK,
};

struct patch_failed_message {
	uint32_t module, failure;
};

/* What would keep a new image from loading the agent or reaching the channel. */
enum barrier {
	BARRIER_NONE,
	BARRIER_EFFECTIVE_USER,
	BARRIER_PATH,
	BARRIER_NAMESPACE,
	BARRIER_ADDRESS_SPACE,
};

/* The chunk stays claimed through the exec, for the new environment. */
struct exec_message {
	struct identity sender;
	uint32_t uid;
	uint32_t parent; /* the serial of the process, or of its nearest ancestor that has one */
	int32_t directory_fd;
	int32_t error;	  /* for MESSAGE_EXEC_FAILED */
	uint32_t barrier; /* enum barrier */
	bool is_runnable;
	bool should_preload;		  /* answer */
	char first_library[NAME_MAX + 1]; /* answer: one that insists on being loaded first */
	char variable[80]; /* the channel's entry, if the host's RLIMIT_AS must follow it, or "" */
	char path[PATH_MAX];
	char preload[64 << 10];
	const char *environment[48 << 10];
};

struct threads_message {
	uint32_t sender;       /* its thread id */
	bool is_other_running; /* answer */
};

enum exit_command {
	EXIT_DONE,
	EXIT_LIST,	    /* the next survivors */
	EXIT_READ,	    /* READ_SIZE bytes at `address` */
	EXIT_READ_HEAP_MAP, /* READ_SIZE bytes of the heap map, from that of `address` on */
};

/* An exiting agent serves commands, since only it can read its memory under every policy. */
struct exit_message {
	uint32_t command; /* enum exit_command */
	uint32_t count;	  /* survivors listed; or, for a read, a bit for each readable page */
	uint64_t address;
	uint32_t unsettled_count;
	uint64_t unsettled[MAX_CHUNKS]; /* objects that another thread may be about to change */
	uint32_t thread_count;
	/* Where libc describes each living thread that has recorded, and the exiting one. */
	uint64_t thread_pointers[MAX_CHUNKS];
	union {
		uint8_t memory[READ_SIZE];
		struct exit_survivor {
			uint64_t object, tag;
			int64_t count;
			/* These three are what the type system has registered for the tag, or 0. */
			uint32_t size, prefix; /* bytes from `object` on, and before it */
			uint32_t kept_bit;
			uint16_t type; /* 0 for no object, only a tag that has been registered */
			bool has_count;
		} survivors[1536];
	};
};

/* Under --break, a thread asks after each event whether to stop. */
struct step_message {
	uint32_t chunk;
	uint32_t signal; /* answer: to stop with, or 0 */
};

struct checkpoint_message {
	char name[TRACE_MAX_NAME + 1];
};

/* What must be known of a process even if it dies without a word. */
struct process_slot {
	_Alignas(64) _Atomic uint64_t stamp; /* the last one taken */
	_Alignas(64) _Atomic uint32_t cuts;  /* when it is raised, every thread takes a new stamp */
	_Atomic uint64_t lost_events;
	_Atomic uint32_t ending; /* enum ending */
	int32_t status;
	bool has_called_exit, has_left_child;
	bool has_withdrawn; /* the agent has stopped because of a seccomp filter */
};

typedef _Atomic uint64_t bitmap_word;

struct channel {
	uint32_t magic, chunk_count;
	int32_t id; /* of the segment */
	uint64_t chunks_offset;
	uint64_t pid_namespace, ipc_namespace; /* inode numbers */
	uint32_t cpu_features; /* from cpu_features_read, so that no agent need ask */
	bool is_stepping;      /* --break has yet to find its event */
	pthread_mutex_t
		listener_lock; /* robust, and held by refcnt-collect for as long as it listens */
	_Atomic uint32_t doorbell; /* a futex */
	_Atomic uint32_t last_serial;
	_Atomic uint32_t untraced_processes; /* for want of a slot or a chunk */
	_Atomic uint32_t late_processes;     /* in which constructors ran before the agent */
	_Atomic uint32_t unseen_forks;	     /* after which a process stopped recording */
	_Atomic uint64_t last_ticket;
	bitmap_word claimed[MAX_CHUNKS / 64], posted[MAX_CHUNKS / 64], slots_used[MAX_SLOTS / 64];
	char variable[32]; /* the channel's entry for an environment */
	char agent_path[1024];
	struct probe_type types[MAX_TYPES];
	struct chunk_header headers[MAX_CHUNKS];
	struct process_slot slots[MAX_SLOTS];
	/* Plans and unwind tables follow, and then the chunks. */
};

_Static_assert(sizeof(struct events_chunk) <= CHUNK_SIZE, "events fit in a chunk");
_Static_assert(sizeof(struct exec_message) <= CHUNK_SIZE - (48 << 10),
	       "an environment and a stack fit in a chunk");

static inline size_t channel_size(const struct channel *channel)
{
	return channel->chunks_offset + (size_t)channel->chunk_count * CHUNK_SIZE;
}

/*
 * Whether refcnt-collect is still there. The kernel clears the owner of a robust mutex on any
 * death.
 */
static inline bool channel_has_listener(struct channel *channel)
{
	return __atomic_load_n(&channel->listener_lock.__data.__lock, __ATOMIC_ACQUIRE) &
	       FUTEX_TID_MASK;
}

/* Sets a clear bit of the first COUNT, looking from word FIRST on. Returns its index, or -1. */
static inline int bitmap_claim(bitmap_word *bitmap, uint32_t count, uint32_t first)
{
	for (uint32_t looked = 0; looked < count / 64; looked++) {
		uint32_t word = (first + looked) % (count / 64);
		uint64_t bits = bitmap[word];

		while (~bits)
			if (atomic_compare_exchange_weak(&bitmap[word], &bits, bits | (bits + 1)))
				return (int)word * 64 + __builtin_ctzll(~bits);
	}
	return -1;
}

static inline void bitmap_set(bitmap_word *bitmap, uint32_t index)
{
	bitmap[index / 64] |= 1ULL << index % 64;
}

static inline void bitmap_clear(bitmap_word *bitmap, uint32_t index)
{
	bitmap[index / 64] &= ~(1ULL << index % 64);
}

static inline void channel_release(struct channel *channel, uint32_t chunk)
{
	channel->headers[chunk] = (struct chunk_header){ 0 };
	bitmap_clear(channel->claimed, chunk);
}
