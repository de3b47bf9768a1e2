/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libdevmapper keeps global state with no locks, and libcryptsetup uses it and has more of its own.
 * So our threads take turns at both. For the length of a turn, libdevmapper has our settings in
 * place of the host's. Turns may nest. Never log or call the host during one.
 */
#ifndef BC_BACKENDS_DM_TURN_H
#define BC_BACKENDS_DM_TURN_H

void bc_turn_begin(void);
void bc_turn_end(void);

/* Evaluate @call, which gives an int, in a turn. */
#define BC_IN_TURN(call) (bc_turn_begin(), bc_turn_end_with(call))
static inline int bc_turn_end_with(int result)
{
	bc_turn_end();
	return result;
}

/* During a turn: udev is stuck, so let neither library wait for it in the turns that follow soon. */
void bc_turn_give_up_on_udev(void);

#endif
