#include "gpu/access.h"

#include <errno.h>
#include <string.h>

static int add_rules(struct rules *rules, const struct devices *devices, bool open)
{
	FOR_EACH(device, devices) {
		struct rule *last = rules->count ? &rules->items[rules->count - 1] : NULL;
		const struct rule rule = {device->block, device->major, device->minor, device->minor, open};

		if (!device->major || device_is_control(device) ||
		    rules_match(rules, device->block, device->major, device->minor))
			continue;
		if (last && last->block == rule.block && last->major == rule.major && last->open == open &&
		    last->last_minor + 1 == rule.first_minor)
			last->last_minor++;
		else if (rules_add(rules, rule) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_gpu_rules(struct rules *rules, const struct gpus *gpus, bool held)
{
	FOR_EACH(gpu, gpus)
		if (gpu->held == held &&
		    (add_rules(rules, &gpu->files, held) < 0 || add_rules(rules, &gpu->followers, held) < 0))
			return -ENOMEM;
	return 0;
}

int gpus_rules_so_far(const struct inventory *inventory, struct rules *ret, struct error *error)
{
	const struct rule any_nvidia = {.major = NVIDIA_MAJOR, .last_minor = NVIDIA_LAST_GPU_MINOR};
	const struct rule any_drm = {.major = DRM_MAJOR, .last_minor = DRM_LAST_MINOR};

	/* What opens comes first, so that a file that two GPUs share opens for the holder of either. */
	if (add_gpu_rules(ret, &inventory->gpus, true) < 0 || add_rules(ret, &inventory->spared, true) < 0 ||
	    rules_add(ret, any_nvidia) < 0 || rules_add(ret, any_drm) < 0 ||
	    add_rules(ret, &inventory->unborn, false) < 0 || add_gpu_rules(ret, &inventory->gpus, false) < 0)
		return error_system(error, ENOMEM, "cannot make the device rules");
	return 0;
}

int gpus_rules(const struct inventory *inventory, struct rules *ret, struct error *error)
{
	if (inventory->gpus.count == 0)
		return error_set(error, ENODEV, "GPUs are configured for this node, but none can be found%s%s",
				 *inventory->doubt.text ? ": " : "", inventory->doubt.text);
	FOR_EACH(gpu, &inventory->gpus)
		FOR_EACH(file, &gpu->files)
			if (!file->major)
				return error_set(error, ENODEV, "the GPU file %s is missing or is no device",
						 file->path);
	return gpus_rules_so_far(inventory, ret, error);
}

static int add_paths(const struct devices *devices, const struct rules *rules, bool open, struct strings *paths)
{
	FOR_EACH(device, devices) {
		if (rules_close(rules, device->block, device->major, device->minor) != open &&
		    !strings_contain(paths, device->path) && strings_add(paths, device->path) < 0)
			return -ENOMEM;
	}
	return 0;
}

int gpus_paths(const struct inventory *inventory, const struct rules *rules, bool open, struct strings *ret)
{
	FOR_EACH(gpu, &inventory->gpus)
		if (add_paths(&gpu->files, rules, open, ret) < 0 || add_paths(&gpu->followers, rules, open, ret) < 0)
			return -ENOMEM;
	return 0;
}

int gpus_all_paths(const struct inventory *inventory, struct strings *ret)
{
	return gpus_paths(inventory, &(struct rules){0}, true, ret);
}

void gpus_hold_undenied(struct inventory *inventory, const struct strings *denied)
{
	FOR_EACH(gpu, &inventory->gpus) {
		gpu->held = gpu->managed;
		/* A missing file is not denied, but that is no sign of holding it. */
		FOR_EACH(file, &gpu->files)
			if (strings_contain(denied, file->path) || !file_exists(file->path))
				gpu->held = false;
	}
}

static const char *variable_of(const struct gpu *gpu)
{
	if (gpu->vendor == VENDOR_AMD)
		return "ROCR_VISIBLE_DEVICES";
	return gpu->vendor == VENDOR_INTEL ? "ZE_AFFINITY_MASK" : "CUDA_VISIBLE_DEVICES";
}

static int add_variable(const struct gpus *gpus, const char *name, struct strings *variables)
{
	char numbers[2048] = "", uuids[4096] = "", assignment[sizeof(uuids) + 32];
	bool uuids_known = true;
	unsigned count = 0;

	/* Closed GPUs vanish and the rest are numbered from 0, so the node's own numbers would hide them all. */
	FOR_EACH(gpu, gpus) {
		if (!gpu->held || !text_equal(variable_of(gpu), name))
			continue;
		uuids_known &= *gpu->uuid && TEXT_APPEND(uuids, "%s%s", count ? "," : "", gpu->uuid) == 0;
		(void)TEXT_APPEND(numbers, "%s%u", count ? "," : "", count);
		count++;
	}
	(void)TEXT_FORMAT(assignment, "%s=%s", name, uuids_known ? uuids : numbers);
	return strings_contain(variables, assignment) ? 0 : strings_add(variables, assignment);
}

int gpus_variables(const struct inventory *inventory, struct strings *ret)
{
	bool holds_any = false;

	FOR_EACH(gpu, &inventory->gpus)
		holds_any |= gpu->held;
	/* HIP reads CUDA's variable too, so another vendor's must not be set empty beside a held GPU. */
	FOR_EACH(gpu, &inventory->gpus)
		if ((holds_any ? gpu->held : gpu->managed) && add_variable(&inventory->gpus, variable_of(gpu), ret) < 0)
			return -ENOMEM;
	return ret->count == 0 ? strings_add(ret, "CUDA_VISIBLE_DEVICES=") : 0;
}
