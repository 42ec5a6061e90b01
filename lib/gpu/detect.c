#include "gpu/detect.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "gpu/nvidia.h"

/* Adds the /dev/dri files of a device's sysfs directory whose names begin with the prefix. */
static int add_drm_files(const char *root, const char *device_dir, const char *prefix, struct devices *devices)
{
	CLEANUP(strings_free) struct strings nodes = {0};
	int r = paths_matching(&nodes, "%s/drm/%s[0-9]*", device_dir, prefix);

	FOR_EACH(node, &nodes) {
		struct device device;
		char path[64];

		(void)TEXT_FORMAT(path, "/dev/dri/%s", path_name(*node));
		if (r == 0)
			r = device_from_path(root, path, &device);
		if (r == 0)
			r = devices_add(devices, &device);
	}
	return r;
}

/* The partitions of an AMD GPU are platform devices, which have no PCI vendor. */
static bool is_amd_partition(const char *device_dir)
{
	return text_after(path_name(device_dir), "amdgpu_xcp");
}

/* amdgpu makes a render node for every partition that a GPU could have. Those in use are in its compute topology. */
static bool amd_computes_on(const char *root, const struct device *render_node)
{
	CLEANUP(strings_free) struct strings nodes = {0};
	char properties[4096], line[64];

	(void)TEXT_FORMAT(line, "\ndrm_render_minor %u\n", render_node->minor);
	(void)paths_matching(&nodes, "%s/sys/class/kfd/kfd/topology/nodes/*", root);
	FOR_EACH(node, &nodes)
		if (attribute_read(*node, "properties", properties, sizeof(properties)) == 0 &&
		    strstr(properties, line))
			return true;
	return false;
}

static enum vendor vendor_of(const char *device_dir)
{
	char id[16];

	if (is_amd_partition(device_dir))
		return VENDOR_AMD;
	(void)attribute_read(device_dir, "vendor", id, sizeof(id));
	if (text_equal(id, "0x10de"))
		return VENDOR_NVIDIA;
	if (text_equal(id, "0x1002"))
		return VENDOR_AMD;
	return text_equal(id, "0x8086") ? VENDOR_INTEL : VENDOR_OTHER;
}

static int add_drm_device(const char *root, const char *dir, struct inventory *inventory)
{
	CLEANUP(gpu_free) struct gpu found = {.vendor = vendor_of(dir), .index = -1};
	bool is_nvidia = false;

	int r = add_drm_files(root, dir, "renderD", &found.files);
	FOR_EACH(gpu, &inventory->gpus) {
		if (r == 0 && text_equal(gpu->pci, path_name(dir))) {
			is_nvidia = true;
			r = add_drm_files(root, dir, "[cr]*", &gpu->followers);
		}
	}
	if (r < 0 || is_nvidia)
		return r;
	/* With no render node it only drives a screen, as a server's management controller does. */
	if (found.files.count == 0)
		return add_drm_files(root, dir, "card", &inventory->spared);
	if (is_amd_partition(dir) && !amd_computes_on(root, &found.files.items[0]))
		return 0;

	r = add_drm_files(root, dir, "card", &found.followers);
	if (strchr(path_name(dir), ':'))
		(void)TEXT_COPY(found.pci, path_name(dir));
	struct gpu *gpu = r < 0 ? NULL : LIST_ADD(&inventory->gpus);
	if (!gpu)
		return r < 0 ? r : -ENOMEM;
	*gpu = found;
	found = (struct gpu){0};
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(path_name(*(char *const *)a), path_name(*(char *const *)b));
}

static int detect_drm(const char *root, struct inventory *inventory)
{
	CLEANUP(strings_free) struct strings links = {0}, dirs = {0};
	int r = paths_matching(&links, "%s/sys/class/drm/*[0-9]/device/drm", root);

	FOR_EACH(link, &links) {
		path_to_parent(*link);
		CLEANUP(free_text) char *dir = realpath(*link, NULL);

		if (r == 0 && dir && !strings_contain(&dirs, dir))
			r = strings_add(&dirs, dir);
	}
	if (dirs.count > 0)
		qsort(dirs.items, dirs.count, sizeof(*dirs.items), compare_names);
	FOR_EACH(dir, &dirs)
		if (r == 0)
			r = add_drm_device(root, *dir, inventory);
	return r;
}

static bool is_known(const struct gpus *gpus, const struct device *device)
{
	FOR_EACH(gpu, gpus)
		if (devices_contain(&gpu->files, device))
			return true;
	return false;
}

static bool is_nvidia_gpu(const struct device *device)
{
	return !device->block && device->major == NVIDIA_MAJOR && device->minor <= NVIDIA_LAST_GPU_MINOR;
}

/* A file that the driver does not list is still a GPU's: the driver may be loaded later. */
static int detect_bare_files(const char *root, struct gpus *gpus)
{
	CLEANUP(strings_free) struct strings paths = {0};
	int r = paths_matching(&paths, "%s/dev/nvidia[0-9]", root);

	if (r == 0)
		r = paths_matching(&paths, "%s/dev/nvidia[0-9][0-9]*", root);
	FOR_EACH(path, &paths) {
		struct device device;

		if (r < 0 || device_from_path(root, *path + strlen(root), &device) < 0)
			continue;
		if (!is_nvidia_gpu(&device) || is_known(gpus, &device))
			continue;
		struct gpu *gpu = LIST_ADD(gpus);
		if (!gpu)
			return -ENOMEM;
		*gpu = (struct gpu){.vendor = VENDOR_NVIDIA, .index = -1};
		r = devices_add(&gpu->files, &device);
	}
	return r;
}

