// SPDX-License-Identifier: GPL-2.0-or-later
/* Creating, reloading, locking and removing a mapping while requests are in flight. */
#include <libdevmapper.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stress.h"

struct mapping {
	const char *name;
	uint64_t sectors;
	const char *params;
	struct dm_info info;
	bool locked;
	struct mixer mixer;
};

static struct dm_task *new_task(int type, const char *name)
{
	struct dm_task *task = dm_task_create(type);

	if (!task || !dm_task_set_name(task, name))
		errx(1, "libdevmapper does not start");
	return task;
}

static void command(struct mapping *mapping, int type, const char *message)
{
	struct dm_task *task = new_task(type, mapping->name);
	char *target, *status = NULL;
	uint64_t start, length;

	if (type == DM_DEVICE_CREATE || type == DM_DEVICE_RELOAD)
		dm_task_add_target(task, 0, mapping->sectors, "bcrypt", mapping->params);
	if (message)
		dm_task_set_message(task, message);
	if (type == DM_DEVICE_REMOVE)
		dm_task_deferred_remove(task);
	/* The only kind of suspend that a locked mapping completes. */
	dm_task_no_flush(task);
	dm_task_skip_lockfs(task);
	if (!dm_task_run(task))
		errx(1, "%s: command %d failed", mapping->name, type);
	dm_task_get_info(task, &mapping->info);
	if (type == DM_DEVICE_STATUS)
		dm_get_next_target(task, NULL, &start, &length, &target, &status);
	if (status)
		mapping->locked = strstr(status, "state=locked");
	dm_task_destroy(task);
}

/* TABLE is "<sectors> <parameters>". */
static struct mapping describe(char **args)
{
	struct mapping mapping = { .name = args[0], .mixer = { .depth = 8, .max_size = 8192 } };
	char *params;

	dm_udev_set_sync_support(0);
	mapping.sectors = strtoull(args[1], &params, 10);
	mapping.params = params + 1;
	for (const char *c = mapping.name; *c; c++)
		mapping.mixer.seed = (mapping.mixer.seed * 31 + *c) & 0xffffff;
	return mapping;
}

static void create(struct mapping *mapping, const char *oracle)
{
	bool first = !mapping->mixer.generations;
	char path[32];

	command(mapping, DM_DEVICE_CREATE, NULL);
	snprintf(path, sizeof(path), "/dev/dm-%u", mapping->info.minor);
	mixer_open(&mapping->mixer, path);
	if (first)
		mixer_fill(&mapping->mixer, oracle);
}

static void burst(struct mapping *mapping)
{
	while (mixer_submit(&mapping->mixer))
		;
}

/* The requests in flight keep the device open, and the last of them sets off its removal. */
static void remove_when_idle(struct mapping *mapping)
{
	command(mapping, DM_DEVICE_REMOVE, NULL);
	mixer_close(&mapping->mixer);
}

static void await_removal(struct mapping *mapping)
{
	for (command(mapping, DM_DEVICE_INFO, NULL); mapping->info.exists;
	     command(mapping, DM_DEVICE_INFO, NULL))
		usleep(2000);
}

int churn_main(char **args)
{
	struct mapping mapping = describe(args);

	mapping.mixer.depth = 4;
	for (uint64_t cycle = 0; cycle < number(args[3]); cycle++) {
		create(&mapping, args[2]);
		command(&mapping, DM_DEVICE_RELOAD, NULL);
		burst(&mapping);
		command(&mapping, DM_DEVICE_RESUME, NULL);
		mixer_reap(&mapping.mixer);
		burst(&mapping);
		remove_when_idle(&mapping);
		while (mapping.mixer.in_flight)
			mixer_reap(&mapping.mixer);
		await_removal(&mapping);
	}
	mixer_verify(&mapping.mixer, args[2]);
	return 0;
}

static int64_t microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Keeps requests in flight from shortly before the key's one second is over until @until. */
static void work_towards_expiry(struct mapping *mapping, int64_t keyed_at, int64_t until)
{
	int64_t pause = keyed_at + 950000 - microseconds();

	if (pause > 0)
		usleep(pause);
	for (burst(mapping); microseconds() < until; burst(mapping))
		mixer_reap(&mapping->mixer);
}

