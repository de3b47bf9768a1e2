/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One request to a server that nothing has authenticated, at a URL that nothing has either. */
#ifndef BC_TANG_HTTP_H
#define BC_TANG_HTTP_H

#include "libexec/token/serve.h"

#define BC_TANG_ANSWER_MAX (64 * BC_KIB)

struct bc_tang_answer {
	bool not_found; /* status 404 */
	size_t size, header_size;
	char body[BC_TANG_ANSWER_MAX];
};

/* Gets @path below the job's URL, or posts @jwk there. Any status but 200 and 404 is a failure. */
int bc_tang_request(struct bc_token_job *job, const char *path, const char *jwk,
		    struct bc_tang_answer *answer);

/* A long URL is cut, to leave room for the cause. */
#define bc_tang_fail(job, why, format, ...)                                               \
	bc_token_fail(job, why, "the Tang server %.200s " format, (job)->record.tang.url, \
		      ##__VA_ARGS__)

#endif
