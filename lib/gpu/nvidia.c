#include "gpu/nvidia.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"

#define DRIVER_FILE_MAX (1 << 20)

/* Copies the value of a "Name: value" line. */
static const char *field(const char *text, const char *name, char *buffer, size_t size)
{
	const char *value = strstr(text, name);

	value = value ? value + strlen(name) : "";
	value += strspn(value, " \t");
	(void)text_format(buffer, size, "%.*s", (int)strcspn(value, "\n"), value);
	return buffer;
}

static unsigned capability_major(const char *root)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];
	uint64_t major;

	if (TEXT_FORMAT(path, "%s/proc/devices", root) < 0 || file_read(path, DRIVER_FILE_MAX, &text) < 0)
		return 0;
	for (char *rest = text, *line; (line = text_next(&rest, "\n"));) {
		const char *p = text_trim(line);

		if (text_take_number(&p, UINT16_MAX, &major) == 0 && text_equal(p, " nvidia-caps"))
			return (unsigned)major;
	}
	return 0;
}

static int add_capability(const char *root, const char *minor_text, unsigned major, struct devices *devices)
{
	struct device device;
	char path[64];
	uint64_t minor;

	if (text_to_number(minor_text, UINT16_MAX, &minor) < 0)
		return -EBADMSG;
	(void)TEXT_FORMAT(path, "/dev/nvidia-caps/nvidia-cap%u", (unsigned)minor);
	int r = device_from_path(root, path, &device);
	if (device.major == 0) {
		device.major = major;
		device.minor = (unsigned)minor;
	}
	return r < 0 ? r : devices_add(devices, &device);
}

/* Adds the capability file of the GPU instance or compute instance whose directory this is. */
static int add_instance_file(const char *root, const char *dir, unsigned major, struct gpu *gpu)
{
	char text[256], minor[16];
	int r = attribute_read(dir, "access", text, sizeof(text));

	return r < 0 ? r
		     : add_capability(root, field(text, "DeviceFileMinor:", minor, sizeof(minor)), major, &gpu->files);
}

/* mig-minors lists every instance that a GPU could have, in lines such as "gpu0/gi1/ci0/access 13". */
static int add_unborn(const char *root, unsigned gpu_minor, unsigned major, struct devices *unborn)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE], prefix[16];

	(void)TEXT_FORMAT(prefix, "gpu%u/", gpu_minor);
	int r = TEXT_FORMAT(path, "%s/proc/driver/nvidia-caps/mig-minors", root);
	if (r == 0)
		r = (int)file_read(path, DRIVER_FILE_MAX, &text);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	for (char *rest = text, *line; r >= 0 && (line = text_next(&rest, "\n"));)
		if (text_after(strsep(&line, " "), prefix) && line)
			r = add_capability(root, line, major, unborn);
	return r < 0 ? r : 0;
}

/* Adds the MIG instances of the inventory's last GPU. */
static int add_instances(const char *root, struct inventory *inventory)
{
	const struct gpu parent = inventory->gpus.items[inventory->gpus.count - 1];
	const struct device parent_file = parent.files.items[0];
	CLEANUP(strings_free) struct strings instances = {0};

	int r = paths_matching(&instances, "%s/proc/driver/nvidia/capabilities/gpu%u/mig/gi*/ci*", root,
			       parent_file.minor);
	if (r < 0 || instances.count == 0)
		return r;

	unsigned major = capability_major(root);
	FOR_EACH(compute_instance, &instances) {
		struct gpu *gpu = LIST_ADD(&inventory->gpus);
		char gpu_instance[PATH_SIZE];

		if (!gpu)
			return -ENOMEM;
		*gpu = (struct gpu){.vendor = VENDOR_NVIDIA, .mig = true, .index = -1};
		(void)TEXT_COPY(gpu->pci, parent.pci);
		(void)TEXT_COPY(gpu->model, parent.model);
		(void)TEXT_COPY(gpu_instance, *compute_instance);
		path_to_parent(gpu_instance);
		r = devices_add(&gpu->files, &parent_file);
		if (r == 0)
			r = add_instance_file(root, gpu_instance, major, gpu);
		if (r == 0)
			r = add_instance_file(root, *compute_instance, major, gpu);
		if (r < 0)
			return r;
	}
	return add_unborn(root, parent_file.minor, major, &inventory->unborn);
}

static int add_gpu(const char *root, const char *dir, struct inventory *inventory)
{
	char text[2048], value[16], path[32];
	struct device device;
	uint64_t minor;

	int r = attribute_read(dir, "information", text, sizeof(text));
	if (r < 0)
		return r;
	if (text_equal(field(text, "GPU Excluded:", value, sizeof(value)), "Yes"))
		return 0;
	if (text_to_number(field(text, "Device Minor:", value, sizeof(value)), NVIDIA_LAST_GPU_MINOR, &minor) < 0)
		return -EBADMSG;

	struct gpu *gpu = LIST_ADD(&inventory->gpus);
	if (!gpu)
		return -ENOMEM;
	*gpu = (struct gpu){.vendor = VENDOR_NVIDIA, .index = -1};
	(void)TEXT_COPY(gpu->pci, path_name(dir));
	field(text, "Model:", gpu->model, sizeof(gpu->model));
	/* Until the GPU is first used, the driver leaves the UUID out or prints question marks. */
	if (strchr(field(text, "GPU UUID:", gpu->uuid, sizeof(gpu->uuid)), '?'))
		gpu->uuid[0] = '\0';

	(void)TEXT_FORMAT(path, "/dev/nvidia%u", (unsigned)minor);
	r = device_from_path(root, path, &device);
	if (r == 0)
		r = devices_add(&gpu->files, &device);
	return r < 0 ? r : add_instances(root, inventory);
}

int nvidia_detect(const char *root, struct inventory *inventory)
{
	CLEANUP(strings_free) struct strings dirs = {0};
	int r = paths_matching(&dirs, "%s/proc/driver/nvidia/gpus/*", root);

	FOR_EACH(dir, &dirs)
		if (r == 0)
			r = add_gpu(root, *dir, inventory);
	return r;
}
