/* Which GPUs a job holds, in each form that Slurm tells it. */
#include "image.h"
#include "slurm/allocation.h"

static struct device files[4];
static struct gpu gpus[4];
static struct inventory inventory;
static struct error error;

/* Four GPUs whose indices are not the numbers of their files. */
static struct inventory *fresh(void)
{
	for (int i = 0; i < 4; i++) {
		(void)TEXT_FORMAT(files[i].path, "/dev/nvidia%d", 12 - 4 * i);
		gpus[i] = (struct gpu){.files = {&files[i], 1}, .managed = true, .index = i};
	}
	inventory = (struct inventory){.gpus = {gpus, 4}};
	return &inventory;
}

static const char *held(int result)
{
	char names[64];

	inventory_name_held(&inventory, names, sizeof(names));
	return result < 0 ? error.text : keep(names);
}

static const char *by_detail(const char *detail)
{
	return held(allocation_from_detail(keep(detail), fresh(), &error));
}

static const char *by_prolog(const char *job_gpus, const char *cuda_devices)
{
	return held(allocation_from_prolog(job_gpus, cuda_devices, fresh(), &error));
}

TEST(test_details_give_indices)
{
	assert_string_equal(by_detail("gpu:a100:3(IDX:0,2-3)"), "0,2,3");
	assert_string_equal(by_detail("gpu(IDX:1)"), "1");
	assert_string_equal(by_detail("gpu:a100:1(IDX:0),nic:1(IDX:1),gpu:t4:1(IDX:3)"), "0,3");
	assert_string_equal(by_detail("gpumem:8(CNT:8),gpu:1(IDX:2)"), "2");
	assert_string_equal(by_detail(""), "");
}

TEST(test_shards_and_mps_hold_the_gpu_they_divide)
{
	assert_string_equal(by_detail("shard:3(0/4,1/4,0/4,2/4)"), "1,3");
	assert_string_equal(by_detail("mps:50(0/100,0/100,50/100,0/100)"), "2");
	assert_string_equal(by_detail("mps(IDX:1)"), "1");
}

TEST(test_details_that_name_no_gpu_of_the_node_fail)
{
	assert_string_equal(by_detail("gpu:2(CNT:2)"), "Slurm does not say which GPUs the job has");
	assert_string_equal(by_detail("gpu:2"), "Slurm does not say which GPUs the job has");
	assert_string_equal(by_detail("gpu:1(IDX:4)"), "this node has no GPU 4");
	assert_string_equal(by_detail("gpu:1(IDX:3-1)"), "\"3-1\" is not a list of GPUs such as 0,2-3");
}

TEST(test_prolog_gives_indices_or_on_20_11_file_numbers)
{
	assert_string_equal(by_prolog("0,3", "GPU-1,GPU-2"), "0,3");
	assert_string_equal(by_prolog(NULL, "0,8"), "1,3");
	assert_string_equal(by_prolog(NULL, NULL), "");
	assert_string_equal(by_prolog(NULL, "1"), "no GPU file of this node has the number 1");
	assert_string_equal(by_prolog(NULL, "GPU-1"), "cannot read CUDA_VISIBLE_DEVICES=GPU-1");
}

TEST(test_ambiguous_file_number_is_not_guessed)
{
	fresh();
	(void)TEXT_COPY(files[0].path, "/dev/dri/card8");
	assert_int_equal(allocation_from_prolog(NULL, "8", &inventory, &error), -ENODATA);
	assert_string_equal(held(0), "");
}

TEST(test_no_index_is_believed_while_the_numbers_are_in_doubt)
{
	error_set(&fresh()->doubt, 0, "the counts disagree");
	assert_string_equal(held(allocation_from_prolog("0", NULL, &inventory, &error)), "the counts disagree");
	assert_string_equal(held(0), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_details_give_indices),
		IN_IMAGE(test_shards_and_mps_hold_the_gpu_they_divide),
		IN_IMAGE(test_details_that_name_no_gpu_of_the_node_fail),
		IN_IMAGE(test_prolog_gives_indices_or_on_20_11_file_numbers),
		IN_IMAGE(test_ambiguous_file_number_is_not_guessed),
		IN_IMAGE(test_no_index_is_believed_while_the_numbers_are_in_doubt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
