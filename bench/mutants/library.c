/* A music library of GObjects in GLib's containers, with properties, signals and idle callbacks. */
/* packages: gio-2.0 */
#include <gio/gio.h>

G_DECLARE_FINAL_TYPE(DemoAlbum, demo_album, DEMO, ALBUM, GObject)
struct _DemoAlbum {
	GObject parent;
	int year;
};
G_DEFINE_TYPE(DemoAlbum, demo_album, G_TYPE_OBJECT)

G_DECLARE_FINAL_TYPE(DemoTrack, demo_track, DEMO, TRACK, GObject)
struct _DemoTrack {
	GObject parent;
	DemoAlbum *album;
	GBytes *cover;
	int plays;
};
G_DEFINE_TYPE(DemoTrack, demo_track, G_TYPE_OBJECT)

static GHashTable *by_year;
static GQueue upcoming = G_QUEUE_INIT;
static DemoTrack *playing;
static int total;

static void demo_album_class_init(DemoAlbumClass *class G_GNUC_UNUSED)
{
}
static void demo_album_init(DemoAlbum *self G_GNUC_UNUSED)
{
}
static void demo_track_init(DemoTrack *self G_GNUC_UNUSED)
{
}

static void track_set_property(GObject *object, guint id G_GNUC_UNUSED, const GValue *value,
			       GParamSpec *spec G_GNUC_UNUSED)
{
	DEMO_TRACK(object)->album = g_value_dup_object(value); /* takes: album */
}

static void track_get_property(GObject *object, guint id G_GNUC_UNUSED, GValue *value,
			       GParamSpec *spec G_GNUC_UNUSED)
{
	g_value_set_object(value, DEMO_TRACK(object)->album);
}

static void track_finalize(GObject *object)
{
	DemoTrack *self = DEMO_TRACK(object);

	g_object_unref(self->album); /* gives: album */
	g_bytes_unref(self->cover);  /* gives: cover */
	G_OBJECT_CLASS(demo_track_parent_class)->finalize(object);
}

static void demo_track_class_init(DemoTrackClass *class)
{
	GObjectClass *base = G_OBJECT_CLASS(class);

	base->set_property = track_set_property;
	base->get_property = track_get_property;
	base->finalize = track_finalize;
	g_object_class_install_property(
		base, 1,
		g_param_spec_object("album", NULL, NULL, demo_album_get_type(), G_PARAM_READWRITE));
}

static DemoAlbum *album_for(int year)
{
	DemoAlbum *album = g_hash_table_lookup(by_year, GINT_TO_POINTER(year));

	if (!album) {
		album = g_object_new(demo_album_get_type(), NULL);
		album->year = year;
		g_hash_table_insert(by_year, GINT_TO_POINTER(year), album);
	}
	return g_object_ref(album);
}

static void import(GListStore *store, int number)
{
	DemoAlbum *release = album_for(1990 + number / 4);    /* takes: release */
	GBytes *image = g_bytes_new(&number, sizeof(number)); /* takes: image */
	DemoTrack *track;

	track = g_object_new(demo_track_get_type(), "album", release, NULL); /* takes: imported */
	track->cover = g_bytes_ref(image);				     /* takes: cover */
	g_list_store_append(store, track);
	g_object_unref(track);	 /* gives: imported */
	g_bytes_unref(image);	 /* gives: image */
	g_object_unref(release); /* gives: release */
}

static int year_of(DemoTrack *track)
{
	DemoAlbum *owner;
	int year;

	g_object_get(track, "album", &owner, NULL); /* takes: owner */
	year = owner->year;
	g_object_unref(owner); /* gives: owner */
	return year;
}

static void enqueue_odd_years(GListModel *model)
{
	for (guint i = 0; i < g_list_model_get_n_items(model); i++) {
		DemoTrack *item = g_list_model_get_item(model, i); /* takes: item */

		if (year_of(item) % 2)
			g_queue_push_tail(&upcoming, g_object_ref(item)); /* takes: queued */
		g_object_unref(item);					  /* gives: item */
	}
}

static gboolean scrobble(gpointer data)
{
	total += ++DEMO_TRACK(data)->plays;
	g_object_unref(data); /* gives: scrobbled */
	return G_SOURCE_REMOVE;
}

static void play_next(void)
{
	DemoTrack *next = g_queue_pop_head(&upcoming);

	if (playing)
		g_object_unref(playing); /* gives: playing */
	playing = g_object_ref(next);	 /* takes: playing */
	if (next->plays < 2)
		g_idle_add(scrobble, g_object_ref(next)); /* takes: scrobbled */
	g_object_unref(next);				  /* gives: queued */
}

static void on_changed(GListModel *model, guint at, guint removed G_GNUC_UNUSED, guint added,
		       gpointer data G_GNUC_UNUSED)
{
	GObject *newest;

	if (!added)
		return;
	newest = g_list_model_get_object(model, at); /* takes: newest */
	total += year_of(DEMO_TRACK(newest));
	g_object_unref(newest); /* gives: newest */
}

static void session(int first)
{
	GListStore *store = g_list_store_new(demo_track_get_type()); /* takes: store */

	g_signal_connect(store, "items-changed", G_CALLBACK(on_changed), NULL);
	for (int number = first; number < first + 9; number++)
		import(store, number);
	enqueue_odd_years(G_LIST_MODEL(store));
	g_list_store_remove(store, 2);
	while (upcoming.length)
		play_next();
	while (g_main_context_iteration(NULL, FALSE))
		;
	g_object_unref(store); /* gives: store */
}

int main(void)
{
	by_year = g_hash_table_new_full(NULL, NULL, NULL, g_object_unref); /* takes: index */
	for (int first = 0; first < 40; first += 8)
		session(first);
	g_object_unref(playing);     /* gives: playing */
	g_hash_table_unref(by_year); /* gives: index */
	g_print("%d\n", total);
	return 0;
}
