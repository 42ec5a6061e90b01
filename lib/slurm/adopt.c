/* Handing the calling process to a job's extern step. */
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/cleanup.h"
#include "slurm/adopt.h"
#include "slurm/backend.h"
#include "slurm/stepd.h"

#define NAMESPACES_MAX 8

static int ask(int fd, int32_t request, int32_t *ret, struct deadline deadline)
{
	int r = stepd_send(fd, &request, sizeof(request));

	return r < 0 ? r : stepd_receive(fd, ret, sizeof(*ret), deadline);
}

static int read_x11(int fd, struct deadline deadline, struct strings *variables)
{
	char authority[PATH_SIZE] = "", assignment[PATH_SIZE + 16];
	int32_t display = 0, length = 0;

	int r = ask(fd, STEPD_X11_DISPLAY, &display, deadline);
	if (r == 0)
		r = stepd_receive(fd, &length, sizeof(length), deadline);
	if (r < 0)
		return r;
	if (length < 0 || (size_t)length >= sizeof(authority))
		return -EBADMSG;
	r = stepd_receive(fd, authority, (size_t)length, deadline);

	if (r == 0 && display > 0) {
		(void)TEXT_FORMAT(assignment, "DISPLAY=localhost:%d.0", display);
		r = strings_add(variables, assignment);
	}
	if (r == 0 && *authority) {
		(void)TEXT_FORMAT(assignment, "XAUTHORITY=%s", authority);
		r = strings_add(variables, assignment);
	}
	return r;
}

static int read_namespace(int fd, int32_t type, struct deadline deadline, struct job_extras *extras)
{
	int *slot = type == CLONE_NEWNS     ? &extras->mount_namespace
		    : type == CLONE_NEWPID  ? &extras->pid_namespace
		    : type == CLONE_NEWUSER ? &extras->user_namespace
					    : NULL;

	if (!slot || *slot >= 0)
		return -EBADMSG;
	int received = stepd_receive_fd(fd, deadline);
	if (received < 0)
		return received;
	*slot = received;
	return 0;
}

static int read_namespaces(int fd, int32_t version, struct deadline deadline, struct job_extras *extras)
{
	int32_t answer, type;

	if (version < STEPD_VERSION_25_11) {
		int r = ask(fd, STEPD_MOUNT_NAMESPACE, &answer, deadline);

		/* Before 20.11.5 there are no namespaces, and the step hangs up on the question. */
		if (r == -ECONNRESET && version <= STEPD_VERSION_20_11)
			return 0;
		if (r < 0 || answer == 0)
			return r;
		return answer < 0 ? -EREMOTEIO : read_namespace(fd, CLONE_NEWNS, deadline, extras);
	}

	int r = ask(fd, STEPD_NAMESPACES, &answer, deadline);
	if (r == 0 && (answer < 0 || answer > NAMESPACES_MAX))
		return -EBADMSG;
	for (int32_t i = 0; r == 0 && i < answer; i++) {
		r = stepd_receive(fd, &type, sizeof(type), deadline);
		if (r == 0)
			r = read_namespace(fd, type, deadline, extras);
	}
	return r;
}

static int ending(struct error *error)
{
	return error_set(error, ESRCH, "the job is ending");
}

static int not_taken(int r, struct error *error)
{
	return error_system(error, r, "slurmstepd did not take the login");
}

/* On either way in: if the step still runs once the process is there, its final kill is yet to come. */
static int have_step_move_us(int fd, struct deadline deadline, struct error *error)
{
	const int32_t requests[] = {STEPD_ADD_EXTERN_PID, getpid(), STEPD_STATE};
	int32_t added = 0, state = 0;

	int r = stepd_send(fd, requests, sizeof(requests));
	if (r == 0)
		r = stepd_receive(fd, &added, sizeof(added), deadline);
	if (r == 0 && added != 0)
		return error_set(error, EREMOTEIO,
				 "slurmstepd could not add the login to the job; slurmd's log says why");
	if (r == 0)
		r = stepd_receive(fd, &state, sizeof(state), deadline);
	if (r < 0)
		return not_taken(r, error);
	return stepd_job_state(state) == JOB_RUNNING ? 0 : ending(error);
}

