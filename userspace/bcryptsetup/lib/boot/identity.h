/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which volumes the initramfs has unlocked: "The boot PCR" in format-spec/tokens.md. The notes lie
 * in /run, and so outlast the initramfs. Only root reads them, since one would let a guess at a plain
 * volume's passphrase be checked.
 */
#ifndef BC_BOOT_IDENTITY_H
#define BC_BOOT_IDENTITY_H

#include "base/secure_memory.h"
#include "lib/codec/token_record.h"

#define BC_IDENTITY_FOLDER "/run/bcryptsetup-boot"

int bc_identity_note(const char *name, struct bc_secret volume_key);
/* Over all the notes. Returns how many there are. */
int bc_identity_digest(uint8_t digest[BC_SHA256_SIZE]);

#endif
