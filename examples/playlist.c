/* The program that `make demo` traces. It has one leak, far from where the object is created. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct album {
	int refcount;
	const char *title;
};

struct track {
	int refcount;
	int seconds;
	struct album *album;
};

enum {
	TRACKS = 6
};

static struct track *library[TRACKS];

static struct album *album_new(const char *title)
{
	struct album *album = calloc(1, sizeof(*album));

	album->refcount = 1;
	album->title = title;
	return album;
}

static struct album *album_get(struct album *album)
{
	album->refcount++;
	return album;
}

static void album_put(struct album *album)
{
	if (--album->refcount == 0)
		free(album);
}

static struct track *track_new(struct album *album, int seconds)
{
	struct track *track = calloc(1, sizeof(*track));

	track->refcount = 1;
	track->seconds = seconds;
	track->album = album_get(album);
	return track;
}

static struct track *track_get(struct track *track)
{
	track->refcount++;
	return track;
}

static void track_put(struct track *track)
{
	if (--track->refcount == 0) {
		album_put(track->album);
		free(track);
	}
}

static struct track *library_find(int number)
{
	return track_get(library[number]);
}

static void show(int number)
{
	struct track *track = library_find(number);

	printf("%s, track %d: %d s\n", track->album->title, number + 1, track->seconds);
	track_put(track);
}

static int playing_time(int shortest)
{
	int total = 0;

	for (int number = 0; number < TRACKS; number++) {
		struct track *track = library_find(number);

		if (track->seconds < shortest)
			continue;
		total += track->seconds;
		track_put(track);
	}
	return total;
}

int main(int argc, char **argv)
{
	static const int lengths[TRACKS] = { 12, 214, 187, 25, 243, 301 };
	struct album *album = album_new("Field Recordings");

	for (int number = 0; number < TRACKS; number++)
		library[number] = track_new(album, lengths[number]);
	album_put(album);

	show(1);
	printf("%d s without the interludes\n", playing_time(argc > 1 ? atoi(argv[1]) : 30));

	for (int number = 0; number < TRACKS; number++)
		track_put(library[number]);
	memset(library, 0, sizeof(library));
	return 0;
}
