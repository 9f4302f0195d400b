/*
 * What the programs in this folder share. They are correct, and ../mutants.py breaks them.
 *
 * A line that takes a reference and answers for it is marked "takes: NAME". A line that releases
 * it is marked "gives: NAME...", with the names of all the references that it may release. A
 * comment "extra: STATEMENT" holds a put that would be wrong there.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noipa, unused)) static

/* Defines TYPE_new, TYPE_get and TYPE_put for a struct with a member `refs`, and its TYPE_free. */
#define COUNTED(type)                                                              \
	OPAQUE void type##_free(struct type *self);                                \
	OPAQUE struct type *type##_new(void)                                       \
	{                                                                          \
		struct type *self = calloc(1, sizeof(*self));                      \
		if (!self)                                                         \
			abort();                                                   \
		self->refs = 1;                                                    \
		return self;                                                       \
	}                                                                          \
	OPAQUE struct type *type##_get(struct type *self)                          \
	{                                                                          \
		if (self)                                                          \
			__atomic_add_fetch(&self->refs, 1, __ATOMIC_RELAXED);      \
		return self;                                                       \
	}                                                                          \
	OPAQUE void type##_put(struct type *self)                                  \
	{                                                                          \
		if (self && !__atomic_sub_fetch(&self->refs, 1, __ATOMIC_ACQ_REL)) \
			type##_free(self);                                         \
	}                                                                          \
	struct type
