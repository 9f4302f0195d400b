# Mappings, by their first address. Those that libc and the loader make for themselves are left out.
automatic = no

[mmap]
new = mmap(return, size=arg2), mremap(return, size=arg3), mremap(arg1, size=arg2) if return == -1
verify = mapping
put = munmap, mremap
