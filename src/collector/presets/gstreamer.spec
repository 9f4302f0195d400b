# GStreamer: mini objects under their GType names. A GstObject is a GObject.
include = gobject

# A pool takes a buffer back when its count reaches 0, and gets it again from there.
[GstMiniObject]
init = gst_mini_object_init
new = gst_bus_*pop*, gst_bus_poll
get = gst_mini_object_ref
put = gst_mini_object_unref
count = auto
tag = *object
size = 80
kept = *(object+16) & 4	# GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED
tags = gst_object_get_type(return, kept=*(object+48) & 1),	# GST_OBJECT_FLAG_MAY_BE_LEAKED
	gst_buffer_get_type(return, size=264),
	gst_buffer_list_get_type(return, size=96),
	gst_caps_get_type(return, size=72),
	gst_context_get_type(return, size=88),
	gst_event_get_type(return, size=96),
	gst_memory_get_type(return, size=112),
	gst_message_get_type(return, size=128),
	gst_sample_get_type(return, size=216)
