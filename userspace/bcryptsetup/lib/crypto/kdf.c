// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/kdf.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

#include <openssl/evp.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/openssl_errors.h"
#include "base/secure_memory.h"
#include "lib/crypto/primitives.h"
#include "lib/crypto/memory_hard.h"

/* Timing never gives less than these, however slow the machine or short the time asked for. */
#define PBKDF2_ITERATIONS_FLOOR 210000
#define ARGON2_PASSES_FLOOR 3
#define ARGON2_MEMORY_FLOOR (64 * 1024)

#define ARGON2_MEMORY_DEFAULT (1024 * 1024)
#define ARGON2_LANES_DEFAULT 4
#define TRIAL_SECONDS 0.05
#define TRIALS_MAX 6
#define MS_PER_TRIAL 400 /* of the time asked for */

int bc_kdf_derive(uint8_t output[BC_KDF_OUTPUT_SIZE], const uint8_t input[BC_KDF_INPUT_SIZE],
		  const struct bc_profile *profile)
{
	BC_OPENSSL_SCOPE;

	bc_debug("running %s: %u iterations, %u KiB, %u lanes", bc_kdf_name(profile->algorithm),
		 profile->iterations, profile->memory_kib, profile->lanes);
	if (profile->algorithm == BC_KDF_ARGON2ID)
		return bc_argon2id((struct bc_secret){ output, BC_KDF_OUTPUT_SIZE },
				   (struct bc_secret){ (uint8_t *)input, BC_KDF_INPUT_SIZE },
				   profile->salt, BC_SALT_SIZE,
				   (struct bc_argon2_cost){ profile->iterations,
							    profile->memory_kib, profile->lanes });
	if (profile->algorithm != BC_KDF_PBKDF2)
		return bc_fail_as(
			BCS_UNSUPPORTED_FEATURE,
			"some key uses a KDF that this release does not know; use another, "
			"or upgrade bcryptsetup");
	if (!PKCS5_PBKDF2_HMAC((const char *)input, BC_KDF_INPUT_SIZE, profile->salt, BC_SALT_SIZE,
			       (int)profile->iterations, EVP_sha512(), BC_KDF_OUTPUT_SIZE, output))
		return bc_fail_crypto("PBKDF2");
	return 0;
}

uint64_t bc_kdf_work(const struct bc_profile *profile)
{
	return (uint64_t)profile->iterations * MAX(profile->memory_kib, 1);
}

const char *bc_kdf_name(uint32_t algorithm)
{
	return algorithm == BC_KDF_PBKDF2   ? "pbkdf2" :
	       algorithm == BC_KDF_ARGON2ID ? "argon2id" :
					      "unknown";
}

static uint32_t usable_cpus(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) ? MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) :
							 CPU_COUNT(&set);
}

