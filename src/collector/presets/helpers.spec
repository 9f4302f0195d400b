# Library functions that change whichever count they are given the address of. Loaded in every run,
# they track nothing by themselves: they let refcnt see a program's own gatomicrefcount or grefcount.

[GLib counters]
helpers = g_atomic_ref_count_init, g_atomic_ref_count_inc, g_atomic_ref_count_dec,
	g_ref_count_init, g_ref_count_inc, g_ref_count_dec
