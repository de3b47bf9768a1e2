/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * OpenSSL keeps a queue of errors for each thread. The host may use it, so we leave it as it was.
 */
#ifndef BC_BASE_OPENSSL_ERRORS_H
#define BC_BASE_OPENSSL_ERRORS_H

#include <openssl/err.h>

static inline void bc_openssl_pop_errors(const int *mark)
{
	(void)mark;
	ERR_pop_to_mark();
}

/* A declaration. When its block ends, the errors that were queued after it are dropped. */
#define BC_OPENSSL_SCOPE                                                                 \
	const int openssl_mark __attribute__((cleanup(bc_openssl_pop_errors), unused)) = \
		ERR_set_mark()

#endif
