// SPDX-License-Identifier: GPL-2.0-or-later
/* host_state [picky]: write this process's state to "before" and "after" the library's work. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include "workload.h"

static unsigned int path_lookups;

/* These two stand in for libc's, in every library. */
char *getenv(const char *name)
{
	size_t length = strlen(name);

	if (!strcmp(name, "PATH"))
		path_lookups++;
	for (char **entry = environ; entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

char *secure_getenv(const char *name)
{
	return getenv(name);
}

static void on_signal(int number)
{
	(void)number;
}

static void note_process(FILE *out)
{
	char folder[4096];
	mode_t mask = umask(0);
	sigset_t blocked;

	umask(mask);
	fprintf(out, "umask %o\nfolder %s\n", mask, getcwd(folder, sizeof(folder)));
	fprintf(out, "PATH was read %u times\n", path_lookups);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (!sigaction(number, NULL, &action))
			fprintf(out, "signal %d: %p %#x %d\n", number, (void *)action.sa_handler,
				action.sa_flags, sigismember(&blocked, number));
	}
	for (int fd = 0; fd < 1024; fd++) {
		char link[32], path[4096] = "";

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (fd != fileno(out) && readlink(link, path, sizeof(path) - 1) > 0)
			fprintf(out, "descriptor %d: %s, %s on exec, %#x\n", fd, path,
				fcntl(fd, F_GETFD) & FD_CLOEXEC ? "close" : "keep",
				fcntl(fd, F_GETFL));
	}
}

static int note_provider(OSSL_PROVIDER *provider, void *out)
{
	return fprintf(out, "provider %s\n", OSSL_PROVIDER_get0_name(provider)) > 0;
}

static void note_openssl(FILE *out)
{
	EVP_MD *md4;

	for (unsigned long error; (error = ERR_get_error());)
		fprintf(out, "error %#lx\n", error);
	fprintf(out, "context %p\n", (void *)OSSL_LIB_CTX_set0_default(NULL));
	OSSL_PROVIDER_do_all(NULL, note_provider, out);
	/* OpenSSL 3.0 cannot tell the default properties. A picky host's rule this out. */
	md4 = EVP_MD_fetch(NULL, "MD4", NULL);
	fprintf(out, "MD4 is %s\n", md4 ? "allowed" : "refused");
	EVP_MD_free(md4);
	ERR_clear_error();
}

static void note(const char *path)
{
	FILE *out = fopen(path, "w");

	if (!out)
		exit(1);
	note_process(out);
	note_openssl(out);
	fclose(out);
}

static void leave_errors(void)
{
	ERR_raise(ERR_LIB_USER, 1);
	ERR_raise(ERR_LIB_USER, 2);
}

int main(int argc, char **argv)
{
	const int handled[] = { SIGHUP, SIGINT, SIGPIPE, SIGALRM, SIGTERM, SIGCHLD, SIGXFSZ };
	sigset_t blocked;

	(void)argv;
	for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
		sigaction(handled[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigaddset(&blocked, SIGTERM);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	umask(027);
	if (open("key", O_RDONLY) < 0 || !OSSL_PROVIDER_load(NULL, "default"))
		return 1;
	if (argc > 1 && (!OSSL_PROVIDER_load(NULL, "legacy") ||
			 !EVP_set_default_properties(NULL, "provider=default")))
		return 1;

	leave_errors();
	note("before");
	leave_errors();
	workload("one", "ext4");
	note("after");
	return 0;
}