/* The wipe loses some races with a removal, so the child's failure means nothing by itself. */
static void wipe_in_background(struct mapping *mapping)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		mixer_close(&mapping->mixer);
		command(mapping, DM_DEVICE_TARGET_MSG, "key wipe");
		_exit(0);
	}
}

static void finish_requests(struct mapping *mapping, const char *key_set)
{
	while (mapping->mixer.in_flight) {
		command(mapping, DM_DEVICE_STATUS, NULL);
		if (mapping->locked)
			command(mapping, DM_DEVICE_TARGET_MSG, key_set);
		mixer_reap(&mapping->mixer);
	}
}

enum rival {
	RIVAL_IO,
	RIVAL_RELOAD,
	RIVAL_KEY_SET,
	RIVAL_REMOVAL,
	RIVALS
};

/* Returns whether the key went away. */
static bool race_with_requests(struct mapping *mapping, enum rival rival, bool timer,
			       const char *key_set)
{
	struct mixer *mixer = &mapping->mixer;
	uint32_t events = mapping->info.event_nr;
	int64_t keyed_at = microseconds();
	int status;

	/* A table loaded now expires at about the same time as the live one. */
	if (rival == RIVAL_RELOAD)
		command(mapping, DM_DEVICE_RELOAD, NULL);
	if (timer) {
		work_towards_expiry(mapping, keyed_at,
				    keyed_at + 995000 + (int64_t)mixer_draw(mixer, 60000));
	} else {
		wipe_in_background(mapping);
		for (uint64_t turns = mixer_draw(mixer, 3); turns; turns--) {
			burst(mapping);
			mixer_reap(mixer);
		}
		burst(mapping);
	}

	if (rival == RIVAL_RELOAD)
		command(mapping, DM_DEVICE_RESUME, NULL);
	else if (rival == RIVAL_KEY_SET)
		command(mapping, DM_DEVICE_TARGET_MSG, key_set);
	if (!timer && (wait(&status) < 0 || status))
		errx(1, "key wipe failed");
	finish_requests(mapping, key_set);
	command(mapping, DM_DEVICE_INFO, NULL);
	return mapping->info.event_nr != events;
}

/* Returns just as the wipe starts, give or take a few milliseconds. */
static void approach_wipe(struct mapping *mapping, bool timer)
{
	if (!timer)
		wipe_in_background(mapping);
	usleep((timer ? 985000 : 0) + mixer_draw(&mapping->mixer, 25000));
}

/* Prints in how many rounds the key went away under I/O. */
int race_main(char **args)
{
	struct mapping mapping = describe(args);
	bool timer = !strcmp(args[5], "timer");
	unsigned int lockings = 0;
	char key_set[256];

	snprintf(key_set, sizeof(key_set), "key set %s", args[4]);
	for (uint64_t round = 0; round < number(args[3]); round++) {
		create(&mapping, args[2]);
		command(&mapping, DM_DEVICE_TARGET_MSG, key_set);
		if (round % RIVALS == RIVAL_REMOVAL)
			approach_wipe(&mapping, timer);
		else
			lockings += race_with_requests(&mapping, round % RIVALS, timer, key_set);
		remove_when_idle(&mapping);
		wait(NULL);
		await_removal(&mapping);
		mixer_verify(&mapping.mixer, args[2]);
	}
	printf("%u\n", lockings);
	return 0;
}

/* Loads each table, of one or more lines, and expects the kernel to refuse it. */
int refuse_main(char **args)
{
	for (char **table = args + 1; *table; table++) {
		struct dm_task *task = new_task(DM_DEVICE_RELOAD, args[0]);

		for (char *line = strtok(*table, "\n"); line; line = strtok(NULL, "\n")) {
			uint64_t start = strtoull(line, &line, 10),
				 length = strtoull(line, &line, 10);
			char *params = line + 1, *target = strsep(&params, " ");

			dm_task_add_target(task, start, length, target, params ? params : "");
		}
		if (dm_task_run(task))
			errx(1, "table %td was accepted", table - args);
		dm_task_destroy(task);
	}
	return 0;
}
