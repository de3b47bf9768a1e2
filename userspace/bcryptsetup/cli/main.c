// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/host.h"
#include "cli/help.h"
#include "cli/library.h"
#include "cli/parse.h"

static int exit_code(int err)
{
	switch (-err) {
	case EKEYREJECTED:
	case EACCES:
	case EPERM:
		return 2;
	case ENOMEM:
		return 3;
	case ENODEV:
	case EBADMSG:
	case EPROTONOSUPPORT:
		return 4;
	case EBUSY:
	case EEXIST:
		return 5;
	default:
		return 1;
	}
}

static int protect_process(void)
{
	/*
	 * Were one of these closed, a volume could get its number and receive our messages. Input
	 * and output are opened the wrong way round, so that to use them is still an error.
	 */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY) != fd)
			return bc_fail_errno("cannot open /dev/null");
	if (prctl(PR_SET_DUMPABLE, 0))
		return bc_fail_errno("cannot turn core dumps off");
#ifdef BC_PORTABLE
	/* This machine's openssl.cnf is for its own OpenSSL, and may name modules to load. */
	if (!OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
		return bc_fail(-EIO, "cannot start OpenSSL");
#endif
	return 0;
}

static int run(int argc, char **argv)
{
	const struct cli_verb *verb;
	struct cli_call call;
	int err = protect_process() ?: cli_parse(argc, argv, &verb, &call);

	if (err)
		return err;
	if (opt_version.given)
		puts("bcryptsetup " BCRYPTSETUP_VERSION);
	else if (opt_help.given)
		cli_help(verb);
	else
		err = cli_run(verb, &call) ?: cli_report_finish();
	if ((fflush(stdout) || ferror(stdout)) && err >= 0)
		return bc_fail(-EIO, "cannot write to standard output; check where it leads");
	if (!err && opt_verbose.given)
		bc_note("done");
	return err;
}

/* A mistake on the command line may come before the option itself is parsed. */
static bool asks_for_json(char **argv)
{
	for (; *argv && strcmp(*argv, "--") != 0; argv++)
		if (!strcmp(*argv, "--json"))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	static struct bc_host host = { .params.log = cli_log };
	bool json = asks_for_json(argv);
	int err;

	bc_host_switch(&host);
	err = run(argc, argv);
	if (err >= 0)
		return err;
	opt_json.given |= json;
	cli_print_failure(err, exit_code(err));
	return exit_code(err);
}