static double cpu_seconds(clockid_t clock)
{
	struct timespec used = { 0 };

	clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

/*
 * By CPU time for each thread, so that a busy machine does not make a key weaker. With several
 * lanes, only the whole process can be timed. That counts the host's other threads too, so the
 * result is capped at the time that really passed.
 */
static int time_trial(const struct bc_profile *trial, double *seconds)
{
	static const uint8_t input[BC_KDF_INPUT_SIZE];
	uint32_t threads = MIN(MAX(trial->lanes, 1), usable_cpus());
	uint8_t output[BC_KDF_OUTPUT_SIZE];
	clockid_t clock = trial->lanes > 1 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID;
	double start = bc_clock(), cpu_start = cpu_seconds(clock);
	int err = bc_kdf_derive(output, input, trial);

	*seconds = (cpu_seconds(clock) - cpu_start) / threads;
	if (trial->lanes > 1)
		*seconds = MIN(*seconds, bc_clock() - start);
	return err;
}

/*
 * How much work, by bc_kdf_work(), this machine does in @milliseconds. A CPU that is still waking
 * up, or shares its core, stretches even CPU time. Nothing shrinks it, so the fastest trial counts.
 */
static int measure(const struct bc_profile *like, uint32_t milliseconds, uint64_t *work)
{
	unsigned int trials = MIN(1 + milliseconds / MS_PER_TRIAL, TRIALS_MAX);
	struct bc_profile trial = *like;
	double seconds, rate = 0;

	trial.memory_kib = MIN(like->memory_kib, ARGON2_MEMORY_FLOOR);
	trial.iterations = trial.memory_kib ? 2 : 8192;
	while (trials) {
		int err = time_trial(&trial, &seconds);

		if (err)
			return err;
		if (seconds < TRIAL_SECONDS && bc_kdf_work(&trial) < BC_KDF_WORK_MAX) {
			trial.iterations *= 2;
			continue;
		}
		rate = MAX(rate, (double)bc_kdf_work(&trial) / MAX(seconds, TRIAL_SECONDS));
		trials--;
	}
	*work = (uint64_t)MIN(rate * milliseconds / 1000, BC_KDF_WORK_MAX);
	return 0;
}

/* The profile before any timing. */
static struct bc_profile untimed(const struct bc_kdf_request *request)
{
	uint64_t half_of_ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2048;

	if (request->algorithm != BC_KDF_ARGON2ID)
		return (struct bc_profile){
			.algorithm = BC_KDF_PBKDF2,
			.iterations = request->iterations ?: PBKDF2_ITERATIONS_FLOOR,
		};
	return (struct bc_profile){
		.algorithm = BC_KDF_ARGON2ID,
		.iterations = request->iterations ?: ARGON2_PASSES_FLOOR,
		.memory_kib = request->memory_kib ?: MIN(ARGON2_MEMORY_DEFAULT, half_of_ram),
		.lanes = request->lanes ?: MIN(ARGON2_LANES_DEFAULT, usable_cpus()),
	};
}

int bc_kdf_check(const struct bc_kdf_request *request)
{
	struct bc_profile profile = untimed(request);
	const char *fault = bc_profile_check(&profile);

	if (request->algorithm != BC_KDF_ARGON2ID && (request->memory_kib || request->lanes))
		return bc_fail(-EINVAL, "PBKDF2 takes no memory or lanes; add {pbkdf} argon2id");
	if (request->iterations && request->milliseconds)
		return bc_fail(-EINVAL, "give {milliseconds} or {iterations}, not both");
	return fault ? bc_fail(-EINVAL, "%s", fault) : 0;
}

int bc_kdf_tune(struct bc_profile *profile, const struct bc_kdf_request *request)
{
	uint64_t work;
	int err = bc_kdf_check(request);

	*profile = untimed(request);
	if (!err)
		err = bc_random(profile->salt, sizeof(profile->salt));
	if (err || request->iterations)
		return err;
	err = measure(profile, request->milliseconds ?: BC_KDF_DEFAULT_MS, &work);
	if (err)
		return err;
	/* Memory is what costs an attacker most, so the time goes there first. */
	if (profile->memory_kib && !request->memory_kib)
		profile->memory_kib =
			MIN(profile->memory_kib,
			    MAX(ROUND_DOWN(work / ARGON2_PASSES_FLOOR, 1024), ARGON2_MEMORY_FLOOR));
	profile->iterations = MAX(profile->iterations, work / MAX(profile->memory_kib, 1));
	return 0;
}

static bool can_join(const struct bc_profile *profile, const struct bc_profile *wanted,
		     const struct bc_kdf_request *request)
{
	uint64_t work = bc_kdf_work(profile), wanted_work = bc_kdf_work(wanted);

	if (profile->algorithm != wanted->algorithm ||
	    (request->lanes && profile->lanes != wanted->lanes) ||
	    (request->memory_kib && profile->memory_kib != wanted->memory_kib))
		return false;
	if (request->iterations)
		return profile->iterations == wanted->iterations &&
		       profile->memory_kib == wanted->memory_kib;
	/* Timing is noisy, hence the factor of two; but a forced, weak profile is never inherited. */
	if (profile->memory_kib ? profile->iterations < ARGON2_PASSES_FLOOR ||
					  profile->memory_kib < wanted->memory_kib / 2 :
				  profile->iterations < PBKDF2_ITERATIONS_FLOOR)
		return false;
	return work >= wanted_work / 2 && (!request->milliseconds || work <= wanted_work * 2);
}

int bc_kdf_choose(struct bc_profile *profile, const struct bc_kdf_request *request,
		  const struct bc_profile *existing)
{
	bool no_wishes = !request->algorithm && !request->iterations;
	struct bc_kdf_request wanted = *request;
	int err;

	/* A volume is as weak as its weakest key: do not undo its owner's choice by default. */
	for (size_t i = 0; no_wishes && i < BC_PROFILES; i++)
		if (existing[i].algorithm == BC_KDF_ARGON2ID)
			wanted.algorithm = BC_KDF_ARGON2ID;
	err = bc_kdf_tune(profile, &wanted);
	for (size_t i = 0; !err && i < BC_PROFILES; i++) {
		if (can_join(&existing[i], profile, &wanted)) {
			*profile = existing[i];
			break;
		}
	}
	return err;
}