int gpus_detect(const char *root, struct inventory *ret)
{
	int r = nvidia_detect(root, ret);

	if (r == 0)
		r = detect_drm(root, ret);
	return r < 0 ? r : detect_bare_files(root, &ret->gpus);
}

bool gpu_is_divided(const struct gpu *gpu, const struct gpus *detected)
{
	FOR_EACH(other, detected)
		if (!gpu->mig && other->mig && gpu_is_part_of(gpu, other))
			return true;
	return false;
}

static int add_missing(const struct devices *from, const struct devices *known, struct devices *to)
{
	FOR_EACH(device, from)
		if (!devices_contain(known, device) && !devices_contain(to, device) && devices_add(to, device) < 0)
			return -ENOMEM;
	return 0;
}

static bool shares_a_file(const struct devices *a, const struct devices *b)
{
	FOR_EACH(device, a)
		if (devices_contain(b, device))
			return true;
	return false;
}

/* Tells a GPU of the scheduler's what the drivers know of it. */
static int describe(struct gpu *gpu, const struct gpus *detected)
{
	FOR_EACH(file, &gpu->files) {
		gpu->mig |= text_after(path_name(file->path), "nvidia-cap") != NULL;
		if (gpu->mig || is_nvidia_gpu(file))
			gpu->vendor = VENDOR_NVIDIA;
	}
	FOR_EACH(found, detected) {
		if (!shares_a_file(&gpu->files, &found->files) && !shares_a_file(&gpu->files, &found->followers))
			continue;
		/* Whoever holds a whole card holds its instances. An instance gets no file of another. */
		if (found->mig && gpu->mig)
			continue;
		if (add_missing(&found->files, &gpu->files, &gpu->followers) < 0 ||
		    add_missing(&found->followers, &gpu->files, &gpu->followers) < 0)
			return -ENOMEM;
		if (found->mig)
			continue;
		gpu->vendor = found->vendor;
		(void)TEXT_COPY(gpu->pci, found->pci);
		(void)TEXT_COPY(gpu->model, found->model);
		(void)TEXT_COPY(gpu->uuid, gpu->mig ? "" : found->uuid);
	}
	return 0;
}

static bool is_covered(const struct gpu *found, const struct gpus *gpus, size_t count)
{
	for (const struct gpu *gpu = gpus->items; count > 0; gpu++, count--) {
		const struct device *own_file = &found->files.items[found->files.count - 1];

		if (devices_contain(&gpu->files, own_file) || devices_contain(&gpu->followers, own_file))
			return true;
	}
	return false;
}

/* A file that the scheduler lists for a GPU closes, whatever else it is listed for or looks like. */
static void spare_no_gpu(struct devices *spared, const struct gpus *listed)
{
	size_t kept = 0;

	FOR_EACH(device, spared)
		if (!is_known(listed, device))
			spared->items[kept++] = *device;
	spared->count = kept;
}

int inventory_complete(struct inventory *inventory, struct inventory *detected)
{
	size_t managed = inventory->gpus.count;

	spare_no_gpu(&inventory->spared, &inventory->gpus);
	spare_no_gpu(&detected->spared, &inventory->gpus);
	FOR_EACH(gpu, &inventory->gpus)
		if (describe(gpu, &detected->gpus) < 0)
			return -ENOMEM;
	FOR_EACH(found, &detected->gpus) {
		if (is_covered(found, &inventory->gpus, managed) || shares_a_file(&found->files, &inventory->spared))
			continue;
		struct gpu *gpu = LIST_ADD(&inventory->gpus);
		if (!gpu)
			return -ENOMEM;
		*gpu = *found;
		found->files = found->followers = (struct devices){0};
	}

	int r = add_missing(&detected->spared, &inventory->spared, &inventory->spared);
	inventory->unborn = detected->unborn;
	detected->unborn = (struct devices){0};
	inventory_free(detected);
	return r;
}

int inventory_without_scheduler(const char *root, struct inventory *ret, struct error *error)
{
	CLEANUP(inventory_free) struct inventory detected = {0};
	int r = gpus_detect(root, &detected);

	ret->schedules_gpus = true;
	FOR_EACH(found, &detected.gpus) {
		if (r < 0 || gpu_is_divided(found, &detected.gpus))
			continue;
		struct gpu *gpu = LIST_ADD(&ret->gpus);
		if (!gpu)
			return error_system(error, ENOMEM, "cannot list the GPUs");
		*gpu = (struct gpu){.managed = true, .index = (int)ret->gpus.count - 1};
		r = add_missing(&found->files, &gpu->files, &gpu->files);
	}
	if (r == 0)
		r = inventory_complete(ret, &detected);
	return r < 0 ? error_system(error, r, "cannot list the GPUs") : 0;
}
