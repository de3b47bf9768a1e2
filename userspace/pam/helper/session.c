// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One session of a user: mount their volume, wait for the session to end, and close the volume if no
 * other is left. Sessions are counted by file locks, which a crash cannot leave behind.
 */
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "helper.h"

#define LOCK_FOLDER "/run/bcryptsetup-login"
#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 16000

/* The bytes of a user's lock file. */
enum lock_byte {
	BYTE_SESSION, /* shared by all sessions */
	BYTE_TURN, /* held while opening or closing */
	BYTE_CLOSER, /* held by the one helper that waits for a busy volume */
};

struct session {
	struct bcs_context *context;
	const struct login_request *request;
	char name[32]; /* of the mapping */
	int locks;
};

static bool set_lock(const struct session *session, int command, enum lock_byte byte, short type)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return !TEMP_FAILURE_RETRY(fcntl(session->locks, command, &lock));
}

static bool has_other_sessions(const struct session *session)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = BYTE_SESSION, .l_len = 1 };

	return fcntl(session->locks, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

/* Be counted, and take the turn. */
static bool join(struct session *session)
{
	char path[64];

	snprintf(path, sizeof(path), LOCK_FOLDER "/%u", session->request->uid);
	mkdir(LOCK_FOLDER, 0700);
	session->locks = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (session->locks >= 0 && set_lock(session, F_OFD_SETLKW, BYTE_SESSION, F_RDLCK) &&
	    set_lock(session, F_OFD_SETLKW, BYTE_TURN, F_WRLCK))
		return true;
	login_say("%s is not mounted: cannot lock %s: %s", session->request->settings.volume, path,
		  strerror(errno));
	return false;
}

static enum bcs_status close_volume(const struct session *session)
{
	struct bcs_mapping *mapping;
	enum bcs_status status = bcs_mapping_find(session->context, session->name, &mapping);

	if (status)
		return status == BCS_WRONG_DEVICE ? BCS_OK : status;
	status = bcs_unmount(mapping, 0);
	bcs_mapping_free(mapping);
	return status;
}

/* NULL unless our mapping is what is mounted there. */
static struct bcs_mapping *find_mounted(const struct session *session, const char *directory)
{
	struct bcs_mapping *mapping;

	if (bcs_mapping_find_mounted(session->context, directory, &mapping))
		return NULL;
	if (!strcmp(bcs_mapping_name(mapping), session->name))
		return mapping;
	bcs_mapping_free(mapping);
	return NULL;
}

static bool is_locked(struct bcs_mapping *mapping)
{
	json_object *report;
	const char *state;
	bool locked;
	char *text;

	bcs_mapping_describe(mapping, &text);
	report = json_tokener_parse(text ?: "");
	state = json_object_get_string(json_object_object_get(report, "state"));
	locked = state && !strcmp(state, "locked");
	json_object_put(report);
	free(text);
	return locked;
}

static enum bcs_status run_mount(const char *path, const char *directory, const char *options)
{
	const char *const argv[] = {
		"mount",    "-o", "nosuid,nodev", "-o",	     options[0] ? options : "nosuid",
		"--source", path, "--target",	  directory, NULL
	};
	int status;
	pid_t pid;

	if (posix_spawn(&pid, "/bin/mount", NULL, NULL, (char *const *)argv, NULL) ||
	    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status)
		return BCS_BUSY;
	return BCS_OK;
}

/*
 * A container may have kept a mount from the last session, so that the volume cannot be closed.
 * Without it, the user's files would go unencrypted into the folder beneath.
 */
static enum bcs_status mount_again(const struct session *session, struct bcs_volume *volume,
				   struct bcs_key *key, const char *device, const char *directory)
{
	struct bcs_mapping *mapping;
	enum bcs_status status = bcs_mapping_find(session->context, device, &mapping);

	if (status)
		return status;
	if (strcmp(bcs_mapping_name(mapping), session->name) != 0)
		status = BCS_BUSY;
	else if (is_locked(mapping))
		status = bcs_resume(mapping, NULL, key, 0);
	else
		status = bcs_test_key(volume, key, 0, NULL);
	if (!status)
		status = run_mount(bcs_mapping_path(mapping), directory,
				   session->request->settings.options);
	bcs_mapping_free(mapping);
	return status;
}

static enum bcs_status mount_afresh(const struct session *session, struct bcs_key *key,
				    const char *device, const char *directory)
{
	const struct bcs_open_params params = { .struct_size = sizeof(params),
						.name = session->name };
	const char *options = session->request->settings.options;
	struct bcs_volume *volume = NULL;
	/* It may be open still, if it was unmounted by hand. */
	enum bcs_status status =
		login_volume_new(session->context, device, &volume) ?: close_volume(session);

	if (status == BCS_BUSY)
		status = mount_again(session, volume, key, device, directory);
	else if (!status)
		status = bcs_mount(volume, key, &params, directory, options[0] ? options : NULL, 0,
				   NULL);
	bcs_volume_free(volume);
	return status;
}

/* Mount it, or resume it if it is @mounted. NULL, or why not. */
static const char *unlock(const struct session *session, struct bcs_mapping *mounted,
			  const char *device, const char *directory)
{
	const char *password = session->request->password;
	struct bcs_key *key = NULL;
	enum bcs_status status;

	/* The library is given a secret or not called, and so it never tries a token. */
	if (!password[0])
		return "this login passed on no password; log in with yours to open it";
	status = bcs_key_from_passphrase(session->context, password, &key);
	if (!status)
		status = mounted ? bcs_resume(mounted, NULL, key, 0) :
				   mount_afresh(session, key, device, directory);
	bcs_key_free(key);
	if (status == BCS_WRONG_SECRET || status == BCS_REMOVED_KEY)
		return "the login password is not one of its keys; have root run `bcryptsetup change-key` on it";
	if (status == BCS_BUSY && !*bcs_message(session->context))
		return "it is still open from an earlier login, and cannot be mounted again";
	return status ? bcs_message(session->context) : NULL;
}

static bool is_inside(const char *path, const char *folder)
{
	return !strncmp(path, folder, strlen(folder)) && path[strlen(folder)] == '/';
}

/* NULL, or why not. */
static const char *make_available(const struct session *session)
{
	const struct login_settings *settings = &session->request->settings;
	char device[PATH_MAX], directory[PATH_MAX];
	const char *fault = login_root_path(settings->volume, device) ?:
				    login_root_path(settings->directory, directory);
	struct bcs_mapping *mounted;

	if (fault)
		return fault;
	if (is_inside(device, directory) || is_inside(settings->volume, directory))
		return "the mount would hide it from later logins; move it out of that folder";
	mounted = find_mounted(session, directory);
	if (!mounted || is_locked(mounted))
		fault = unlock(session, mounted, device, directory);
	bcs_mapping_free(mounted);
	return fault;
}

/*
 * Programs often outlast a logout, if only by seconds. To force the volume shut would lose their
 * writes, and to detach it would leave nothing that the next login could use.
 */
static void close_when_idle(const struct session *session)
{
	const char *volume = session->request->settings.volume;
	enum bcs_status status = BCS_BUSY;

	shutdown(STDIN_FILENO, SHUT_RDWR);
	for (int ms = FIRST_RETRY_MS; status == BCS_BUSY; ms *= ms < LAST_RETRY_MS ? 2 : 1) {
		set_lock(session, F_OFD_SETLK, BYTE_TURN, F_UNLCK);
		usleep(ms * 1000);
		if (!set_lock(session, F_OFD_SETLKW, BYTE_TURN, F_WRLCK) ||
		    has_other_sessions(session))
			return;
		status = close_volume(session);
	}
	if (status)
		login_say("closing %s: %s", volume, bcs_message(session->context));
	else
		syslog(LOG_INFO, "%s is closed now", volume);
}

static void leave(const struct session *session)
{
	const char *volume = session->request->settings.volume;
	enum bcs_status status;

	set_lock(session, F_OFD_SETLK, BYTE_SESSION, F_UNLCK);
	if (!set_lock(session, F_OFD_SETLKW, BYTE_TURN, F_WRLCK) || has_other_sessions(session))
		return;
	status = close_volume(session);
	if (status == BCS_BUSY) {
		login_say("%s is still in use or locked, and will close when that ends", volume);
		if (set_lock(session, F_OFD_SETLK, BYTE_CLOSER, F_WRLCK))
			close_when_idle(session);
	} else if (status) {
		login_say("closing %s: %s", volume, bcs_message(session->context));
	}
}

void login_hold_session(struct bcs_context *context, struct login_request *request)
{
	struct session session = { .context = context, .request = request };
	const char *fault;
	char end;

	snprintf(session.name, sizeof(session.name), "login-%u", request->uid);
	if (!join(&session)) {
		login_answer(request);
		return;
	}
	/* The session counts even so: another may mount the volume, and this one come to use it. */
	fault = make_available(&session);
	if (fault)
		login_say("%s is not unlocked: %s", request->settings.volume, fault);
	set_lock(&session, F_OFD_SETLK, BYTE_TURN, F_UNLCK);
	login_answer(request);

	TEMP_FAILURE_RETRY(recv(STDIN_FILENO, &end, sizeof(end), 0));
	leave(&session);
	/* All locks at once, so that whoever has the next turn can be the closer. */
	close(session.locks);
}
