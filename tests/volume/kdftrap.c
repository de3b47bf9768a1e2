// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An LD_PRELOAD library that watches PBKDF2, and makes up the CPU time: a microsecond an iteration.
 *
 *	KDFTRAP_LOG=path	add a line there, the iterations, for each derivation
 *	KDFTRAP_SLOW=micros	count two until then; and skip the work, which gives other keys
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <openssl/evp.h>

static clock_t made_up;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	__typeof__(clock_gettime) *real = dlsym(RTLD_NEXT, "clock_gettime");

	if (clock_id != CLOCK_THREAD_CPUTIME_ID)
		return real(clock_id, tp);
	*tp = (struct timespec){ made_up / 1000000, made_up % 1000000 * 1000 };
	return 0;
}

int PKCS5_PBKDF2_HMAC(const char *pass, int passlen, const unsigned char *salt, int saltlen,
		      int iter, const EVP_MD *digest, int keylen, unsigned char *out)
{
	__typeof__(PKCS5_PBKDF2_HMAC) *real = dlsym(RTLD_NEXT, "PKCS5_PBKDF2_HMAC");
	const char *slow = getenv("KDFTRAP_SLOW"), *path = getenv("KDFTRAP_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (log) {
		fprintf(log, "%d\n", iter);
		fclose(log);
	}
	made_up += slow && made_up < strtol(slow, NULL, 10) ? 2L * iter : iter;
	return real(pass, passlen, salt, saltlen, slow ? 1 : iter, digest, keylen, out);
}
