/* gchurn - churn.c's walk on real GObjects; same arguments, same counts.
 *
 *   gcc -g -O2 -pthread gchurn.c -o gchurn $(pkg-config --cflags --libs gobject-2.0)
 *   gcc -g -O2 -pthread -DGST gchurn.c -o gstchurn $(pkg-config --cflags --libs gstreamer-1.0)
 *
 * -DGST uses GstBuffer (a GstMiniObject).  "delete" is the finalization that
 * the last unref causes.
 */
#define HAVE_ITEM
struct item;

#ifdef GST
#include <gst/gst.h>
#define item_new() ((struct item *)gst_buffer_new())
#define item_get(it) gst_buffer_ref((GstBuffer *)(it))
#define item_put(it) gst_buffer_unref((GstBuffer *)(it))
#else
#include <glib-object.h>
#define item_new() ((struct item *)g_object_new(G_TYPE_OBJECT, NULL))
#define item_get(it) g_object_ref(it)
#define item_put(it) g_object_unref(it)
#endif

#define main churn_main
#include "churn.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

int main(int argc, char **argv)
{
#ifdef GST
	gst_init(NULL, NULL);
#endif
	int status = churn_main(argc, argv);
	fflush(stdout);
#ifdef GST
	if (!getenv("GCHURN_NO_DEINIT"))
		gst_deinit(); /* the leaks tracer reports from here */
#endif
	return status;
}
