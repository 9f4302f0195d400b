/*
 * A mail client on GIO: list models, asynchronous tasks, idle sources and data attached to objects.
 */
/* packages: gio-2.0 */
#include <gio/gio.h>

struct fetch {
	GFile *folder;
	GCancellable *cancellable;
};

static GListStore *messages;
static GFileInfo *selected;
static int waiting, total;

static void fetch_free(gpointer data)
{
	struct fetch *fetch = data;

	g_object_unref(fetch->folder);	    /* gives: folder */
	g_object_unref(fetch->cancellable); /* gives: cancellable */
	g_free(fetch);
}

static gboolean fetch_finish(gpointer data)
{
	GTask *task = data;
	GFileInfo *header = g_file_info_new();	 /* takes: header */
	GIcon *icon = g_themed_icon_new("mail"); /* takes: icon */

	g_file_info_set_icon(header, icon);
	g_object_unref(icon); /* gives: icon */
	g_list_store_append(messages, header);
	g_object_unref(header); /* gives: header */
	g_task_return_boolean(task, TRUE);
	g_object_unref(task); /* gives: task */
	return G_SOURCE_REMOVE;
}

static void on_fetched(GObject *source G_GNUC_UNUSED, GAsyncResult *result, gpointer data)
{
	GMenu *menu = data;

	total += g_task_propagate_boolean(G_TASK(result), NULL);
	g_menu_append(menu, "Reply", "app.reply");
	g_object_unref(menu); /* gives: menu */
	/* extra: g_object_unref(result); */
	waiting--;
}

static void fetch_start(GFile *folder, GCancellable *cancellable, GMenu *actions)
{
	struct fetch *fetch = g_new(struct fetch, 1);
	gpointer menu = g_object_ref(actions);			       /* takes: menu */
	GTask *task = g_task_new(NULL, cancellable, on_fetched, menu); /* takes: task */

	fetch->folder = g_object_ref(folder);		/* takes: folder */
	fetch->cancellable = g_object_ref(cancellable); /* takes: cancellable */
	g_task_set_task_data(task, fetch, fetch_free);
	g_idle_add(fetch_finish, task);
	waiting++;
}

static void select_row(guint position)
{
	GFileInfo *row = g_list_model_get_item(G_LIST_MODEL(messages), position); /* takes: row */
	GIcon *shown = g_file_info_get_icon(row);

	total += g_icon_hash(shown) % 2;
	/* extra: g_object_unref(shown); */
	if (position % 2) {
		g_clear_object(&selected);    /* gives: selected */
		selected = g_object_ref(row); /* takes: selected */
	}
	g_object_unref(row); /* gives: row */
}

static void synchronize(GFile *account, GMenu *actions)
{
	GCancellable *stop = g_cancellable_new(); /* takes: stop */

	for (int i = 0; i < 3; i++) {
		GFile *child = g_file_get_child(account, i ? "sent" : "inbox"); /* takes: child */

		fetch_start(child, stop, actions);
		g_object_unref(child); /* gives: child */
	}
	while (waiting)
		g_main_context_iteration(NULL, TRUE);
	g_object_unref(stop); /* gives: stop */
}

int main(void)
{
	GFile *account = g_file_new_for_path("mail"); /* takes: account */

	messages = g_list_store_new(G_TYPE_FILE_INFO); /* takes: messages */
	for (guint round = 0; round < 4; round++) {
		GMenu *actions = g_menu_new(); /* takes: actions */

		synchronize(account, actions);
		for (guint position = 0; position <= round; position++)
			select_row(position);
		g_list_store_remove(messages, 0);
		g_object_unref(actions); /* gives: actions */
	}
	g_clear_object(&selected); /* gives: selected */
	g_object_unref(messages);  /* gives: messages */
	g_object_unref(account);   /* gives: account */
	g_print("%d\n", total);
	return 0;
}
