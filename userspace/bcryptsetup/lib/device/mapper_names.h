/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names in /dev/mapper that udev does not look after. The kernel gives a device's number to the
 * next one made, so a name that outlives its device soon leads to somebody else's data.
 */
#ifndef BC_DEVICE_MAPPER_NAMES_H
#define BC_DEVICE_MAPPER_NAMES_H

#include <sys/types.h>

#include "base/util.h"

#define BC_MAPPER "/dev/mapper"
#define BC_INNER_PREFIX "bcrypt-inner-" /* names the layers of lib/backends/dm/delegated.h */

/* Whether anything has @name, other than the node of a mapping that is gone. */
bool bc_mapper_is_taken(const char *name);
/* Whether @name is a node, where udev would have made a link. */
bool bc_mapper_is_node(const char *name);
/* Remove @name if it is the node of a mapping that is gone. */
void bc_mapper_tidy(const char *name);

/* Links to loop devices. Making one sets errno; the others leave any other link alone. */
int bc_mapper_link(const char *name, dev_t loop);
void bc_mapper_unlink(const char *name, dev_t loop);
/* Make it lead nowhere. Were it removed, a write to its path would create a file and succeed. */
void bc_mapper_break(const char *name, dev_t loop);

/* @devno has just been given to a new device, so no older name may lead to it. */
void bc_mapper_disown(dev_t devno);

#endif
