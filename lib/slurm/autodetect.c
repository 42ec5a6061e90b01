#include "slurm/autodetect.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/program.h"
#include "gpu/detect.h"

#define RELEASE(year, month) ((year)*100 + (month))
#define VERSION_MILLISECONDS 2000
#define MAPS_MAX (16 << 20)

/* Whether slurmd finds a GPU by that method. */
static bool is_found(const char *method, const struct gpu *gpu, const struct gpus *detected)
{
	bool full = text_equal_nocase(method, "full");

	if (gpu->vendor == VENDOR_AMD)
		return full || text_equal_nocase(method, "rsmi");
	if (gpu->vendor == VENDOR_INTEL)
		return full || text_equal_nocase(method, "oneapi");
	if (gpu->vendor != VENDOR_NVIDIA || !*gpu->pci)
		return false;
	if (text_equal_nocase(method, "nvidia"))
		return !gpu->mig;
	return (full || text_equal_nocase(method, "nvml")) && !gpu_is_divided(gpu, detected);
}

unsigned autodetect_count(const char *method, const struct gpus *detected)
{
	unsigned count = 0;

	FOR_EACH(gpu, detected)
		count += is_found(method, gpu, detected);
	return count;
}

/* A type fits if it is part of the model's name, written with underscores. */
static bool type_fits(const char *type, const struct gpu *found)
{
	char model[sizeof(found->model)];

	(void)TEXT_COPY(model, found->model);
	for (char *blank; (blank = strchr(model, ' '));)
		*blank = '_';
	return strcasestr(model, type);
}

static int compare_files(const void *left, const void *right)
{
	const struct devices *a = &((const struct gpu *)left)->files, *b = &((const struct gpu *)right)->files;

	for (size_t i = 0; i < a->count && i < b->count; i++) {
		int order = strverscmp(a->items[i].path, b->items[i].path);

		if (order != 0)
			return order;
	}
	return (int)a->count - (int)b->count;
}

/* By the place in Links, which `index` holds meanwhile and -1 puts last, then by file. */
static int compare_links(const void *left, const void *right)
{
	unsigned a = (unsigned)((const struct gpu *)left)->index, b = (unsigned)((const struct gpu *)right)->index;

	return a == b ? compare_files(left, right) : a < b ? -1 : 1;
}

static bool is_sorted(const struct gpus *gpus, int (*compare)(const void *, const void *))
{
	for (size_t i = 1; i < gpus->count; i++)
		if (compare(&gpus->items[i - 1], &gpus->items[i]) > 0)
			return false;
	return true;
}

static const struct gpu *same_gpu(const struct gpus *gpus, const struct gpu *gpu)
{
	FOR_EACH(other, gpus)
		if (other->files.count == gpu->files.count && gpu_is_part_of(gpu, other))
			return other;
	return NULL;
}

/* Of the GPUs that slurmd finds and the inventory lacks, the first by file that fits the type. */
static const struct gpu *first_free(const char *method, const struct gpus *detected, const struct gpus *gpus,
				    const char *type)
{
	const struct gpu *first = NULL;

	FOR_EACH(found, detected)
		if (is_found(method, found, detected) && type_fits(type, found) && !same_gpu(gpus, found) &&
		    (!first || compare_files(found, first) < 0))
			first = found;
	return first;
}

static struct gpu *longest_type_lacking(const struct gpus *gpus)
{
	struct gpu *longest = NULL;

	FOR_EACH(gpu, gpus)
		if (gpu->files.count == 0 && (!longest || strlen(gpu->type) > strlen(longest->type)))
			longest = gpu;
	return longest;
}

static int fill(const char *method, const struct gpus *detected, struct inventory *inventory)
{
	unsigned found_count = autodetect_count(method, detected);
	bool all_are_used = found_count == inventory->gpus.count;

	for (struct gpu *gpu; (gpu = longest_type_lacking(&inventory->gpus));) {
		const struct gpu *found = first_free(method, detected, &inventory->gpus, gpu->type);

		/* Only the vendor's library knows the name of a MIG profile or an AMD model. With none to spare, it
		 * makes no difference to the numbers. */
		if (all_are_used && (!found || found->mig)) {
			found = first_free(method, detected, &inventory->gpus, "");
			gpu->type[0] = '\0';
		}
		if (!found || (found->mig && *gpu->type)) {
			error_set(
				&inventory->doubt, 0,
				"slurm.conf has %zu GPUs and AutoDetect=%s should find %u, so which ones Slurm uses is "
				"unknown; list their files in gres.conf",
				inventory->gpus.count, method, found_count);
			return 0;
		}
		FOR_EACH(file, &found->files)
			if (devices_add(&gpu->files, file) < 0)
				return -ENOMEM;
	}
	return 0;
}

