#include "common/binary/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/binary/binary.h"
#include "unit.h"

enum {
	WRITERS = 4,
	ENTRY_SIZE = 400 << 10, /* two fit in the limit of 1 MiB, three do not */
};

static uint8_t contents[ENTRY_SIZE];

static bool is_stored(const char *name)
{
	auto_vec byte_vec bytes = { 0 };

	return store_read(name, &bytes);
}

static void age(const char *name, time_t seconds)
{
	auto_free char *path = store_path(name);
	struct timespec times[] = { { .tv_sec = time(NULL) - seconds }, { .tv_nsec = UTIME_OMIT } };

	assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

static void trim_to_one_mib(void)
{
	setenv("REFCNT_CACHE_MIB", "1", true);
	store_trim();
	unsetenv("REFCNT_CACHE_MIB");
}

static void an_entry_is_appended_as_written(UNUSED_STATE)
{
	auto_vec byte_vec bytes = { 0 };

	store_write("entry", "old", 3);
	store_write("entry", "text", 5);
	vec_push(&bytes, '>');
	assert_false(store_read("absent", &bytes));
	assert_true(store_read("entry", &bytes));
	assert_int_equal(bytes.count, 6);
	assert_string_equal((char *)bytes.items, ">text");
}

static void a_damaged_entry_is_absent(UNUSED_STATE)
{
	auto_free char *path = store_path("damaged");

	store_write("damaged", "contents", 8);

	auto_close int fd = open(path, O_WRONLY);

	assert_int_equal(pwrite(fd, "C", 1, 0), 1);
	assert_false(is_stored("damaged"));
	assert_int_equal(ftruncate(fd, 3), 0);
	assert_false(is_stored("damaged"));
}

static void the_least_recently_used_entry_goes_first(UNUSED_STATE)
{
	store_write("used", contents, sizeof(contents));
	store_write("idle", contents, sizeof(contents));
	age("used", 7200);
	age("idle", 3600);
	assert_true(is_stored("used"));
	store_write("new", contents, sizeof(contents));
	trim_to_one_mib();
	assert_true(is_stored("used"));
	assert_true(is_stored("new"));
	assert_false(is_stored("idle"));
}

static void a_cached_result_never_evicts_a_binary(UNUSED_STATE)
{
	auto_free char *directory = store_binary_directory(&(struct build_id){ 1, { 0xab } });
	auto_free char *binary = concat(directory, "/" STORED_BINARY, NULL);
	auto_free char *binaries = xstrndup(directory, lbasename(directory) - directory);
	auto_free char *made = store_path("older");

	store_write("older", contents, sizeof(contents));
	age("older", 7200);
	assert_int_equal(mkdir(binaries, 0700), 0);
	assert_int_equal(mkdir(directory, 0700), 0);
	assert_int_equal(rename(made, binary), 0);
	store_write("first", contents, sizeof(contents));
	store_write("second", contents, sizeof(contents));
	trim_to_one_mib();
	assert_int_equal(access(binary, F_OK), 0);
	assert_int_equal(is_stored("first") + is_stored("second"), 1);
}

static bool write_and_read_repeatedly(int writer)
{
	memset(contents, writer, sizeof(contents));
	for (int round = 0; round < 50; round++) {
		auto_vec byte_vec bytes = { 0 };

		store_write("shared", contents, sizeof(contents));
		store_trim();
		if (!store_read("shared", &bytes) || bytes.count != sizeof(contents) ||
		    memcmp(bytes.items, bytes.items + 1, bytes.count - 1) != 0)
			return false;
	}
	return true;
}

static void concurrent_writers_never_tear_an_entry(UNUSED_STATE)
{
	int status;

	for (int writer = 0; writer < WRITERS; writer++)
		if (!fork())
			_exit(!write_and_read_repeatedly(writer));
	for (int writer = 0; writer < WRITERS; writer++) {
		assert_true(wait(&status) > 0);
		assert_int_equal(status, 0);
	}
}

static void a_binary_is_kept_only_under_its_own_id(UNUSED_STATE)
{
	struct binary *self = binary_open("/proc/self/exe", NULL);
	struct build_id other = *binary_id(self);

	other.bytes[0] ^= 1;
	store_save_binary(&other, "/proc/self/exe");
	assert_null(binary_find(&other, "/proc/self/exe", NULL));
	assert_null(binary_find(binary_id(self), "/no/such/file", NULL));
	store_save_binary(binary_id(self), "/proc/self/exe");

	struct binary *copy = binary_find(binary_id(self), "/no/such/file", NULL);

	assert_non_null(copy);
	assert_int_equal(binary_mtime_ns(copy), binary_mtime_ns(self));
	binary_close(copy);
	binary_close(self);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_is_appended_as_written),
		cmocka_unit_test(a_damaged_entry_is_absent),
		cmocka_unit_test(the_least_recently_used_entry_goes_first),
		cmocka_unit_test(a_cached_result_never_evicts_a_binary),
		cmocka_unit_test(concurrent_writers_never_tear_an_entry),
		cmocka_unit_test(a_binary_is_kept_only_under_its_own_id),
	};
	/* tests/run removes its temporary directory. */
	auto_free char *home = concat(getenv("TMPDIR") ?: "/tmp", "/store-XXXXXX", NULL);

	if (!mkdtemp(home))
		return 1;
	setenv("XDG_CACHE_HOME", home, true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
