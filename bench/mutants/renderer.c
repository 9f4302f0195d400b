/* A graphics driver in which one function both takes the new reference and drops the old. */
#include "counted.h"

struct resource {
	int refs, width;
};
struct view {
	int refs;
	struct resource *texture;
};
struct context {
	struct resource *vertices, *constants[2], *in_flight[12];
	struct view *samplers[2], *target;
	int used;
};
struct blitter {
	struct view *saved_target;
	struct resource *saved_vertices, *quad;
};

COUNTED(resource);
COUNTED(view);

static void resource_reference(struct resource **slot, struct resource *value)
{
	resource_get(value);
	resource_put(*slot);
	*slot = value;
}

static void view_reference(struct view **slot, struct view *value)
{
	struct view *old = *slot;

	*slot = view_get(value);
	view_put(old);
}

static void resource_free(struct resource *self)
{
	free(self);
}

static void view_free(struct view *self)
{
	resource_reference(&self->texture, NULL); /* gives: texture */
	free(self);
}

static struct view *create_view(struct resource *texture)
{
	struct view *view = view_new();

	resource_reference(&view->texture, texture); /* takes: texture */
	return view;
}

static void batch_use(struct context *context, struct resource *resource)
{
	resource_reference(&context->in_flight[context->used++], resource); /* takes: batched */
}

static void batch_retire(struct context *context)
{
	for (int i = 0; i < context->used; i++)
		resource_reference(&context->in_flight[i], NULL); /* gives: batched */
	context->used = 0;
}

static void set_vertices(struct context *context, struct resource *buffer)
{
	resource_reference(&context->vertices, buffer); /* takes: vertices */
}

static void set_target(struct context *context, struct view *surface)
{
	view_reference(&context->target, surface); /* takes: target */
}

static void draw(struct context *context)
{
	batch_use(context, context->vertices);
	batch_use(context, context->target->texture);
	if (context->used > 8)
		batch_retire(context);
}

static void blit(struct context *context, struct blitter *blitter, struct resource *destination)
{
	struct view *surface = create_view(destination); /* takes: surface */

	view_reference(&blitter->saved_target, context->target);	 /* takes: saved */
	resource_reference(&blitter->saved_vertices, context->vertices); /* takes: mesh */
	set_target(context, surface);
	set_vertices(context, blitter->quad);
	draw(context);
	set_vertices(context, blitter->saved_vertices);
	set_target(context, blitter->saved_target);
	resource_reference(&blitter->saved_vertices, NULL); /* gives: mesh */
	view_reference(&blitter->saved_target, NULL);	    /* gives: saved */
	view_reference(&surface, NULL);			    /* gives: surface */
							    /* extra: resource_put(destination); */
}

static void upload_constants(struct context *context, int stage)
{
	struct resource *staging = resource_new(); /* takes: staging */

	resource_reference(&context->constants[stage], staging); /* takes: constants */
	resource_reference(&staging, NULL);			 /* gives: staging */
}

static void frame(struct context *context, struct blitter *blitter, int number)
{
	struct resource *image = resource_new();   /* takes: image */
	struct resource *model = resource_new();   /* takes: model */
	struct view *sampled = create_view(image); /* takes: sampled */

	view_reference(&context->samplers[number % 2], sampled); /* takes: sampler */
	view_reference(&sampled, NULL);				 /* gives: sampled */
	set_vertices(context, model);
	upload_constants(context, number % 2);
	draw(context);
	/* extra: if (number == 3) view_put(context->target); */
	if (number % 3 == 1)
		blit(context, blitter, image);
	resource_reference(&model, NULL); /* gives: model */
	resource_reference(&image, NULL); /* gives: image */
}

int main(void)
{
	for (int window = 0; window < 3; window++) {
		struct context context = { 0 };
		struct blitter blitter = { 0 };
		struct resource *back = resource_new();	 /* takes: back */
		struct view *screen = create_view(back); /* takes: screen */

		blitter.quad = resource_new(); /* takes: quad */
		set_target(&context, screen);
		for (int number = 0; number < 7 + window; number++)
			frame(&context, &blitter, number);
		batch_retire(&context);
		for (int i = 0; i < 2; i++) {
			view_reference(&context.samplers[i], NULL);	 /* gives: sampler */
			resource_reference(&context.constants[i], NULL); /* gives: constants */
		}
		resource_reference(&context.vertices, NULL); /* gives: vertices */
		view_reference(&context.target, NULL);	     /* gives: target */
		resource_reference(&blitter.quad, NULL);     /* gives: quad */
		view_reference(&screen, NULL);		     /* gives: screen */
		resource_reference(&back, NULL);	     /* gives: back */
	}
	return puts("done") < 0;
}
