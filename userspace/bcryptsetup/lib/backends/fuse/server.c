// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/backends/fuse/watchdog.h"
#include "lib/backends/fuse/control.h"
#include "lib/backends/fuse/daemon.h"
#include "lib/backends/fuse/server_key.h"
#include "lib/backends/fuse/block_device.h"
#include "lib/backends/fuse/session.h"
#include "lib/mapping/page_cache.h"

/* How long the command that started us may take to send the key. */
#define START_SECONDS 300

struct server {
	struct bc_fuse_volume volume;
	struct bc_fuse_state *state;
	struct bc_device device, elsewhere;
	struct bc_fuse_io io;
	struct bc_fuse_requests requests;
	struct bc_fuse_watchdog watchdog;
	struct bc_fuse_session *session; /* NULL until the first key has come */
	int bell, timer, signals;
	uint64_t started;
	bool end_when_unused, ending;

	struct bc_secret key; /* of the request at hand */
	struct bc_fuse_key_digest first_key;
};

static int take_key(struct server *server)
{
	return bc_fuse_key_take(&server->io, &server->first_key, &server->key);
}

static int start(struct server *server)
{
	int err = take_key(server);

	return err						 ?:
		       bc_fuse_watchdog_start(&server->watchdog) ?:
		       bc_fuse_session_new(&server->session, &server->requests);
}

/* The watchdog may have come first. */
static void lock(struct server *server, bool suspended)
{
	pthread_mutex_lock(&server->watchdog.lock);
	bc_fuse_requests_wipe_key(&server->requests);
	if (!server->state->locked) {
		server->state->suspended = suspended;
		server->state->locked = true;
		bc_fuse_announce(&server->volume);
	}
	pthread_mutex_unlock(&server->watchdog.lock);
}

static int resume(struct server *server)
{
	int err;

	pthread_mutex_lock(&server->watchdog.lock);
	err = take_key(server);
	if (!err && server->state->locked) {
		server->state->locked = server->state->suspended = server->requests.expired = false;
		bc_fuse_announce(&server->volume);
	}
	pthread_mutex_unlock(&server->watchdog.lock);
	return err;
}

static int renew_key(struct server *server)
{
	int err;

	pthread_mutex_lock(&server->watchdog.lock);
	/* It may have timed out since the command looked, and only `resume` unlocks. */
	err = server->state->locked ?
		      bc_fail(-EBUSY, "%s is locked; resume it first", server->state->name) :
		      take_key(server);
	/* The key was given again, and the target starts its timeouts afresh too. */
	if (!err) {
		server->state->keyed_at = server->state->used_at = bc_boot_time();
		server->requests.expired = false;
	}
	pthread_mutex_unlock(&server->watchdog.lock);
	return err;
}

/* It may have waited for a stalled disk, or behind a suspend. */
static int renew(struct server *server, uint64_t deadline)
{
	if (server->state->suspended || bc_boot_time() > deadline)
		return bc_fail(-EBUSY, "%s is suspended, or its disk has stalled",
			       server->state->name);
	return resume(server) ?: renew_key(server);
}

static int resize(struct server *server, uint64_t size)
{
	struct bc_device *device = &server->device;
	int err = renew_key(server) ?: bc_device_measure(device);

	if (!err && (size > device->size || server->state->offset > device->size - size))
		return bc_fail(-ENODEV, "%s is too small for %s; grow it first", device->path,
			       bc_size_text(size).text);
	if (!err)
		server->state->size = size;
	return err;
}

/* No worker runs meanwhile. */
static int obey(struct server *server, const struct bc_fuse_request *request)
{
	/* Whoever began to open it may have been killed, so it can always be ended. */
	if (request->verb != BC_FUSE_END_NOW &&
	    !server->session != (request->verb == BC_FUSE_START))
		return bc_fail(-EBUSY, "%s is still being opened; try again", server->state->name);
	switch (request->verb) {
	case BC_FUSE_START: {
		int err = start(server);

		server->ending = err;
		return err;
	}
	case BC_FUSE_RESUME:
		return resume(server);
	case BC_FUSE_RENEW:
		return renew(server, request->deadline);
	case BC_FUSE_RESIZE:
		return resize(server, request->size);
	case BC_FUSE_SUSPEND:
		lock(server, true);
		errno = -bc_fuse_io_flush(&server->io);
		return errno ? bc_fail_errno("%s is locked, but %s could not be flushed",
					     server->state->name, server->device.path) :
			       0;
	case BC_FUSE_END_IF_UNUSED:
		server->ending = !server->state->opens;
		return server->ending ? 0 : bc_fail(-EBUSY, "%s is in use", server->state->name);
	case BC_FUSE_END_WHEN_UNUSED:
		server->end_when_unused = true;
		return 0;
	case BC_FUSE_END_NOW:
		server->ending = true;
		return 0;
	default:
		return bc_fail(-EINVAL, "the FUSE server does not know that request");
	}
}

static int start_workers(struct server *server)
{
	int err = server->session && !server->ending ? bc_fuse_session_start(server->session) : 0;

	server->ending |= err != 0;
	return err;
}

/* These change nothing, so the workers go on. */
static bool answer_at_once(struct server *server, int connection, enum bc_fuse_verb verb)
{
	char path[PATH_MAX] = "";

	if (verb == BC_FUSE_LEND_DEVICE) {
		bc_fuse_lend(connection, BC_FUSE_FD_DEVICE);
	} else if (verb == BC_FUSE_LOCATE) {
		bc_device_locate(&server->device, path);
		bc_fuse_tell_path(connection, path);
	}
	return verb == BC_FUSE_LEND_DEVICE || verb == BC_FUSE_LOCATE;
}