/* As RELEASE() writes it, or 0 if it cannot be learnt. An image is taken to have a current release. */
static int slurm_release(const struct scheduler *scheduler)
{
	CLEANUP(free_text) char *output = NULL;
	char program[64];
	struct error unused;
	uint64_t year, month;

	if (*scheduler->options.root)
		return INT_MAX;
	(void)TEXT_FORMAT(program, "/proc/%d/exe", scheduler->daemon);
	if (program_run((const char *[]){program, "-V", NULL}, NULL, deadline_in(VERSION_MILLISECONDS), &output,
			&unused) < 0)
		return 0;
	const char *p = output + strcspn(output, "0123456789");
	if (text_take_number(&p, 99, &year) < 0 || *p++ != '.' || text_take_number(&p, 99, &month) < 0)
		return 0;
	return (int)RELEASE(year, month);
}

/*
 * Whether slurmd could load the vendor's library: 1, 0, or negative if that cannot be seen, as in 26.05, which unloads
 * its GPU plugin after use. An image is taken to have the library.
 */
static int has_library(const struct scheduler *scheduler)
{
	CLEANUP(free_text) char *maps = NULL;
	char path[PATH_SIZE];

	if (*scheduler->options.root && !scheduler->daemon)
		return 1;
	if (TEXT_FORMAT(path, "%s/proc/%d/maps", scheduler->options.root, scheduler->daemon) < 0 ||
	    file_read(path, MAPS_MAX, &maps) < 0)
		return -ESRCH;
	if (strstr(maps, "/gpu_generic.so"))
		return 0;
	return strstr(maps, "/gpu_nvml.so") || strstr(maps, "/gpu_rsmi.so") || strstr(maps, "/gpu_oneapi.so")
		       ? 1
		       : -ENODATA;
}

/* Sets each GPU's place in Links. The vendors' libraries count whole GPUs in PCI order, as `detected` has them. */
static void set_links(const char *method, const struct gpus *detected, struct gpus *gpus)
{
	FOR_EACH(gpu, gpus) {
		const struct gpu *found = same_gpu(detected, gpu);
		int place = 0;

		/* A line that matches nothing detected keeps its own Links=. */
		if (!found || !is_found(method, found, detected) ||
		    (*found->model && !found->mig && !type_fits(gpu->type, found)))
			continue;
		for (const struct gpu *before = detected->items; before < found; before++)
			place += !before->mig && before->vendor == found->vendor;
		gpu->vendor = found->vendor;
		gpu->mig = found->mig;
		gpu->index = found->mig || !*found->pci || text_equal_nocase(method, "nvidia") ? -1 : place;
	}
}

/* Sorts, and returns NULL or the reason why slurmd may have another order. */
static const char *sort(const struct scheduler *scheduler, const char *method, bool found_any, struct gpus *gpus)
{
	bool was_by_file = is_sorted(gpus, compare_files), has_mig = false, only_nvidia = true, has_links = false;
	int last_place = -1;
	bool links_differ = false;

	qsort(gpus->items, gpus->count, sizeof(*gpus->items), compare_files);
	FOR_EACH(gpu, gpus) {
		has_mig |= gpu->mig;
		only_nvidia &= gpu->vendor != VENDOR_AMD && gpu->vendor != VENDOR_INTEL;
		has_links |= gpu->index >= 0;
		links_differ |= gpu->index >= 0 && gpu->index < last_place;
		last_place = gpu->index >= 0 ? gpu->index : last_place;
	}

	if (!found_any)
		return was_by_file && !links_differ ? NULL : "no driver shows them, and gres.conf is not in file order";
	if (!only_nvidia)
		return links_differ ? "their render nodes are not in PCI order" : NULL;
	if (!has_mig && (!has_links || is_sorted(gpus, compare_links)))
		return NULL;
	if (text_equal_nocase(method, "full"))
		return "it depends on which library slurmd has loaded";

	int release = slurm_release(scheduler);
	if (release == 0)
		return "it depends on Slurm's release, and slurmd is not there to tell it";
	if (has_mig && release < RELEASE(23, 11))
		return "before 23.11 Slurm may put MIG instances in an order that only NVML knows";
	if (release >= RELEASE(21, 8))
		qsort(gpus->items, gpus->count, sizeof(*gpus->items), compare_links);
	return NULL;
}

int autodetect_apply(const struct scheduler *scheduler, const char *method, const struct gpus *detected,
		     struct inventory *inventory)
{
	const bool all_are_listed = !longest_type_lacking(&inventory->gpus);
	const bool found_any = autodetect_count(method, detected) > 0;
	int r = fill(method, detected, inventory);

	if (r < 0 || *inventory->doubt.text)
		return r;
	set_links(method, detected, &inventory->gpus);

	/* From 22.05 a slurmd that lacks the library only logs it, and keeps gres.conf's order. "nvidia" needs none. */
	bool library_matters = all_are_listed && found_any && !text_equal_nocase(method, "nvidia") &&
			       !is_sorted(&inventory->gpus, compare_links);
	int library = library_matters ? has_library(scheduler) : 1;
	if (library == 0)
		return 0;
	const char *reason = library < 0 ? "it depends on whether slurmd could load the vendor's library"
					 : sort(scheduler, method, found_any, &inventory->gpus);
	if (reason)
		error_set(&inventory->doubt, 0,
			  "the order of the GPUs under AutoDetect=%s is unknown: %s; "
			  "list their files in gres.conf with AutoDetect=off",
			  method, reason);
	return 0;
}
