/*
 * slurmstepd's socket: raw host-endian integers, with no framing. The client names a protocol version and the step
 * answers with its own. The requests below have kept their numbers from Slurm 20.11 to 26.05.
 */
#pragma once

#include "base/deadline.h"
#include "scheduler/scheduler.h"

#define STEPD_EXTERN 0xfffffffcU

/* The step only refuses a version that is too old, so one from the far future suits every release. */
#define STEPD_OUR_VERSION 0x7f00
#define STEPD_VERSION_20_11 0x2400
#define STEPD_VERSION_25_11 0x2c00

/* A step that takes longer over a question counts as silent. */
#define STEPD_PATIENCE_MILLISECONDS 2000

enum stepd_request {
	STEPD_STATE = 5,
	STEPD_UID = 20,
	STEPD_ADD_EXTERN_PID = 22,
	STEPD_X11_DISPLAY = 23,
	STEPD_MOUNT_NAMESPACE = 26, /* from 25.11 it never answers if there is none */
	STEPD_NAMESPACES = 28,      /* from 25.11 */
};

/* Splits a socket's name, NODE_JOB.STEP[.COMPONENT]. Returns the length of NODE. */
int stepd_parse_name(const char *name, uint32_t *ret_job, uint32_t *ret_step);

/* Connects without waiting and sends the requests. -EAGAIN: the step is busy. -ECONNREFUSED, -ENOENT: it is gone. */
int stepd_connect(const char *spool, const char *name, const int32_t *requests, size_t size, pid_t *ret_pid);

int stepd_send(int fd, const void *data, size_t size);

/* Sends a request whose answer will not be waited for. The caller may close the connection at once. */
int stepd_send_last(int fd, const void *data, size_t size);

int stepd_receive(int fd, void *data, size_t size, struct deadline deadline);
int stepd_receive_fd(int fd, struct deadline deadline);

enum job_state stepd_job_state(int32_t state);
