/* Which files open for a job, and what its programs are told. */
#include "gpu/access.h"
#include "node.h"

/* Two NVIDIA cards whose DRM numbers run the other way, and a management controller's VGA. */
static void put_server(void)
{
	put_nvidia(0x17, 0, A100, "GPU-aaaa");
	put_nvidia(0xca, 1, A100, "GPU-bbbb");
	put_drm(0x03, "0x1a03", 0, 0);
	put_drm(0x17, "0x10de", 2, 129);
	put_drm(0xca, "0x10de", 1, 128);
	put_slurm("gpu:2", "Name=gpu File=/dev/nvidia[0-1]\n");
}

static void assert_no_rules(const char *why)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(rules_free) struct rules rules = {0};
	struct error error;

	assert_ok(inventory_read(&inventory, &error));
	assert_int_equal(gpus_rules(&inventory, &rules, &error), -ENODEV);
	assert_contains(error.text, why);
}

TEST(test_drm_nodes_follow_their_gpu)
{
	put_server();
	assert_string_equal(holding("0").open, "nvidia0 card2 renderD129");
	assert_string_equal(holding("0").closed, "nvidia1 card1 renderD128");
}

TEST(test_job_without_gpus_opens_none)
{
	put_server();
	assert_string_equal(holding("").open, "");
	assert_string_equal(holding("").variables, "CUDA_VISIBLE_DEVICES=");
}

TEST(test_control_files_and_the_console_stay_open)
{
	put_server();
	assert_true(opens("", 195, 255));
	assert_true(opens("", 195, 254));
	assert_true(opens("", 226, 0));
	assert_true(opens("", 1, 3));
}

TEST(test_gpus_that_appear_later_are_closed)
{
	put_server();
	assert_false(opens("0-1", 195, 2));
	assert_false(opens("0-1", 226, 130));
}

TEST(test_gpus_that_slurm_leaves_out_are_closed)
{
	put_server();
	put_slurm("gpu:1", "Name=gpu File=/dev/nvidia1\n");
	assert_string_equal(holding("0").closed, "nvidia0 card2 renderD129");
	put_slurm("gpu:1", "Name=gpu File=/dev/nvidia[0-1]\n");
	assert_string_equal(holding("0").closed, "nvidia1 card1 renderD128");
}

TEST(test_variable_has_uuids_only_if_all_are_known)
{
	put_server();
	put_nvidia(0xd0, 2, A100, NULL);
	put_nvidia(0xe0, 3, A100, "GPU-???\?-????");
	put_slurm("gpu:4", "Name=gpu File=/dev/nvidia[0-3]\n");
	assert_string_equal(holding("0-1").variables, "CUDA_VISIBLE_DEVICES=GPU-aaaa,GPU-bbbb");
	assert_string_equal(holding("1-2").variables, "CUDA_VISIBLE_DEVICES=0,1");
	assert_string_equal(holding("3").variables, "CUDA_VISIBLE_DEVICES=0");
}

TEST(test_one_of_56_mig_instances_opens_with_its_parent)
{
	for (unsigned gpu = 0; gpu < 8; gpu++) {
		put_nvidia(0x10 + gpu, gpu, A100, "GPU-parent");
		for (unsigned instance = 7; instance < 14; instance++)
			put_mig(gpu, instance);
	}
	put_slurm("gpu:1g.5gb:56", "AutoDetect=nvml\n");
	assert_string_equal(holding("0").open, "nvidia0 nvidia-cap66 nvidia-cap67");
	assert_string_equal(holding("6-7").open,
			    "nvidia0 nvidia-cap120 nvidia-cap121 nvidia1 nvidia-cap201 nvidia-cap202");
	assert_string_equal(holding("55").open, "nvidia7 nvidia-cap1065 nvidia-cap1066");
	assert_string_equal(holding("55").variables, "CUDA_VISIBLE_DEVICES=0");
	assert_false(opens("0", 238, 3)); /* an instance that is yet to be made */
	assert_true(opens("0", 238, 2));  /* monitor, which is left to its file's mode */
}

TEST(test_listed_mig_instances_share_their_parent)
{
	/* Any character device lends its numbers. */
	const char *const links[][2] = {{"12", "null"}, {"13", "zero"}, {"21", "full"}, {"22", "urandom"}};

	for (size_t i = 0; i < LENGTH(links); i++)
		put_link(formatted("/dev/nvidia-caps/nvidia-cap%s", links[i][0]), formatted("/dev/%s", links[i][1]));
	put_nvidia(1, 0, A100, "GPU-parent");
	put_mig(0, 1);
	put_mig(0, 2);
	put_slurm("gpu:3g.20gb:2",
		  "Name=gpu Type=3g.20gb MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[21,22]\n"
		  "Name=gpu Type=3g.20gb MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[12,13]\n");
	assert_string_equal(holding("1").open, "nvidia0 nvidia-cap12 nvidia-cap13");
	assert_string_equal(holding("1").closed, "nvidia-cap21 nvidia-cap22");
	assert_string_equal(holding("").open, "");
}

