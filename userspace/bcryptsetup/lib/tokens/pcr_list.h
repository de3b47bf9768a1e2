/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of PCRs, as systemd-cryptenroll takes them: "0+7", "0,7" or "secure-boot-policy". */
#ifndef BC_TOKENS_PCR_LIST_H
#define BC_TOKENS_PCR_LIST_H

#include "lib/codec/token_record.h"

struct bc_pcr_text {
	char text[3 * BC_PCRS];
};

/* A bit for each. @setting, such as "{tpm2_pcrs}", is for the message. */
int bc_pcr_list_parse(const char *text, const char *setting, uint32_t *pcrs);
struct bc_pcr_text bc_pcr_list_text(uint32_t pcrs);

#endif
