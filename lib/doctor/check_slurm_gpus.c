/* slurm.conf's Gres= and gres.conf against the devices that the node has. */
#include <string.h>

#include "base/cleanup.h"
#include "doctor/slurm_view.h"
#include "slurm/gres_conf.h"

static struct finding *gres_finding(const struct slurm_view *view, struct finding *finding)
{
	char path[PATH_SIZE];

	(void)doctor_path(view->doctor, path, view->doctor->scheduler.config);
	path_to_parent(path);
	(void)TEXT_APPEND(path, "/gres.conf");
	finding_at(finding, path, 0);
	return finding;
}

/* The files of the GPUs that were detected and that Slurm does not hand out. Returns how many GPUs those are. */
static size_t list_unmanaged(const struct inventory *inventory, char *buffer, size_t size, bool *ret_are_whole)
{
	size_t count = 0;

	buffer[0] = '\0';
	*ret_are_whole = true;
	FOR_EACH(gpu, &inventory->gpus) {
		bool is_parent = false;

		FOR_EACH(other, &inventory->gpus)
			is_parent |= other->managed && gpu_is_part_of(gpu, other);
		if (gpu->managed || is_parent || gpu->files.count == 0)
			continue;
		*ret_are_whole &= gpu->files.count == 1;
		(void)text_append(buffer, size, "%s%s", count++ ? "," : "",
				  gpu->files.items[gpu->files.count - 1].path);
	}
	return count;
}

static void report_doubt(const struct slurm_view *view)
{
	struct doctor *doctor = view->doctor;
	const struct gpus *gpus = &view->inventory.gpus;
	CLEANUP(gres_conf_free) struct gres_conf conf = {0};
	/* Slurm's own filter tells which files a job has, whatever their numbers. */
	const bool is_harmless =
		view->site.constrains_devices && !view->hook_is_complete && gpus->count > 0 && gpus->items[0].managed;
	struct finding *finding = gres_finding(
		view, finding_add(&doctor->findings, is_harmless ? LEVEL_WARNING : LEVEL_FAULT, "gpu.numbering",
				  "%s. %s", view->inventory.doubt.text,
				  is_harmless ? "Logins are still confined, but reports cannot give Slurm's numbers."
					      : "Which files are a job's cannot be told, so logins open no GPU."));
	char files[768];
	struct error unused;
	bool are_whole;

	size_t count = list_unmanaged(&view->inventory, files, sizeof(files), &are_whole);
	if (gres_conf_read(&doctor->scheduler, &conf, &unused) == 0 && conf.gpus.count == 0 && !*conf.autodetect &&
	    conf.counts.count == 1 && conf.counts.items->count == count && are_whole &&
	    strlen(files) + 1 < sizeof(files)) {
		const char *type = conf.counts.items->type;

		fix_by_appending(finding, finding->file, "NodeName=%s Name=gpu%s%s File=%s", doctor->scheduler.node,
				 *type ? " Type=" : "", type, files);
	} else {
		finding_advise(finding, "gres.conf needs a File= for each GPU of the node's Gres=; `slurmd -G` shows "
					"what Slurm finds.");
		fix_by_hand(finding);
	}
	finding_advise(finding, "Restart slurmd afterwards.");
}

static void check_files(const struct slurm_view *view)
{
	struct doctor *doctor = view->doctor;

	FOR_EACH(gpu, &view->inventory.gpus) {
		FOR_EACH(file, &gpu->files) {
			if (!gpu->managed || file_exists(ON_NODE(doctor, file->path)))
				continue;
			struct finding *finding = gres_finding(
				view, finding_add(&doctor->findings, LEVEL_FAULT, "gpu.missing",
						  "Slurm hands out %s, which does not exist. slurmd does not start "
						  "without it.",
						  file->path));

			if (*gpu->pci && file->major == NVIDIA_MAJOR) {
				finding_advise(finding, "The driver has that GPU, and makes its file on first use. "
							"nvidia-persistenced does so at each boot.");
				fix_run(finding, "nvidia-modprobe -c %u", file->minor);
			} else {
				finding_advise(finding,
					       "If the GPU should be there, check its driver. Otherwise correct "
					       "File=, and the node's Gres= in slurm.conf.");
				fix_by_hand(finding);
			}
			return;
		}
	}
}

static void check_unlisted(const struct slurm_view *view)
{
	const struct slurm_value *node = &view->values[KEY_NODE_NAME];
	const bool closes = view->inventory.schedules_gpus && view->doctor->adopter == ADOPTER_OURS;
	char files[512];
	bool are_whole;

	if (list_unmanaged(&view->inventory, files, sizeof(files), &are_whole) == 0)
		return;
	struct finding *finding = finding_add(&view->doctor->findings, LEVEL_WARNING, "gpu.unlisted",
					      "Slurm does not hand out %s, and so leaves that open to every job%s.",
					      files, closes ? ", though not to logins" : " and login");

	finding_advise(finding, "Count every GPU in the node's Gres=, and list its file in gres.conf.");
	finding_at(finding, node->file, node->lines.first);
	fix_by_hand(finding);
	fix_by_hand(gres_finding(view, finding));
	finding_at(finding, node->file, node->lines.first);
}

/* An image has no devices, unless it is a copy of a node's /proc, /sys and /dev as well. */
static bool shows_devices(const struct doctor *doctor)
{
	char found[PATH_SIZE];

	return doctor->live ||
	       doctor_find(doctor, (const char *[]){"/proc/driver/nvidia", "/sys/class/drm", "/dev/nvidia[0-9]*", NULL},
			   found);
}

void check_slurm_gpus(struct slurm_view *view)
{
	struct doctor *doctor = view->doctor;
	const size_t before = doctor->findings.count;
	const bool has_doubt = *view->inventory.doubt.text;
	size_t managed = 0;

	if (!doctor->live && !view->values[KEY_NODE_NAME].lines.first) {
		findings_skip(&doctor->findings, "gres.conf (slurm.conf has no node %s; name one with --node)",
			      doctor->scheduler.node);
		return;
	}
	/* What AutoDetect finds depends on the devices, and on which libraries slurmd has loaded. */
	if (has_doubt && strstr(view->inventory.doubt.text, "AutoDetect") &&
	    !doctor_may_look(doctor, "the GPUs that AutoDetect finds"))
		return;
	if (has_doubt)
		report_doubt(view);
	if (!shows_devices(doctor)) {
		findings_skip(&doctor->findings, "the GPUs' device files (needs a running node)");
		return;
	}
	check_files(view);
	if (!has_doubt)
		check_unlisted(view);

	FOR_EACH(gpu, &view->inventory.gpus)
		managed += gpu->managed;
	if (doctor->findings.count == before)
		finding_add(&doctor->findings, LEVEL_OK, "gpu.inventory",
			    managed ? "Slurm hands out %zu GPU%s here, and their files exist."
				    : "This node has no GPU.",
			    managed, managed == 1 ? "" : "s");
}
