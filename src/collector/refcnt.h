/*
 * refcnt.h: tells refcnt-collect about references that it cannot find by itself. See refcnt.h(3).
 *
 * The macros do no counting of their own and need nothing linked. Each compiles to one no-op.
 * With REFCNT_DISABLE defined, or on another platform, they compile to nothing.
 *
 *	REFCNT_NEW(type, object)		OBJECT is born, with one reference
 *	REFCNT_GET(type, object)
 *	REFCNT_PUT(type, object)		before the count is decremented
 *	REFCNT_FREE(type, object)		optional: without it, the last put is the death
 *	REFCNT_GET_FOR(type, object, holder)	a put pairs only with a get for the same HOLDER
 *	REFCNT_PUT_FOR(type, object, holder)
 *	REFCNT_KEEP(object)			OBJECT, of any tracked type, is no leak
 *	REFCNT_CHECKPOINT(name)			names this moment; NAME is a string
 *
 * TYPE is a bare name, such as widget or ns::Widget. OBJECT and HOLDER are pointers.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef REFCNT_H
#define REFCNT_H

#define REFCNT_NOTE_OWNER "refcnt"
#define REFCNT_NOTE_VERSION 1
#define REFCNT_NOTE_NEW 1
#define REFCNT_NOTE_GET 2
#define REFCNT_NOTE_PUT 3
#define REFCNT_NOTE_FREE 4
#define REFCNT_NOTE_GET_FOR 5
#define REFCNT_NOTE_PUT_FOR 6
#define REFCNT_NOTE_KEEP 7
#define REFCNT_NOTE_CHECKPOINT 8

#if !defined(REFCNT_DISABLE) && defined(__GNUC__) && defined(__linux__) && defined(__x86_64__) && \
	defined(__LP64__)

#define REFCNT_TEXT_(number) #number
#define REFCNT_TEXT(number) REFCNT_TEXT_(number)

/*
 * The memory clobber keeps the no-op on its side of the program's own counting. "?" puts the note
 * in the group of an inline function, so that the linker keeps or drops them together.
 */
/* clang-format off */
#define REFCNT_MARK(kind, name, ...) \
	__extension__({ \
		__asm__ __volatile__("990: .byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n" \
				     ".pushsection .note.refcnt, \"?\", @note\n" \
				     ".balign 4\n" \
				     ".long 992f - 991f, 994f - 993f, " REFCNT_TEXT(REFCNT_NOTE_VERSION) "\n" \
				     "991: .asciz \"" REFCNT_NOTE_OWNER "\"\n" \
				     "992: .balign 4\n" \
				     "993: .quad 990b\n" \
				     ".byte " REFCNT_TEXT(kind) "\n" \
				     ".asciz \"" name "\"\n" \
				     "994: .balign 4\n" \
				     ".popsection" \
				     : : __VA_ARGS__ : "memory"); \
	})
/* clang-format on */

#ifdef __cplusplus
#define REFCNT_POINTER(pointer) static_cast<const volatile void *>(pointer)
#else
#define REFCNT_POINTER(pointer) ((const volatile void *)(pointer))
#endif

#define REFCNT_ONE(kind, name, object) REFCNT_MARK(kind, name, "D"(REFCNT_POINTER(object)))
#define REFCNT_TWO(kind, name, object, holder) \
	REFCNT_MARK(kind, name, "D"(REFCNT_POINTER(object)), "S"(REFCNT_POINTER(holder)))

#else

/* The arguments count as used, and are not evaluated. */
#define REFCNT_ONE(kind, name, object) ((void)sizeof(!(object)))
#define REFCNT_TWO(kind, name, object, holder) ((void)sizeof(!(object) + !(holder)))

#endif

#define REFCNT_NEW(type, object) REFCNT_ONE(REFCNT_NOTE_NEW, #type, object)
#define REFCNT_GET(type, object) REFCNT_ONE(REFCNT_NOTE_GET, #type, object)
#define REFCNT_PUT(type, object) REFCNT_ONE(REFCNT_NOTE_PUT, #type, object)
#define REFCNT_FREE(type, object) REFCNT_ONE(REFCNT_NOTE_FREE, #type, object)
#define REFCNT_GET_FOR(type, object, holder) REFCNT_TWO(REFCNT_NOTE_GET_FOR, #type, object, holder)
#define REFCNT_PUT_FOR(type, object, holder) REFCNT_TWO(REFCNT_NOTE_PUT_FOR, #type, object, holder)
#define REFCNT_KEEP(object) REFCNT_ONE(REFCNT_NOTE_KEEP, "", object)
#define REFCNT_CHECKPOINT(name) REFCNT_ONE(REFCNT_NOTE_CHECKPOINT, "", name)

#endif
