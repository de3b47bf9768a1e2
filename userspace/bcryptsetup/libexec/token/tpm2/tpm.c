// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tpm2/tpm.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tss2/tss2_rc.h>
#include <tss2/tss2_tctildr.h>

#include "base/text.h"

#define DEVICE_TCTI "device:"

static int find_device(struct bc_token_job *job)
{
	glob_t found = { 0 };
	int err = 0;

	if (glob("/dev/tpmrm[0-9]*", 0, NULL, &found))
		err = bc_token_fail(
			job, BCS_TOKEN_ABSENT,
			"this machine shows no TPM 2.0; see that the firmware has it on");
	else if (found.gl_pathc > 1)
		err = bc_token_fail(job, BCS_TOKEN_ABSENT,
				    "this machine has several TPMs; name one, such as %s",
				    found.gl_pathv[0]);
	else
		bc_text_copy(job->device, sizeof(job->device), found.gl_pathv[0]);
	globfree(&found);
	return err;
}

/* tpm2-tss would write a command to whatever it is given, even a disk or a file. */
static int check_device(struct bc_token_job *job, const char *path)
{
	struct stat st;

	if (stat(path, &st) || faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS))
		return bc_token_fail(job, BCS_TOKEN_ABSENT, "cannot open the TPM %.200s: %s%s",
				     path, strerror(errno),
				     errno == EACCES ? "; be root, or in the group tss" : "");
	if (!S_ISCHR(st.st_mode))
		return bc_token_fail(job, BCS_TOKEN_ABSENT,
				     "%.200s is no TPM; give auto, or a device such as /dev/tpmrm0",
				     path);
	return 0;
}

int bc_tpm_open(struct bc_tpm *tpm, struct bc_token_job *job)
{
	char tcti[sizeof(DEVICE_TCTI) + sizeof(job->device)];
	const char *path;
	int err = strcmp(job->device, "auto") ? 0 : find_device(job);

	*tpm = (struct bc_tpm){ .job = job };
	/* Its other levels show secrets. */
	setenv("TSS2_LOG", "all+error", 1);
	unsetenv("TSS2_LOGFILE");
	/* Not a bare name: the loader would take it for a library, or try defaults of its own. */
	path = job->device[0] == '/' || !strchr(job->device + 1, ':') ?
		       job->device :
		       bc_text_after(job->device, DEVICE_TCTI);
	bc_text_format(tcti, sizeof(tcti), "%s%s", path ? DEVICE_TCTI : "", path ?: job->device);
	if (!err && path)
		err = check_device(job, path);
	if (err)
		return err;
	if (Tss2_TctiLdr_Initialize(tcti, &tpm->tcti))
		return bc_token_fail(
			job, BCS_TOKEN_ABSENT,
			"no TPM answers at %.200s; check that, and that tpm2-tss's library "
			"libtss2-tcti-%.*s is installed",
			job->device, (int)MIN(strcspn(tcti, ":"), 20), tcti);
	return bc_tpm_check(tpm, Esys_Initialize(&tpm->esys, tpm->tcti, NULL), "be reached");
}

void bc_tpm_close(struct bc_tpm *tpm)
{
	while (tpm->handle_count)
		Esys_FlushContext(tpm->esys, tpm->handles[--tpm->handle_count]);
	if (tpm->esys)
		Esys_Finalize(&tpm->esys);
	if (tpm->tcti)
		Tss2_TctiLdr_Finalize(&tpm->tcti);
}

TSS2_RC bc_tpm_cause(TSS2_RC rc)
{
	return !(rc & TSS2_RC_LAYER_MASK) && rc & TPM2_RC_FMT1 ? rc & (TPM2_RC_FMT1 | 0x3f) : rc;
}

