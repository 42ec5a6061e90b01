/* Slurm's index of each GPU. Where it cannot be known, the answer is "unknown". */
#include "node.h"

/* PCI order is nvidia2, nvidia3, nvidia0, nvidia1, as on many two-socket servers. */
static void put_four_out_of_order(void)
{
	for (unsigned i = 0; i < 4; i++)
		put_nvidia(0x07 + 0x40 * i, (i + 2) % 4, A100, NULL);
}

static void assert_numbered(const char *gres, const char *gres_conf, const char *expected)
{
	put_slurm(gres, gres_conf);
	assert_string_equal(numbered(), expected);
}

static void assert_unknown(const char *gres, const char *gres_conf, const char *why)
{
	put_slurm(gres, gres_conf);
	assert_contains(numbered(), "unknown: ");
	assert_contains(numbered(), why);
}

TEST(test_without_autodetect_the_order_is_gres_confs)
{
	put_four_out_of_order();
	assert_numbered("gpu:3", "Name=gpu File=/dev/nvidia3\nname=gpu file=/dev/nvidia[0,2] cores=0-7\n",
			"nvidia3 nvidia0 nvidia2");
}

TEST(test_types_come_in_slurm_confs_order)
{
	assert_numbered("gpu:titan_xp:2(S:0,1),gpu:GTX1080:3",
			"Name=gpu Type=gtx1080 File=/dev/nvidia[0,2-3]\nName=gpu Type=titan_xp File=/dev/nvidia[1,5]\n",
			"nvidia1 nvidia5 nvidia0 nvidia2 nvidia3");
}

TEST(test_only_this_nodes_lines_count)
{
	put("/etc/slurm/gres.d/a.conf", "NodeName=gpu[01,03] Name=gpu File=/dev/nvidia[4-5]\n");
	assert_numbered("gpu:2", "NodeName=gpu[1-2],gpu02 Name=gpu File=/dev/nvidia[0-1]\nInclude gres.d/a.conf\n",
			"nvidia4 nvidia5");
}

TEST(test_default_line_gives_later_nodes_their_gres)
{
	put(SLURM_CONF, "NodeName=DEFAULT Gres=gpu:no_consume:2\nNodeName=gpu01\nNodeName=DEFAULT Gres=gpu:1\n");
	put(GRES_CONF, "Name=gpu File=/dev/nvidia[0-3]\n");
	assert_string_equal(numbered(), "nvidia0 nvidia1");
}

TEST(test_shards_and_mps_take_no_numbers)
{
	assert_numbered(
		"shard:8,gpu:2,mps:200",
		"Name=shard Count=8 File=/dev/nvidia[0-1]\nName=mps Count=200\nName=gpu File=/dev/nvidia[0-1]\n",
		"nvidia0 nvidia1");
	assert_string_equal(holding("1").closed, "nvidia0");
}

TEST(test_nvml_counts_in_pci_order_and_nvidia_in_file_order)
{
	put_four_out_of_order();
	assert_numbered("gpu:a100:4", "AutoDetect=nvml\n", "nvidia2 nvidia3 nvidia0 nvidia1");
	assert_numbered("gpu:4", "AutoDetect=nvidia\n", "nvidia0 nvidia1 nvidia2 nvidia3");
}

TEST(test_listed_gpus_are_sorted_only_if_slurmd_has_the_library)
{
	const char *gres_conf = "AutoDetect=nvml\nName=gpu File=/dev/nvidia[0-3]\n";

	put_four_out_of_order();
	put(SLURMD_MAPS, "7f00-7f01 r-xp 0 08:01 9 /usr/lib64/slurm/gpu_nvml.so\n");
	assert_numbered("gpu:4", gres_conf, "nvidia2 nvidia3 nvidia0 nvidia1");
	put(SLURMD_MAPS, "7f00-7f01 r-xp 0 08:01 9 /usr/lib64/slurm/gpu_generic.so\n");
	assert_numbered("gpu:4", gres_conf, "nvidia0 nvidia1 nvidia2 nvidia3");
	put(SLURMD_MAPS, "7f00-7f01 r-xp 0 08:01 9 /usr/lib64/slurm/gres_gpu.so\n");
	assert_unknown("gpu:4", gres_conf, "whether slurmd could load");
	assert_numbered("gpu:4", "AutoDetect=nvml\nName=gpu File=/dev/nvidia[2-3,0-1]\n",
			"nvidia2 nvidia3 nvidia0 nvidia1");
}

TEST(test_nodes_own_autodetect_beats_the_global_one)
{
	put_four_out_of_order();
	assert_numbered("gpu:2", "NodeName=gpu01 AutoDetect=off Name=gpu File=/dev/nvidia[1,0]\nAutoDetect=nvml\n",
			"nvidia1 nvidia0");
}

