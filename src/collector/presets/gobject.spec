# GObject: instances under their GType names, GParamSpec and GClosure.
# Floating, toggle and weak references all go through g_object_ref and g_object_unref.

# An asynchronous call makes its result on another thread, and its `finish` hands that to the user.
[GObject]
new = g_type_create_instance, g_*_finish
get = g_object_ref
put = g_object_unref
free = g_type_free_instance
count = auto
tag = **object
tag-root = 80	# G_TYPE_OBJECT
tags = g_type_register_static(return, name=arg2, parent=arg1, size=*(arg3+48):2),
	g_type_register_dynamic(return, name=arg2, parent=arg1),
	g_type_register_fundamental(return, name=arg2, size=*(arg3+48):2),
	g_type_add_instance_private(arg1, prefix=arg2)

[GParamSpec]
requires = g_object_ref
new = g_type_create_instance
get = g_param_spec_ref
put = g_param_spec_unref
free = g_type_free_instance
count = auto
tag = **object
tag-root = 76	# G_TYPE_PARAM

[GClosure]
requires = g_object_ref
new = g_closure_new_simple
get = g_closure_ref
put = g_closure_unref
count = auto
holders = g_signal_connect_data, g_signal_connect_closure*
keepers = g_signal_newv(arg4), g_signal_override_class_closure(arg3)
bits = 0..14
size = 40
revives = no

# A dispose function may refuse a last put: it logs a critical, and takes a reference.
[GLib criticals]
complaints = g_log if arg2 == 8, g_log_structured_standard if arg2 == 8	# G_LOG_LEVEL_CRITICAL
