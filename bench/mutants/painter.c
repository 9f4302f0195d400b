/* Layers drawn with cairo, whose contexts and patterns take references of their own. */
/* packages: cairo */
#include <cairo.h>
#include <stdio.h>

struct layer {
	cairo_surface_t *pixels;
	cairo_pattern_t *mask;
};

static cairo_pattern_t *background;

static cairo_pattern_t *gradient(double end)
{
	cairo_pattern_t *ramp = cairo_pattern_create_linear(0, 0, end, 0);

	cairo_pattern_add_color_stop_rgba(ramp, 0, 0, 0, 0, 1);
	cairo_pattern_add_color_stop_rgba(ramp, 1, 1, 1, 1, 0.5);
	return ramp;
}

static void layer_open(struct layer *layer, int size)
{
	cairo_t *pen;

	layer->pixels =
		cairo_image_surface_create(CAIRO_FORMAT_ARGB32, size, size); /* takes: pixels */
	layer->mask = gradient(size);					     /* takes: mask */
	pen = cairo_create(layer->pixels);				     /* takes: pen */
	cairo_set_source(pen, background);
	cairo_paint(pen);
	cairo_destroy(pen); /* gives: pen */
}

static void layer_close(struct layer *layer)
{
	cairo_pattern_destroy(layer->mask);   /* gives: mask */
	cairo_surface_destroy(layer->pixels); /* gives: pixels */
}

static void composite(cairo_t *canvas, struct layer *layer)
{
	cairo_pattern_t *saved =
		cairo_pattern_reference(cairo_get_source(canvas)); /* takes: saved */
	cairo_pattern_t *group;

	cairo_push_group(canvas);
	cairo_set_source_surface(canvas, layer->pixels, 0, 0);
	cairo_mask(canvas, layer->mask);
	group = cairo_pop_group(canvas); /* takes: group */
	cairo_set_source(canvas, group);
	cairo_paint(canvas);
	cairo_pattern_destroy(group); /* gives: group */
	cairo_set_source(canvas, saved);
	cairo_pattern_destroy(saved); /* gives: saved */
}

static void tile_background(cairo_surface_t *page)
{
	cairo_surface_t *tile =
		cairo_surface_create_similar(page, CAIRO_CONTENT_COLOR, 4, 4); /* takes: tile */

	cairo_pattern_destroy(background);		     /* gives: background */
	background = cairo_pattern_create_for_surface(tile); /* takes: background */
	cairo_surface_destroy(tile);			     /* gives: tile */
}

static int render(int number)
{
	cairo_surface_t *page =
		cairo_image_surface_create(CAIRO_FORMAT_RGB24, 16, 16); /* takes: page */
	cairo_t *canvas = cairo_create(page);				/* takes: canvas */
	struct layer layer;
	int status;

	if (number % 2 == 0)
		tile_background(page);
	cairo_surface_destroy(page); /* gives: page */
	cairo_set_source(canvas, background);
	for (int size = 4; size < 10; size += 2) {
		layer_open(&layer, size);
		composite(canvas, &layer);
		layer_close(&layer);
	}
	status = cairo_status(canvas);
	cairo_destroy(canvas); /* gives: canvas */
	return status;
}

int main(void)
{
	int total = 0;

	for (int number = 0; number < 8; number++)
		total += render(number);
	cairo_pattern_destroy(background); /* gives: background */
	printf("%d\n", total);
	return 0;
}