int bc_tpm_check(struct bc_tpm *tpm, TSS2_RC rc, const char *what)
{
	/* Any extension of a PCR, as by IMA, spoils a policy session that is under way. */
	if (rc == TPM2_RC_PCR_CHANGED)
		return bc_fail(-EAGAIN, "the TPM's PCRs keep changing; try again");
	if (rc == TPM2_RC_OBJECT_MEMORY || rc == TPM2_RC_SESSION_MEMORY)
		return bc_token_fail(
			tpm->job, BCS_TOKEN_UNREACHABLE,
			"the TPM is full of other programs' objects; try again, reach it "
			"through /dev/tpmrm0, or empty it with tpm2_flushcontext");
	if (rc == TPM2_RC_LOCKOUT)
		return bc_token_fail(
			tpm->job, BCS_TOKEN_LOCKED_OUT,
			"the TPM is locked after too many wrong PINs; wait, or reset it "
			"with `tpm2_dictionarylockout -c`");
	return rc ? bc_token_fail(tpm->job, BCS_TOKEN_UNREACHABLE, "the TPM cannot %s: %s", what,
				  Tss2_RC_Decode(rc)) :
		    0;
}

int bc_tpm_check_new(struct bc_tpm *tpm, TSS2_RC rc, const ESYS_TR *handle, const char *what)
{
	if (!rc && tpm->handle_count < BC_TPM_HANDLES)
		tpm->handles[tpm->handle_count++] = *handle;
	return bc_tpm_check(tpm, rc, what);
}

TPML_PCR_SELECTION bc_tpm_selection(uint32_t pcrs)
{
	return (TPML_PCR_SELECTION){
		.count = 1,
		.pcrSelections[0] = { .hash = TPM2_ALG_SHA256,
				      .sizeofSelect = BC_PCRS / 8,
				      .pcrSelect = { pcrs & 0xff, pcrs >> 8 & 0xff,
						     pcrs >> 16 & 0xff } },
	};
}

int bc_tpm_read_pcrs(struct bc_tpm *tpm, uint32_t pcrs, uint8_t values[BC_PCRS][BC_SHA256_SIZE])
{
	int err = 0;

	for (int pcr = 0; !err && pcr < BC_PCRS; pcr++) {
		const TPML_PCR_SELECTION selection = bc_tpm_selection(1U << pcr);
		TPML_DIGEST *read = NULL;

		if (!(pcrs >> pcr & 1))
			continue;
		err = bc_tpm_check(
			tpm,
			Esys_PCR_Read(tpm->esys, BC_NO_SESSIONS, &selection, NULL, NULL, &read),
			"read its PCRs");
		/* A policy on a bank that is off holds whatever is booted. */
		if (!err && (read->count != 1 || read->digests[0].size != BC_SHA256_SIZE))
			err = bc_token_fail(
				tpm->job, BCS_TOKEN_ABSENT,
				"the TPM has no SHA-256 PCRs; turn that bank on in the firmware");
		if (!err)
			memcpy(values[pcr], read->digests[0].buffer, BC_SHA256_SIZE);
		Esys_Free(read);
	}
	return err;
}

static int read_property(struct bc_tpm *tpm, TPM2_PT property, uint32_t *value)
{
	TPMS_CAPABILITY_DATA *data = NULL;
	int err =
		bc_tpm_check(tpm,
			     Esys_GetCapability(tpm->esys, BC_NO_SESSIONS, TPM2_CAP_TPM_PROPERTIES,
						property, 1, NULL, &data),
			     "count its wrong PINs");

	*value = err ? 0 : data->data.tpmProperties.tpmProperty[0].value;
	Esys_Free(data);
	return err;
}

int bc_tpm_check_lockout(struct bc_tpm *tpm)
{
	uint32_t used, allowed;
	int err = read_property(tpm, TPM2_PT_LOCKOUT_COUNTER, &used) ?:
			  read_property(tpm, TPM2_PT_MAX_AUTH_FAIL, &allowed);

	if (err)
		return err;
	tpm->job->tries_left = used < allowed ? (int)MIN(allowed - used, INT32_MAX) : 0;
	return bc_tpm_check(tpm, tpm->job->tries_left ? 0 : TPM2_RC_LOCKOUT, "");
}
