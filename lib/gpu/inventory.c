#include "gpu/inventory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/range.h"

void devices_free(struct devices *devices)
{
	free(devices->items);
	*devices = (struct devices){0};
}

void gpu_free(struct gpu *gpu)
{
	devices_free(&gpu->files);
	devices_free(&gpu->followers);
}

void gpus_free(struct gpus *gpus)
{
	FOR_EACH(gpu, gpus)
		gpu_free(gpu);
	free(gpus->items);
	*gpus = (struct gpus){0};
}

void inventory_free(struct inventory *inventory)
{
	gpus_free(&inventory->gpus);
	devices_free(&inventory->spared);
	devices_free(&inventory->unborn);
}

int devices_add(struct devices *devices, const struct device *device)
{
	struct device *slot = LIST_ADD(devices);

	if (!slot)
		return -ENOMEM;
	*slot = *device;
	return 0;
}

const struct device *devices_find(const struct devices *devices, const struct device *device)
{
	FOR_EACH(other, devices) {
		/* By number, since sites name GPUs through links. */
		bool same_numbers =
			other->block == device->block && other->major == device->major && other->minor == device->minor;

		if (device->major && other->major ? same_numbers : text_equal(other->path, device->path))
			return other;
	}
	return NULL;
}

bool devices_contain(const struct devices *devices, const struct device *device)
{
	return devices_find(devices, device);
}

int device_from_path(const char *root, const char *path, struct device *ret)
{
	static const struct {
		const char *prefix;
		unsigned major;
	} numbered[] = {{"/dev/nvidia", NVIDIA_MAJOR}, {"/dev/dri/renderD", DRM_MAJOR}, {"/dev/dri/card", DRM_MAJOR}};
	char full[PATH_SIZE];
	struct stat status;
	uint64_t number;

	*ret = (struct device){0};
	if (TEXT_COPY(ret->path, path) < 0 || TEXT_FORMAT(full, "%s%s", root, path) < 0)
		return -ENAMETOOLONG;
	if (stat(full, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))) {
		ret->block = S_ISBLK(status.st_mode);
		ret->major = major(status.st_rdev);
		ret->minor = minor(status.st_rdev);
		return 0;
	}
	/* NVIDIA's files are made on first use, so a missing one may yet appear. */
	for (size_t i = 0; i < LENGTH(numbered); i++) {
		const char *digits = text_after(path, numbered[i].prefix);

		if (digits && text_to_number(digits, UINT16_MAX, &number) == 0) {
			ret->major = numbered[i].major;
			ret->minor = (unsigned)number;
		}
	}
	return 0;
}

bool device_is_control(const struct device *device)
{
	const char *name = path_name(device->path);

	return (device->major == NVIDIA_MAJOR && device->minor > NVIDIA_LAST_GPU_MINOR) ||
	       text_after(name, "nvidia-uvm") || text_equal(name, "kfd");
}

bool gpu_is_part_of(const struct gpu *part, const struct gpu *whole)
{
	FOR_EACH(file, &part->files)
		if (!devices_contain(&whole->files, file))
			return false;
	return true;
}

struct gpu *inventory_find(const struct inventory *inventory, uint64_t index)
{
	struct gpu *gpu = index < inventory->gpus.count ? &inventory->gpus.items[index] : NULL;

	return gpu && gpu->index >= 0 ? gpu : NULL;
}

int inventory_hold(struct inventory *inventory, const char *indices, struct error *error)
{
	struct range range;

	for (const char *p = indices; *p;) {
		if (range_take(&p, &range) < 0)
			return error_set(error, EINVAL, "\"%s\" is not a list of GPUs such as 0,2-3", indices);
		if (*inventory->doubt.text)
			return error_set(error, ENODATA, "%s", inventory->doubt.text);
		for (uint64_t index = range.first; index <= range.last; index++) {
			struct gpu *gpu = inventory_find(inventory, index);

			if (!gpu)
				return error_set(error, ENODEV, "this node has no GPU %u", (unsigned)index);
			gpu->held = true;
		}
	}
	return 0;
}

void inventory_name_held(const struct inventory *inventory, char *buffer, size_t size)
{
	buffer[0] = '\0';
	FOR_EACH(gpu, &inventory->gpus) {
		const char *comma = *buffer ? "," : "";

		if (gpu->held && gpu->index >= 0)
			(void)text_append(buffer, size, "%s%d", comma, gpu->index);
		else if (gpu->held)
			(void)text_append(buffer, size, "%s%s", comma,
					  path_name(gpu->files.items[gpu->files.count - 1].path));
	}
}
