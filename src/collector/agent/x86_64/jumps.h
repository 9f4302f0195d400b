/* The jumps between a module and its trampolines on x86-64. Each has a 32-bit displacement. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	JUMP_REACH = 0x7f000000,
	HEAP_ROOM = 1 << 30, /* left free above a module, where the heap or the stack may grow */
};

/* The target of the reference at AT, one of a plan's fixups, has moved by DISTANCE. */
static inline void fixup_retarget(uint8_t *at, int64_t distance)
{
	typedef int32_t __attribute__((aligned(1), may_alias)) displacement;

	*(displacement *)at += (int32_t)distance;
}

/* The same for the jump that ends the patch of SIZE bytes at AT. */
static inline void patch_retarget(uint8_t *at, size_t size, int64_t distance)
{
	fixup_retarget(at + size - sizeof(int32_t), distance);
}

/* The instruction is rdssp, which does nothing where shadow stacks are off or unknown. */
static inline bool has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
	return pointer;
}
