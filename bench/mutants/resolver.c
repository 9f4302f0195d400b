/* A name server in the style of attach and detach, which take the address of the pointer. */
#include <pthread.h>

#include "counted.h"

struct zone {
	int refs, serial;
	struct database *current;
};
struct database {
	int refs, records;
};
struct client {
	struct zone *authority;
	struct database *answers;
	int question;
};
struct transfer {
	struct zone *zone;
	struct database *snapshot;
	pthread_t thread;
};

COUNTED(zone);
COUNTED(database);

static struct zone *table[3];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int sent;

static void db_attach(struct database *source, struct database **target)
{
	*target = database_get(source);
}

static void db_detach(struct database **pointer)
{
	struct database *database = *pointer;

	*pointer = NULL;
	database_put(database);
}

static void zone_attach(struct zone *source, struct zone **target)
{
	zone_get(source);
	*target = source;
}

static void zone_detach(struct zone **pointer)
{
	zone_put(*pointer);
	*pointer = NULL;
}

static void database_free(struct database *self)
{
	free(self);
}

static void zone_free(struct zone *self)
{
	db_detach(&self->current); /* gives: current */
	free(self);
}

static int db_create(int records, struct database **result)
{
	*result = database_new();
	(*result)->records = records;
	return 0;
}

static int zone_getdb(struct zone *zone, struct database **result)
{
	pthread_mutex_lock(&lock);
	db_attach(zone->current, result);
	pthread_mutex_unlock(&lock);
	return 0;
}

static int table_find(int name, struct zone **result)
{
	if (name % 5 > 2)
		return -1;
	zone_attach(table[name % 5], result);
	return 0;
}

static int zone_load(struct zone *zone, int records)
{
	struct database *loaded = NULL;
	int result = 0;

	db_create(records, &loaded); /* takes: loaded */
	if (records % 4 == 3) {
		result = -1;
		goto cleanup;
	}
	pthread_mutex_lock(&lock);
	if (zone->current)
		db_detach(&zone->current); /* gives: current */
	db_attach(loaded, &zone->current); /* takes: current */
	pthread_mutex_unlock(&lock);
cleanup:
	db_detach(&loaded); /* gives: loaded */
	return result;
}

static int query_start(struct client *client)
{
	if (table_find(client->question, &client->authority)) /* takes: authority */
		return -1;
	return zone_getdb(client->authority, &client->answers); /* takes: answers */
}

static void query_additional(struct client *client)
{
	struct zone *other = NULL;
	struct database *glue = NULL;

	if (table_find(client->question + 1, &other)) /* takes: other */
		return;
	zone_getdb(other, &glue); /* takes: glue */
	sent += glue->records;
	db_detach(&glue);    /* gives: glue */
	zone_detach(&other); /* gives: other */

	/* extra: if (client->question == 15) database_put(client->answers); */
}

static void query_reset(struct client *client)
{
	db_detach(&client->answers);	 /* gives: answers */
	zone_detach(&client->authority); /* gives: authority */
}

static void *transfer_run(void *argument)
{
	struct transfer *transfer = argument;

	sent += transfer->snapshot->records;
	db_detach(&transfer->snapshot); /* gives: snapshot */
	zone_detach(&transfer->zone);	/* gives: transferred */
	return NULL;
}

static void transfer_start(struct transfer *transfer, struct zone *zone)
{
	zone_attach(zone, &transfer->zone);    /* takes: transferred */
	zone_getdb(zone, &transfer->snapshot); /* takes: snapshot */
	pthread_create(&transfer->thread, NULL, transfer_run, transfer);
}

static void serve(int question)
{
	struct client client = { .question = question };

	if (query_start(&client))
		return;
	sent += client.answers->records;
	query_additional(&client);
	query_reset(&client);
}

int main(void)
{
	for (int i = 0; i < 3; i++) {
		table[i] = zone_new(); /* takes: table */
		zone_load(table[i], i);
	}
	for (int round = 0; round < 8; round++) {
		struct transfer transfer;

		transfer_start(&transfer, table[round % 3]);
		for (int i = 0; i < 5; i++)
			serve(round * 5 + i);
		zone_load(table[round % 3], round + 4);
		/* extra: if (round == 6) zone_put(table[1]); */
		pthread_join(transfer.thread, NULL);
	}
	for (int i = 0; i < 3; i++)
		zone_detach(&table[i]); /* gives: table */
	printf("%d\n", sent);
	return 0;
}
