/*
 * A cached load is two files in the store:
 *
 *   load-KEY-CONTENTS.db      the database
 *   load-KEY-CONTENTS.stamp   what must still be true for it to be used
 *
 * KEY is a hash of the traces and of this program, so a change to either leads to another name.
 * CONTENTS says how much was loaded. The stamp covers what is known only after loading: that the
 * database is as it was written, and that no module's symbols have appeared or changed since.
 */
#include "analyzer/input/cache.h"

#include <sys/stat.h>

#include "analyzer/cli/draft.h"
#include "common/base/map.h"
#include "common/binary/store.h"

/* If one of these files appears later, a load that lacked a module's symbols is out of date. */
static const char symbol_files_sql[] =
	"SELECT path FROM modules UNION SELECT path || '.debug' FROM modules UNION "
	"SELECT printf('/usr/lib/debug/.build-id/%.2s/%s.debug', build_id, substr(build_id, 3)) "
	"FROM modules";

static uint64_t file_identity(const char *path, uint64_t seed)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;

	uint64_t fields[] = { status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
			      status.st_ctim.tv_nsec };

	return hash_bytes(fields, sizeof(fields), hash_string(path, seed));
}

uint64_t cache_key(const string_vec *paths)
{
	uint64_t key = file_identity("/proc/self/exe", 0);

	vec_for_each(path, paths)
		key = key ? file_identity(*path, key) : 0;
	return key;
}

static char *entry_name(uint64_t key, uint64_t contents, const char *suffix)
{
	return xasprintf("load-%016lx-%lx.%s", key, contents, suffix);
}

static uint64_t symbols_stamp(struct database *database)
{
	string_vec files = { 0 };
	uint64_t stamp = 0;

	query_strings(database, symbol_files_sql, &files);
	vec_for_each(file, &files)
		stamp ^= file_identity(*file, 0);
	string_vec_fini(&files);
	return stamp;
}

static uint64_t file_stamp(const struct stat *status)
{
	uint64_t fields[] = { status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec };

	return hash_bytes(fields, sizeof(fields), 0);
}

struct cache_stamp {
	uint64_t file;	  /* file_stamp of the database */
	uint64_t symbols; /* symbols_stamp */
};

bool cache_open(struct database *database, const char *name, uint64_t key, uint64_t contents)
{
	auto_free char *stamp_name = entry_name(key, contents, "stamp");
	auto_vec byte_vec bytes = { 0 };
	struct stat status;
	struct cache_stamp stamp;

	if (!store_read(stamp_name, &bytes) || bytes.count != sizeof(stamp))
		return false;
	memcpy(&stamp, bytes.items, sizeof(stamp));

	auto_free char *entry = entry_name(key, contents, "db");
	auto_free char *path = store_path(entry);

	if (!path || stat(path, &status) || stamp.file != file_stamp(&status))
		return false;
	if (!database_open(database, path, name, false) && stamp.symbols == symbols_stamp(database))
		return true;
	database_close(database);
	return false;
}

void cache_save(struct database *database, uint64_t key, uint64_t contents)
{
	auto_free char *stamp_name = entry_name(key, contents, "stamp");
	auto_free char *entry = entry_name(key, contents, "db");
	auto_free char *path = store_path(entry);
	auto_draft struct draft draft = { 0 };
	struct stat status;

	if (!path || query_scalar(database, "SELECT max(is_live) FROM traces") ||
	    draft_create(&draft, path) || database_copy(database, draft.path) ||
	    stat(draft.path, &status) || draft_commit(&draft, MODE_FOR_DATABASE))
		return;

	struct cache_stamp stamp = { file_stamp(&status), symbols_stamp(database) };

	store_write(stamp_name, &stamp, sizeof(stamp));
	store_trim();
}
