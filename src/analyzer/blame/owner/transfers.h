/*
 * What the GLib family of libraries says about ownership in its .gir files. transfers.txt is made
 * from those, and has six kinds of line:
 *
 *	gtk_*					the functions with this prefix are covered
 *	gtk_widget_add_controller takes 2	it takes over the reference in its second argument
 *	g_ptr_array_add may-take 2		that is an untyped pointer, or may be floating
 *	g_idle_add passes 2			it only passes that on to a callback
 *	gst_object_unref releases 1		it makes a put
 *	gtk_widget_get_display lends		its caller does not own its result
 */
#pragma once

#include "analyzer/blame/owner/route.h"

enum hand_over {
	HAND_OVER_NONE,
	HAND_OVER_TO_CALLBACK,
	HAND_OVER_TO_PUT,
	HAND_OVER_POSSIBLE, /* also where the annotations do not cover the function */
	HAND_OVER_CERTAIN,
};

enum hand_over consumer_hand_over(const struct consumer *consumer);
/* The strongest way in which the user's code passes on the reference of a get's ROUTE. */
enum hand_over route_hand_over(const struct route *route);
/* Whether it is given a callback's data, or takes an argument over. */
bool function_keeps_data(const char *function);
bool function_lends_result(const char *function);
