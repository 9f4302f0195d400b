[GObject]
requires = g_object_ref
new = g_type_create_instance
get = g_object_ref
put = g_object_unref
free = g_type_free_instance
count = auto
tag = **object
tag-root = 80
tags = g_type_register_static(return, name=arg2, parent=arg1, size=*(arg3+48):2),
	g_type_register_dynamic(return, name=arg2, parent=arg1),
	g_type_register_fundamental(return, name=arg2, size=*(arg3+48):2),
	g_type_add_instance_private(arg1, prefix=arg2)