TEST(test_autodetect_picks_gpus_by_type_and_leaves_the_rest_closed)
{
	put_nvidia(1, 0, "NVIDIA T400", NULL);
	put_nvidia(2, 1, "NVIDIA RTX A6000", NULL);
	put_nvidia(3, 2, "NVIDIA RTX A6000", NULL);
	assert_numbered("gpu:rtx_a6000:2", "AutoDetect=nvml\n", "nvidia1 nvidia2");
	assert_string_equal(holding("0-1").closed, "nvidia0");
}

TEST(test_excluded_gpu_has_no_number_and_stays_closed)
{
	put_excluded_nvidia(1, 0);
	put_nvidia(2, 1, A100, NULL);
	assert_numbered("gpu:1", "AutoDetect=nvml\n", "nvidia1");
	assert_string_equal(holding("0").closed, "nvidia0");
}

TEST(test_dynamic_node_has_all_that_is_detected)
{
	put_four_out_of_order();
	put(SLURM_CONF, "MaxNodeCount=100\n");
	put(GRES_CONF, "AutoDetect=nvml\n");
	assert_string_equal(numbered(), "nvidia2 nvidia3 nvidia0 nvidia1");
}

TEST(test_amd_partitions_count_only_while_they_compute)
{
	put_mi300(0, 1);
	put_mi300(1, 1);
	assert_numbered("gpu:mi300x:2", "AutoDetect=rsmi\n", "renderD128 renderD136");
}

TEST(test_amd_partitions_follow_their_card)
{
	put_mi300(0, 2);
	put_mi300(1, 2);
	assert_numbered("gpu:4", "AutoDetect=rsmi\n", "renderD128 renderD129 renderD136 renderD137");
}

TEST(test_counts_that_disagree_are_unknown)
{
	put_four_out_of_order();
	assert_unknown("gpu:4", "Name=gpu File=/dev/nvidia[0-2]\n",
		       "slurm.conf gives gpu01 4 GPUs, but gres.conf has files for 3");
	assert_string_equal(holding("").open, "");
	assert_unknown("gpu:a100:2", "Name=gpu Type=v100 File=/dev/nvidia[0-1]\n", "has files for 0");
	assert_unknown("gpu:5", "AutoDetect=nvml\n", "slurm.conf has 5 GPUs and AutoDetect=nvml should find 4");
	assert_unknown("gpu:a100:1,gpu:1", "Name=gpu Type=a100 File=/dev/nvidia[0-1]\n", "with and without a type");
}

TEST(test_order_that_only_a_vendors_library_knows_is_unknown)
{
	assert_unknown("gpu:2", "AutoDetect=nvml\nName=gpu File=/dev/nvidia[1,0]\n", "no driver shows them");
	put_drm(1, "0x1002", 0, 129);
	put_drm(2, "0x1002", 1, 128);
	assert_unknown("gpu:2", "AutoDetect=rsmi\n", "not in PCI order");
}

TEST(test_spare_mig_instances_make_the_choice_unknown)
{
	put_nvidia(1, 0, A100, NULL);
	put_mig(0, 1);
	put_mig(0, 2);
	assert_unknown("gpu:3g.20gb:1", "AutoDetect=nvml\n", "which ones Slurm uses");
}

TEST(test_broken_gres_conf_is_an_error_with_its_line)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	struct error error;

	put_slurm("gpu:1", "\nName=gpu File=/dev/nvidia[0-999999999]\n");
	assert_int_equal(inventory_read(&inventory, &error), -E2BIG);
	assert_contains(error.text, "gres.conf:2: /dev/nvidia[0-999999999] is too many files");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_without_autodetect_the_order_is_gres_confs),
		IN_IMAGE(test_types_come_in_slurm_confs_order),
		IN_IMAGE(test_only_this_nodes_lines_count),
		IN_IMAGE(test_default_line_gives_later_nodes_their_gres),
		IN_IMAGE(test_shards_and_mps_take_no_numbers),
		IN_IMAGE(test_nvml_counts_in_pci_order_and_nvidia_in_file_order),
		IN_IMAGE(test_listed_gpus_are_sorted_only_if_slurmd_has_the_library),
		IN_IMAGE(test_nodes_own_autodetect_beats_the_global_one),
		IN_IMAGE(test_autodetect_picks_gpus_by_type_and_leaves_the_rest_closed),
		IN_IMAGE(test_excluded_gpu_has_no_number_and_stays_closed),
		IN_IMAGE(test_dynamic_node_has_all_that_is_detected),
		IN_IMAGE(test_amd_partitions_count_only_while_they_compute),
		IN_IMAGE(test_amd_partitions_follow_their_card),
		IN_IMAGE(test_counts_that_disagree_are_unknown),
		IN_IMAGE(test_order_that_only_a_vendors_library_knows_is_unknown),
		IN_IMAGE(test_spare_mig_instances_make_the_choice_unknown),
		IN_IMAGE(test_broken_gres_conf_is_an_error_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
