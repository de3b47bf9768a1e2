// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

#define SURVEY HELPER_DIR "/initramfs-survey"
#define REBUILD HELPER_DIR "/initramfs-rebuild"

/* The survey's words, in the order of enum bc_kernel_fact. */
static const char *const fact_words[] = {
	"built-in",   "module",	      "parameter",   "unreadable",
	"image-rule", "image-module", "image-stock",
};

struct survey {
	struct bc_kernels *kernels;
	int err;
};

static bool parse_kernel(struct bc_kernel *kernel, char *words)
{
	const char *release = strsep(&words, " "), *image = strsep(&words, " "), *word;

	*kernel = (struct bc_kernel){ 0 };
	while ((word = strsep(&words, " ")))
		for (size_t i = 0; i < ARRAY_SIZE(fact_words); i++)
			if (!strcmp(word, fact_words[i]))
				kernel->facts |= 1u << i;
	return image && bc_text_copy(kernel->release, sizeof(kernel->release), release) &&
	       bc_text_copy(kernel->image, sizeof(kernel->image), *image == '/' ? image : "");
}

static void add_kernel(char *line, void *context)
{
	struct survey *survey = context;
	struct bc_kernels *kernels = survey->kernels;
	struct bc_kernel *list;

	if (!bc_text_after(line, "kernel ")) {
		bc_warn("%s", line);
		return;
	}
	line += strlen("kernel ");
	list = reallocarray(kernels->list, kernels->count + 1, sizeof(*list));
	if (!list) {
		survey->err = bc_fail_memory();
		return;
	}
	kernels->list = list;
	if (!parse_kernel(&list[kernels->count++], line))
		survey->err = bc_fail(
			-EINVAL,
			"/lib/modules/%s is not the name of a kernel release; move it away", line);
}

static bool is_chroot(void)
{
	struct stat ours, systems;

	return stat("/", &ours) || stat("/proc/1/root", &systems) ||
	       ours.st_dev != systems.st_dev || ours.st_ino != systems.st_ino;
}

int bc_kernels_survey(struct bc_kernels *kernels)
{
	struct survey survey = { kernels, 0 };
	struct utsname running = { 0 };

	*kernels = (struct bc_kernels){ 0 };
	if (access(SURVEY, X_OK))
		return bc_fail(-ENOENT, SURVEY " is missing; install bcryptsetup with its hooks");
	if (bc_process_read((const char *const[]){ SURVEY, NULL }, -1, add_kernel, &survey))
		return bc_fail(-EIO, "cannot list the installed kernels: %s", bc_error_message());
	if (!is_chroot())
		uname(&running);
	for (size_t i = 0; !survey.err && i < kernels->count; i++)
		if (!strcmp(kernels->list[i].release, running.release))
			kernels->running = &kernels->list[i];
	return survey.err;
}

void bc_kernels_free(struct bc_kernels *kernels)
{
	free(kernels->list);
	*kernels = (struct bc_kernels){ 0 };
}

const char *bc_kernel_obstacle(const struct bc_kernel *kernel)
{
	if (kernel->facts & BC_KERNEL_BUILT_IN)
		return "dm-crypt is built into this kernel";
	if (!(kernel->facts & BC_KERNEL_MODULE))
		return "this kernel has no dm-bcrypt module; install dm-bcrypt-dkms and its headers";
	if (!(kernel->facts & BC_KERNEL_PARAMETER))
		return "this kernel's dm-bcrypt module is too old; upgrade dm-bcrypt-dkms";
	return NULL;
}

/* Another package's hook may say that the image will not find the root. */
static void pass_on_warning(char *line, void *context)
{
	if (bc_text_after(line, "W: ") || strstr(line, "[W]: ") || strstr(line, "WARNING: ") ||
	    strstr(line, "ERROR: "))
		bc_warn("%s: %s", (const char *)context, line);
}

int bc_kernel_rebuild_image(const struct bc_kernel *kernel, int lock)
{
	const char *const argv[] = { REBUILD, kernel->release, NULL };

	if (bc_process_read(argv, lock, pass_on_warning, (void *)kernel->image))
		return bc_fail(-EIO, "cannot rebuild %s (%s)", kernel->image, bc_error_message());
	return 0;
}
