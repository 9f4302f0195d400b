# File descriptors that come through the C library's functions.
automatic = no

[fd]
handle = int
verify = descriptor
new = open, openat, creat, open_by_handle_at, __open64_nocancel, dup,
	dup2 if arg2 > 2, dup3 if arg2 > 2,	# the standard streams need no close
	fcntl if arg2 == 0, fcntl if arg2 == 1030,	# F_DUPFD, F_DUPFD_CLOEXEC
	socket, accept, accept4, epoll_create, epoll_create1, eventfd, timerfd_create,
	signalfd if arg1 == -1, inotify_init, inotify_init1, fanotify_init, memfd_create,
	pidfd_open, pidfd_getfd,
	pipe(*arg1) if return == 0, pipe(*(arg1+4)) if return == 0,
	pipe2(*arg1) if return == 0, pipe2(*(arg1+4)) if return == 0,
	socketpair(*arg4) if return == 0, socketpair(*(arg4+4)) if return == 0
put = close, __close_nocancel
