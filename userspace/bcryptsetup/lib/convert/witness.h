/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tying a record in a header file to its data: "The right data device" in conversion.md. */
#ifndef BC_CONVERT_WITNESS_H
#define BC_CONVERT_WITNESS_H

#include "lib/convert/converter.h"

/* For the present state and device. All zero for an attached volume, or if a piece cannot be read. */
int bc_witness_make(const struct bc_converter *converter, uint8_t witness[BC_DIGEST_SIZE]);

#endif