static void take_request(struct server *server)
{
	struct bc_fuse_request request;
	int connection = bc_fuse_accept(BC_FUSE_FD_LISTENER, &request, &server->key), err;

	if (connection < 0) {
		bc_secret_clear(&server->key);
		return;
	}
	if (answer_at_once(server, connection, request.verb)) {
		bc_secret_clear(&server->key);
		return;
	}
	if (server->session)
		bc_fuse_session_stop(server->session);
	err = obey(server, &request);
	bc_secret_clear(&server->key);
	bc_fuse_answer(connection, start_workers(server) ?: err);
}

/* A file system on top may have yet to write, so a signal asks for a deferred close. */
static void take_signal(struct server *server)
{
	struct signalfd_siginfo info;

	if (read(server->signals, &info, sizeof(info)) < 0)
		return;
	server->end_when_unused = true;
	bc_fuse_io_flush(&server->io);
	bc_fuse_loop_unlink(&server->volume);
	bc_fuse_loop_let_go(server->state);
}

/* Do what is due, and return when to look again. */
static uint64_t keep_time(struct server *server)
{
	struct bc_fuse_session *session = server->session;
	uint64_t next = server->started + START_SECONDS * BC_SECOND;

	if (!session) {
		server->ending |= server->end_when_unused || bc_boot_time() >= next;
		return next;
	}
	/* Without its loop device, the link in /dev/mapper would lead to another's data. */
	if (bc_fuse_session_is_unmounted(session) ||
	    ((server->end_when_unused || server->state->loop) && !server->state->opens))
		server->ending = true;
	if (bc_boot_time() >= bc_fuse_requests_expiry(&server->requests)) {
		bc_fuse_session_stop(session);
		lock(server, false);
		start_workers(server);
		bc_fuse_io_flush(&server->io);
	}
	next = bc_fuse_requests_fail_overdue(&server->requests);
	return MIN(next, bc_fuse_requests_expiry(&server->requests));
}

static void set_timer(int timer, uint64_t when)
{
	struct itimerspec setting = { 0 };

	/* Zero would turn it off. */
	if (when != UINT64_MAX)
		setting.it_value = (struct timespec){ when / BC_SECOND, when % BC_SECOND | 1 };
	timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void run(struct server *server)
{
	struct pollfd events[] = {
		{ .fd = BC_FUSE_FD_LISTENER, .events = POLLIN },
		{ .fd = server->signals, .events = POLLIN },
		{ .fd = server->bell, .events = POLLIN },
		{ .fd = server->timer, .events = POLLIN },
	};
	eventfd_t rings;

	while (!server->ending) {
		set_timer(server->timer, keep_time(server));
		if (server->ending || poll(events, ARRAY_SIZE(events), -1) < 0)
			continue;
		eventfd_read(server->bell, &rings);
		if (events[0].revents)
			take_request(server);
		if (events[1].revents && !server->ending)
			take_signal(server);
	}
}

static int set_up(struct server *server)
{
	struct bc_fuse_state *state = server->state;

	/* fusermount3 has no need of them. */
	for (int fd = BC_FUSE_FD_STATE; fd <= BC_FUSE_FD_CLAIM; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	server->signals = bc_fuse_daemon_settle(state->folder);
	server->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	server->timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
	if (server->signals < 0 || server->bell < 0 || server->timer < 0)
		return bc_fail_errno("cannot start the FUSE server");
	server->started = bc_boot_time();

	server->device = (struct bc_device){
		.path = state->device,
		.fd = BC_FUSE_FD_DEVICE,
		.block_size = MAX(state->device_block_size, 1),
	};
	server->elsewhere =
		(struct bc_device){ .path = state->name, .fd = BC_FUSE_FD_STATE, .block_size = 1 };
	bc_fuse_io_init(&server->io, state, &server->device, &server->elsewhere);
	bc_fuse_requests_init(&server->requests, &server->io, server->bell);
	server->watchdog = (struct bc_fuse_watchdog){ PTHREAD_MUTEX_INITIALIZER, &server->requests,
						      &server->volume };
	return bc_device_measure(&server->device) ?: bc_device_measure(&server->elsewhere);
}

static void shut_down(struct server *server)
{
	bc_fuse_loop_unlink(&server->volume);
	bc_fuse_session_free(server->session);
	/* `open` may have made it meanwhile. */
	bc_fuse_loop_unlink(&server->volume);
	/* For good: the watchdog must not touch the shared state again. */
	pthread_mutex_lock(&server->watchdog.lock);
	bc_fuse_requests_wipe_key(&server->requests);
	bc_fuse_io_flush(&server->io);
	close(BC_FUSE_FD_DEVICE);
	if (server->state->device_block_size)
		close(BC_FUSE_FD_CLAIM);
	/* The loop device would keep it for its next user. */
	bc_cache_limit_device(server->state->loop, false);
	/* With nothing left to serve it, the loop device must not stay. */
	bc_fuse_loop_let_go(server->state);
	server->state->ended = true;
	bc_fuse_state_remove(&server->volume);
}

int bc_fuse_serve(void)
{
	static struct server server = { .volume.fd = BC_FUSE_FD_STATE };
	int err;

	if (bc_fuse_state_map(&server.volume))
		return bc_fail(-EINVAL, "{bcs_serve()} is started by {bcs_open()}; run that");
	server.state = server.volume.state;
	err = set_up(&server);
	if (err)
		return err;
	run(&server);
	shut_down(&server);
	bc_fuse_state_close(&server.volume);
	return 0;
}
