/* A print spooler with open and close wrappers, a lazily made driver table and consuming calls. */
#include "counted.h"

struct driver {
	int refs, model;
};
struct printer {
	int refs, opens, pages;
	struct driver *driver;
};
struct job {
	int refs, pages;
	struct printer *printer;
	struct job *after;
};

COUNTED(driver);
COUNTED(printer);
COUNTED(job);

static struct driver *drivers[3];
static struct printer *printers[4];
static struct job *spool[8], *failed;
static int spooled;

static void driver_free(struct driver *self)
{
	free(self);
}

static void printer_free(struct printer *self)
{
	driver_put(self->driver); /* gives: installed */
	free(self);
}

static void job_free(struct job *self)
{
	printer_put(self->printer); /* gives: target */
	job_put(self->after);	    /* gives: after */
	free(self);
}

/* The result is borrowed. */
static struct driver *driver_for(int model)
{
	if (!drivers[model])
		drivers[model] = driver_new(); /* takes: loaded */
	return drivers[model];
}

static void install(int port, int model)
{
	struct printer *added = printer_new(); /* takes: port */

	added->driver = driver_get(driver_for(model)); /* takes: installed */
	printer_put(printers[port]);		       /* gives: port */
	printers[port] = added;
}

static void printer_open(struct printer *printer)
{
	printer_get(printer);
	printer->opens++;
}

static void printer_close(struct printer *printer)
{
	printer->opens--;
	printer_put(printer);
}

static int printer_get_model(struct printer *printer)
{
	int model;

	printer_get(printer); /* takes: asked */
	model = printer->driver->model;
	printer_put(printer); /* gives: asked */
	return model;
}

static void test_page(struct printer *device)
{
	printer_open(device); /* takes: testing */
	device->pages += 1 + printer_get_model(device);
	printer_close(device); /* gives: testing */
}

static int render(struct job *job)
{
	printer_open(job->printer); /* takes: rendering */
	if (job->pages % 5 == 0) {
		printer_close(job->printer); /* gives: rendering */
		return -1;
	}
	job->printer->pages += job->pages;
	printer_close(job->printer); /* gives: rendering */
	return 0;
}

/* Takes over the caller's reference, even if it fails. */
static int enqueue(struct job *job)
{
	if (spooled == 8) {
		job_put(job); /* gives: submitted */
		return -1;
	}
	spool[spooled++] = job;
	return 0;
}

static void *last_spooled(void)
{
	return spooled ? job_get(spool[spooled - 1]) : NULL;
}

static int submit(int port, int pages)
{
	struct job *job = job_new(); /* takes: submitted */

	job->pages = pages;
	job->printer = printer_get(printers[port]); /* takes: target */
	if (pages % 4 == 1)
		job->after = last_spooled(); /* takes: after */
	return enqueue(job);
}

static int status(void)
{
	struct job *newest = last_spooled(); /* takes: peeked */
	int pages = newest ? newest->pages : 0;

	job_put(newest); /* gives: peeked */
	return pages;
}

static void flush(void)
{
	for (int i = 0; i < spooled; i++) {
		if (render(spool[i])) {
			job_put(failed);	    /* gives: failed */
			failed = job_get(spool[i]); /* takes: failed */
		}
		job_put(spool[i]); /* gives: submitted */
		spool[i] = NULL;
	}
	spooled = 0;
}

int main(void)
{
	int total = 0;

	for (int n = 0; n < 100; n++) {
		if (n < 4 || n % 9 == 0)
			install(n % 4, n % 3);
		total += submit(n % 4, n) + status();
		if (n % 6 == 5)
			test_page(printers[n % 4]);
		if (n % 10 == 9)
			flush();
	}
	job_put(failed); /* gives: failed */
	for (int i = 0; i < 4; i++)
		printer_put(printers[i]); /* gives: port */
	for (int i = 0; i < 3; i++)
		driver_put(drivers[i]); /* gives: loaded */
	printf("%d\n", total);
	return 0;
}
