/* GStreamer pipelines that are built, probed, run on their own threads and torn down. */
/* packages: gstreamer-1.0 */
#include <gst/gst.h>

static GstBuffer *latest;
static int total;

static GstPadProbeReturn on_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer data G_GNUC_UNUSED)
{
	GstElement *owner = gst_pad_get_parent_element(pad); /* takes: owner */
	GstEvent *start =
		gst_pad_get_sticky_event(pad, GST_EVENT_STREAM_START, 0); /* takes: start */

	if (latest)
		gst_buffer_unref(latest);			  /* gives: latest */
	latest = gst_buffer_ref(GST_PAD_PROBE_INFO_BUFFER(info)); /* takes: latest */
	total += owner->numsinkpads;
	gst_event_unref(start);	 /* gives: start */
	gst_object_unref(owner); /* gives: owner */
	return GST_PAD_PROBE_OK;
}

static void watch(GstElement *pipeline)
{
	GstElement *sink = gst_bin_get_by_name(GST_BIN(pipeline), "end"); /* takes: sink */
	GstPad *input = gst_element_get_static_pad(sink, "sink");	  /* takes: input */
	GstCaps *accepted = gst_pad_query_caps(input, NULL);		  /* takes: accepted */

	total += gst_caps_is_any(accepted);
	gst_pad_add_probe(input, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, NULL, NULL);
	gst_caps_unref(accepted); /* gives: accepted */
	gst_object_unref(input);  /* gives: input */
	gst_object_unref(sink);	  /* gives: sink */
}

static GstElement *assemble(int buffers)
{
	GstElement *pipeline = gst_pipeline_new(NULL);
	GstElement *source = gst_element_factory_make("fakesrc", NULL);
	GstElement *filter = gst_element_factory_make("capsfilter", NULL);
	GstElement *sink = gst_element_factory_make("fakesink", "end");
	GstCaps *format = gst_caps_from_string("application/x-demo"); /* takes: format */

	g_object_set(source, "num-buffers", buffers, NULL);
	g_object_set(filter, "caps", format, NULL);
	gst_caps_unref(format); /* gives: format */
	gst_bin_add_many(GST_BIN(pipeline), source, filter, sink, NULL);
	gst_element_link_many(source, filter, sink, NULL);
	return pipeline;
}

static void await_end(GstElement *pipeline)
{
	GstBus *bus = gst_element_get_bus(pipeline);				/* takes: bus */
	GstMessage *end = gst_bus_timed_pop_filtered(bus, -1, GST_MESSAGE_EOS); /* takes: end */

	total += GST_MESSAGE_TYPE(end);
	gst_message_unref(end); /* gives: end */
	gst_object_unref(bus);	/* gives: bus */
	total++;
}

int main(int argc, char **argv)
{
	gst_init(&argc, &argv);
	for (int run = 0; run < 4; run++) {
		GstElement *playback = assemble(3 + run); /* takes: playback */

		watch(playback);
		gst_element_set_state(playback, GST_STATE_PLAYING);
		await_end(playback);
		gst_element_set_state(playback, GST_STATE_NULL);
		gst_object_unref(playback); /* gives: playback */
	}
	gst_buffer_unref(latest); /* gives: latest */
	g_print("%d\n", total);
	gst_deinit();
	return 0;
}
