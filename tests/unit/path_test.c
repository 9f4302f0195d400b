#include <stdlib.h>

#include "common/base/path.h"
#include "unit.h"

static void system_directories_are_whole_names(UNUSED_STATE)
{
	assert_true(path_is_of_system("/lib/x86_64-linux-gnu/libc.so.6"));
	assert_true(path_is_of_system("/usr/lib64/libz.so.1"));
	assert_true(path_is_of_system("/usr/libexec/gcc/cc1"));
	assert_false(path_is_of_system("/libfoo/build/libfoo.so"));
	assert_false(path_is_of_system("/usr/library/prog"));
	assert_false(path_is_of_system("/usr/src/app/prog"));
	assert_false(path_is_of_system("/usr/local/lib/libfoo.so"));
}

static void the_place_of_work_is_not_installed(UNUSED_STATE)
{
	setenv("PATH", "", 1);
	assert_true(path_is_installed("/opt/tool/bin/tool", "/srv/app"));
	assert_true(path_is_installed("/usr/local/bin/cmake", "/usr/local/src/app"));
	assert_true(path_is_installed("/srv/app/env/lib/site-packages/fast.so", "/srv/app"));
	assert_false(path_is_installed("/opt/app/lib/libapp.so", "/opt/app/tests"));
	assert_false(path_is_installed("/srv/app/.libs/libapp.so", "/srv/app/tests"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(system_directories_are_whole_names),
		cmocka_unit_test(the_place_of_work_is_not_installed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
