/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adding the tail bands' space to a device, and taking it away: "The length note" in conversion.md. */
#ifndef BC_CONVERT_TAIL_H
#define BC_CONVERT_TAIL_H

#include "lib/device/device.h"

enum bc_note_kind {
	BC_NOTE_MAKING = 1,
	BC_NOTE_REMOVING
};

/* @end is where band 3 ends. A file that is shorter grows to that. */
int bc_tail_note(struct bc_device *device, enum bc_note_kind kind, uint64_t length, uint64_t end);
/* False if the device has no note of that kind. A header file may have bands at its start. */
bool bc_tail_read_note(struct bc_device *device, enum bc_note_kind kind, bool header_file,
		       uint64_t *length);
int bc_tail_clear_notes(struct bc_device *device, uint64_t end);

/* Overwrites the two bands that end at @end, and cuts a file to @length. */
int bc_tail_remove(struct bc_device *device, uint64_t length, uint64_t end);

#endif
