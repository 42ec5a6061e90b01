/* Finding cgroups from the kernel's text. No real cgroup is touched. */
#include "cgroup/cgroup.h"
#include "image.h"

#define V2_MOUNT(root, point) "30 22 0:26 " root " " point " rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNT(name, options) "31 22 0:27 / /cg/" name " rw - cgroup cgroup rw," options "\n"

static const char *dirs(const char *membership, const char *mountinfo)
{
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	CLEANUP(strings_free) struct strings found = {0};

	assert_ok(cgroups_parse(keep(membership), &cgroups));
	CLEANUP(close_file) FILE *file = fmemopen(keep(mountinfo), strlen(mountinfo), "r");
	assert_ok(cgroups_resolve(&cgroups, file));
	FOR_EACH(cgroup, &cgroups)
		assert_ok(strings_add(&found, cgroup->dir));
	return joined(&found);
}

TEST(test_v2_path_may_hold_colons_and_the_mount_blanks)
{
	assert_string_equal(dirs("0::/a:b\n", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" V2_MOUNT("/", "/my\\040cg")),
			    "/my cg/a:b");
	assert_string_equal(dirs("0::/\n", V2_MOUNT("/", "/cg")), "/cg");
}

TEST(test_hybrid_hierarchies_are_told_apart_and_unmounted_ones_dropped)
{
	const char *mounts = V1_MOUNT("cpuset", "cpuset") V1_MOUNT("cpu", "cpu,cpuacct")
		V1_MOUNT("systemd", "xattr,name=systemd") V2_MOUNT("/", "/cg/unified");

	assert_string_equal(dirs("4:cpu,cpuacct:/a\n3:rdma:/b\n2:cpuset:/c\n1:name=systemd:/d\n0::/e\n", mounts),
			    "/cg/cpu/a /cg/cpuset/c /cg/systemd/d /cg/unified/e");
}

TEST(test_container_sees_only_what_is_below_its_root)
{
	assert_string_equal(dirs("0::/docker/ab/job\n", V2_MOUNT("/docker/ab", "/cg")), "/cg/job");
	assert_string_equal(dirs("0::/docker/abc/job\n", V2_MOUNT("/docker/ab", "/cg")), "");
	assert_string_equal(dirs("0::/../host\n", V2_MOUNT("/", "/cg")), "");
}

TEST(test_controller_works_in_v1_if_it_is_there)
{
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};

	assert_ok(cgroups_parse(keep("2:cpuset:/set\n1:devices:/old\n0::/new\n"), &cgroups));
	assert_string_equal(cgroups_for(&cgroups, "devices")->path, "/old");
	assert_string_equal(cgroups_for(&cgroups, "cpu")->path, "/new");
	assert_null(cgroups_find(&cgroups, "cpu"));
}

TEST(test_malformed_membership_is_refused)
{
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};

	assert_int_equal(cgroups_parse(keep("0:/a\n"), &cgroups), -EBADMSG);
	assert_int_equal(cgroups_parse(keep("0::a\n"), &cgroups), -EBADMSG);
	assert_int_equal(cgroups_parse(formatted("0::/%0600d\n", 1), &cgroups), -ENAMETOOLONG);
}

TEST(test_other_cgroups_are_reached_within_the_mount)
{
	const struct cgroup inside = {.path = "/docker/ab/job_1/step", .dir = "/cg/job_1/step", .inode = 9};
	struct cgroup other;

	assert_ok(cgroup_at(&inside, &other, "/docker/ab/job_%d/user", 12));
	assert_string_equal(other.dir, "/cg/job_12/user");
	assert_int_equal(other.inode, 0);
	assert_int_equal(cgroup_at(&inside, &other, "/docker/other"), -ENOENT);
	assert_ok(cgroup_at(&(struct cgroup){.path = "/a", .dir = "/cg/a"}, &other, "/"));
	assert_string_equal(other.dir, "/cg");
	assert_ok(cgroup_at(&other, &other, "/b"));
	assert_string_equal(other.dir, "/cg/b");
}

TEST(test_verification_needs_the_kernels_word)
{
	struct error error;

	assert_int_equal(cgroups_verify(&(struct cgroups){0}, 0, &error), -ENOENT);
	assert_int_equal(cgroups_verify(&(struct cgroups){&(struct cgroup){.path = "/no/such/job"}, 1}, 0, &error),
			 -EPERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_v2_path_may_hold_colons_and_the_mount_blanks),
		IN_IMAGE(test_hybrid_hierarchies_are_told_apart_and_unmounted_ones_dropped),
		IN_IMAGE(test_container_sees_only_what_is_below_its_root),
		IN_IMAGE(test_controller_works_in_v1_if_it_is_there),
		IN_IMAGE(test_malformed_membership_is_refused),
		IN_IMAGE(test_other_cgroups_are_reached_within_the_mount),
		IN_IMAGE(test_verification_needs_the_kernels_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