/* The step would move us once for each of its plugins. With us in place already, that need not be waited for. */
static int move_and_tell_step(int fd, const struct cgroup *landing, struct deadline deadline, struct error *error)
{
	const int32_t request[] = {STEPD_ADD_EXTERN_PID, getpid()};
	int32_t state = 0;

	int r = cgroup_move(landing, 0, error);
	if (r < 0)
		return r;
	r = ask(fd, STEPD_STATE, &state, deadline);
	if (r == 0 && stepd_job_state(state) != JOB_RUNNING)
		return ending(error);
	if (r == 0)
		r = stepd_send_last(fd, request, sizeof(request));
	return r < 0 ? not_taken(r, error) : 0;
}

static int learn_namespaces(int fd, int32_t version, const struct scheduler_options *options, struct deadline deadline,
			    struct job_extras *ret, struct error *error)
{
	int r = options->namespaces ? read_namespaces(fd, version, deadline, ret) : 0;

	return r < 0 ? error_system(error, r, "cannot get the job's namespaces") : 0;
}

int slurm_adopt_over(int fd, const struct adoption *adoption, enum job_state *ret_state, struct job_extras *ret,
		     struct error *error)
{
	const struct deadline deadline = adoption->deadline;
	int32_t answers[2]; /* version, state */

	/* Older releases take a process in at any time, even while the step is being torn down. */
	int r = stepd_receive(fd, answers, sizeof(answers), deadline_within(deadline, STEPD_PATIENCE_MILLISECONDS));
	*ret_state = r == -ECONNRESET ? JOB_ENDING : r < 0 ? JOB_SILENT : stepd_job_state(answers[1]);
	if (r < 0 || *ret_state != JOB_RUNNING)
		return r < 0 ? not_taken(r, error) : ending(error);

	r = adoption->options->x11 ? read_x11(fd, deadline, &ret->variables) : 0;
	if (r < 0)
		return error_system(error, r, "cannot learn the job's X11 display");
	if (adoption->landing) {
		r = learn_namespaces(fd, answers[0], adoption->options, deadline, ret, error);
		return r < 0 ? r : move_and_tell_step(fd, adoption->landing, deadline, error);
	}
	r = have_step_move_us(fd, deadline, error);
	return r < 0 ? r : learn_namespaces(fd, answers[0], adoption->options, deadline, ret, error);
}

/* Where the step would put us, if that is certain. It makes this cgroup at its first need. */
static bool find_landing(const struct scheduler *scheduler, const struct cgroups *logins, struct cgroup *ret)
{
	const struct cgroup *parent = logins->items;

	return !scheduler->must_adopt_first && logins->count == 1 && cgroup_is_v2(parent) &&
	       cgroup_at(parent, ret, "%s/task_special", parent->path) == 0 && file_exists(ret->dir);
}

int slurm_adopt(const struct scheduler *scheduler, struct job *job, const struct cgroups *logins,
		struct deadline deadline, struct job_extras *ret, struct error *error)
{
	const struct deadline patience = deadline_within(deadline, STEPD_PATIENCE_MILLISECONDS);
	const int32_t requests[] = {STEPD_OUR_VERSION, STEPD_STATE};
	CLEANUP(close_fd) int fd = -1;
	struct cgroup landing;
	pid_t keeper = 0;

	do
		fd = stepd_connect(scheduler->spool, job->address, requests, sizeof(requests), &keeper);
	while (fd == -EAGAIN && deadline_pause(patience, 10));
	if (fd == -EAGAIN || fd == -ECONNREFUSED || fd == -ENOENT)
		job->state = fd == -EAGAIN ? JOB_SILENT : JOB_ENDING;
	if (fd < 0)
		return error_system(error, fd, "cannot reach the job's slurmstepd");
	if (keeper != job->keeper)
		return error_set(error, ESRCH, "the job was requeued meanwhile");

	const struct adoption adoption = {&scheduler->options,
					  find_landing(scheduler, logins, &landing) ? &landing : NULL, deadline};
	return slurm_adopt_over(fd, &adoption, &job->state, ret, error);
}
