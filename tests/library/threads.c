// SPDX-License-Identifier: GPL-2.0-or-later
/* Two contexts in two threads, from the library's very first call on. */
#include <pthread.h>

#include "workload.h"

static void *work(void *name)
{
	workload(name, NULL);
	return NULL;
}

int main(void)
{
	pthread_t one, two;

	return pthread_create(&one, NULL, work, "one") || pthread_create(&two, NULL, work, "two") ||
	       pthread_join(one, NULL) || pthread_join(two, NULL);
}