TEST(test_whole_card_opens_its_mig_instances)
{
	put_server();
	put_mig(1, 1);
	assert_string_equal(holding("1").closed, "nvidia0 card2 renderD129");
	assert_false(opens("0", 238, 147));
}

TEST(test_amd_gpu_opens_by_its_render_node)
{
	put_mi300(0, 1);
	put_mi300(1, 1);
	put_slurm("gpu:2", "Name=gpu File=/dev/dri/renderD[128,136]\n");
	assert_string_equal(holding("1").open, "renderD136 card9");
	assert_string_equal(holding("1").variables, "ROCR_VISIBLE_DEVICES=0");
	assert_false(opens("1", 226, 129));
}

TEST(test_only_the_held_vendors_variable_is_set)
{
	put_nvidia(1, 0, A100, "GPU-aaaa");
	put_drm(2, "0x8086", 0, 128);
	put_slurm("gpu:a100:1,gpu:max1100:1",
		  "Name=gpu Type=a100 File=/dev/nvidia0\nName=gpu Type=max1100 File=/dev/dri/card0\n");
	assert_string_equal(holding("1").open, "card0 renderD128");
	assert_string_equal(holding("1").variables, "ZE_AFFINITY_MASK=0");
	assert_string_equal(holding("").variables, "CUDA_VISIBLE_DEVICES= ZE_AFFINITY_MASK=");
}

TEST(test_any_device_file_can_be_a_gpu_but_control_files_never_close)
{
	put_link("/dev/nvgpu/igpu0/ctrl", "/dev/full");
	put_link("/dev/kfd", "/dev/zero");
	put_slurm("gpu:orin:1", "Name=gpu Type=orin MultipleFiles=/dev/nvgpu/igpu0/ctrl,/dev/kfd\n");
	assert_string_equal(holding("").closed, "ctrl");
	assert_string_equal(holding("0").closed, "");
}

TEST(test_card_of_another_resource_is_left_to_slurm)
{
	put_server();
	put_slurm("gpu:1,viz:1", "Name=gpu File=/dev/nvidia0\nName=viz File=/dev/nvidia1\n");
	assert_true(opens("", 195, 1));
	assert_false(opens("", 195, 0));
}

TEST(test_gpu_closes_though_another_resource_names_its_file)
{
	put_server();
	put_slurm("gpu:2,gpumem:2", "Name=gpu File=/dev/nvidia[0-1]\nName=gpumem File=/dev/nvidia[0-1]\n");
	assert_string_equal(holding("0").closed, "nvidia1 card1 renderD128");
}

TEST(test_gpu_closes_though_it_has_no_render_node)
{
	put_drm(3, "0x1a03", 0, 0);
	put_slurm("gpu:1", "Name=gpu File=/dev/dri/card0\n");
	assert_string_equal(holding("").closed, "card0");
}

TEST(test_gpus_that_cannot_be_found_are_a_failure)
{
	put_slurm("gpu:2", "AutoDetect=nvml\n");
	assert_no_rules("GPUs are configured for this node, but none can be found");
	put_slurm("gpu:1", "Name=gpu File=/dev/accel/accel0\n");
	assert_no_rules("the GPU file /dev/accel/accel0 is missing or is no device");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_drm_nodes_follow_their_gpu),
		IN_IMAGE(test_job_without_gpus_opens_none),
		IN_IMAGE(test_control_files_and_the_console_stay_open),
		IN_IMAGE(test_gpus_that_appear_later_are_closed),
		IN_IMAGE(test_gpus_that_slurm_leaves_out_are_closed),
		IN_IMAGE(test_variable_has_uuids_only_if_all_are_known),
		IN_IMAGE(test_one_of_56_mig_instances_opens_with_its_parent),
		IN_IMAGE(test_listed_mig_instances_share_their_parent),
		IN_IMAGE(test_whole_card_opens_its_mig_instances),
		IN_IMAGE(test_amd_gpu_opens_by_its_render_node),
		IN_IMAGE(test_only_the_held_vendors_variable_is_set),
		IN_IMAGE(test_any_device_file_can_be_a_gpu_but_control_files_never_close),
		IN_IMAGE(test_card_of_another_resource_is_left_to_slurm),
		IN_IMAGE(test_gpu_closes_though_another_resource_names_its_file),
		IN_IMAGE(test_gpu_closes_though_it_has_no_render_node),
		IN_IMAGE(test_gpus_that_cannot_be_found_are_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
