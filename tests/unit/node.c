#include "node.h"

#include "gpu/access.h"
#include "scheduler/scheduler.h"

static void put_information(unsigned bus, unsigned minor, const char *model, const char *uuid, const char *excluded)
{
	put(formatted("/proc/driver/nvidia/gpus/0000:%02x:00.0/information", bus),
	    "Model: \t\t %s\nIRQ:   \t\t 90\n%sBus Type: \t PCIe\nBus Location: \t 0000:%02x:00.0\n"
	    "Device Minor: \t %u\nGPU Excluded:\t %s\n",
	    model, uuid ? formatted("GPU UUID: \t %s\n", uuid) : "", bus, minor, excluded);
	put(formatted("/dev/nvidia%u", minor), "%s", "");
}

void put_nvidia(unsigned bus, unsigned minor, const char *model, const char *uuid)
{
	put_information(bus, minor, model, uuid, "No");
}

void put_excluded_nvidia(unsigned bus, unsigned minor)
{
	put_information(bus, minor, A100, NULL, "Yes");
}

static unsigned capability(unsigned minor, unsigned instance)
{
	return 3 + 135 * minor + 9 * instance;
}

static void put_capability_table(void)
{
	put("/proc/devices", "Character devices:\n195 nvidia\n237 nvidia-caps-imex-channels\n238 nvidia-caps\n");
	put("/proc/driver/nvidia-caps/mig-minors", "config 1\nmonitor 2\n");
	CLEANUP(close_file) FILE *file = fopen("proc/driver/nvidia-caps/mig-minors", "ae");

	for (unsigned gpu = 0; gpu < 32; gpu++) {
		for (unsigned gi = 0; gi < 15; gi++) {
			(void)fprintf(file, "gpu%u/gi%u/access %u\n", gpu, gi, capability(gpu, gi));
			for (unsigned ci = 0; ci < 8; ci++)
				(void)fprintf(file, "gpu%u/gi%u/ci%u/access %u\n", gpu, gi, ci,
					      capability(gpu, gi) + 1 + ci);
		}
	}
}

void put_mig(unsigned minor, unsigned instance)
{
	if (!file_exists("proc/devices"))
		put_capability_table();
	for (unsigned i = 0; i < 2; i++)
		put(formatted("/proc/driver/nvidia/capabilities/gpu%u/mig/gi%u%s/access", minor, instance,
			      i ? "/ci0" : ""),
		    "DeviceFileMinor: %u\nDeviceFileMode: 292\nDeviceFileModify: 1\n", capability(minor, instance) + i);
}

static void put_drm_node(const char *device, const char *prefix, unsigned minor)
{
	const char *name = formatted("%s%u", prefix, minor), *dir = formatted("%s/drm/%s", device, name);

	put(formatted("%s/dev", dir), "226:%u\n", minor);
	put_link(formatted("%s/device", dir), formatted("../../../%s", path_name(device)));
	put_link(formatted("/sys/class/drm/%s", name), formatted("../../..%s", dir));
}

void put_drm(unsigned bus, const char *vendor, unsigned card, unsigned render)
{
	const char *device = formatted("/sys/devices/pci0000:00/0000:%02x:00.0", bus);
	const char *connector = formatted("%s/drm/card%u/card%u-DP-1", device, card, card);

	put(formatted("%s/vendor", device), "%s\n", vendor);
	put_drm_node(device, "card", card);
	put_link(formatted("%s/device", connector), formatted("../../card%u", card));
	put_link(formatted("/sys/class/drm/%s", path_name(connector)), formatted("../../..%s", connector));
	if (render)
		put_drm_node(device, "renderD", render);
}

void put_mi300(unsigned n, unsigned partitions)
{
	put_drm(0x10 + n, "0x1002", 1 + 8 * n, 128 + 8 * n);
	for (unsigned i = 1; i < 8; i++) {
		const char *device = formatted("/sys/devices/platform/amdgpu_xcp_%u", 7 * n + i - 1);

		put_drm_node(device, "card", 1 + 8 * n + i);
		put_drm_node(device, "renderD", 128 + 8 * n + i);
	}
	for (unsigned i = 0; i < partitions; i++)
		put(formatted("/sys/class/kfd/kfd/topology/nodes/%u/properties", 2 + partitions * n + i),
		    "vendor_id 4098\ndomain 0\ndrm_render_minor %u\nhive_id 0\n", 128 + 8 * n + i);
}

void put_slurm(const char *gres, const char *gres_conf)
{
	put(SLURM_CONF, "GresTypes=gpu,shard,mps\nNodeName=gpu[01-04] CPUs=64 Gres=%s State=UNKNOWN\n", gres);
	put(GRES_CONF, "%s", gres_conf);
}

int inventory_read(struct inventory *ret, struct error *error)
{
	struct scheduler scheduler;

	assert_ok(scheduler_open(&scheduler, &(struct scheduler_options){in_image(""), "gpu01", .config = ""}, error));
	if (file_exists("." SLURMD_MAPS))
		scheduler.daemon = 77;
	return scheduler_inventory(&scheduler, ret, error);
}

const char *numbered(void)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(strings_free) struct strings names = {0};
	struct error error;

	assert_ok(inventory_read(&inventory, &error));
	for (const struct gpu *gpu; (gpu = inventory_find(&inventory, names.count));)
		assert_ok(strings_add(&names, path_name(gpu->files.items[gpu->files.count - 1].path)));
	if (!*inventory.doubt.text)
		return joined(&names);
	assert_int_equal(names.count, 0);
	return formatted("unknown: %s", inventory.doubt.text);
}

static void hold(const char *indices, struct inventory *inventory, struct rules *rules)
{
	struct error error;

	if (inventory_read(inventory, &error) < 0 || inventory_hold(inventory, indices, &error) < 0 ||
	    gpus_rules(inventory, rules, &error) < 0)
		fail_msg("%s", error.text);
}

static const char *names_of(const struct inventory *inventory, const struct rules *rules, bool open)
{
	CLEANUP(strings_free) struct strings paths = {0}, names = {0};

	assert_ok(gpus_paths(inventory, rules, open, &paths));
	FOR_EACH(path, &paths)
		assert_ok(strings_add(&names, path_name(*path)));
	return joined(&names);
}

struct view holding(const char *indices)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(rules_free) struct rules rules = {0};
	CLEANUP(strings_free) struct strings variables = {0};

	hold(indices, &inventory, &rules);
	assert_ok(gpus_variables(&inventory, &variables));
	return (struct view){names_of(&inventory, &rules, true), names_of(&inventory, &rules, false),
			     joined(&variables)};
}

bool opens(const char *indices, unsigned major, unsigned minor)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(rules_free) struct rules rules = {0};

	hold(indices, &inventory, &rules);
	const struct rule *rule = rules_match(&rules, false, major, minor);
	return !rule || rule->open;
}
