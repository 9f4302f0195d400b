# Heap blocks, with their sizes, from whichever library provides malloc.
automatic = no

[malloc]
new = malloc(return, size=arg1), calloc(return, size=arg1*arg2), realloc(return, size=arg2),
	realloc(arg1) if return == NULL and arg2 != NULL,	# it failed, and the block stays
	aligned_alloc(return, size=arg2), memalign(return, size=arg2),
	posix_memalign(*arg1, size=arg3) if return == 0,
	valloc(return, size=arg1), pvalloc(return, size=arg1)
put = free, realloc
