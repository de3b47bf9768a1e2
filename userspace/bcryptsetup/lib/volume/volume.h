/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A volume of our own format on a device: reading and unlocking it (format-spec/reading.md). */
#ifndef BC_VOLUME_VOLUME_H
#define BC_VOLUME_VOLUME_H

#include "lib/cipher/layout.h"
#include "lib/codec/token_record.h"
#include "lib/device/device.h"
#include "lib/crypto/credential.h"
#include "lib/crypto/master_key.h"

/* The four usual offsets, the tail bands that each header may point to, and a salvaged band. */
#define BC_EXAMINED_MAX 16
#define BC_ANY_SLOT (-1)
#define BC_UUID_TEXT_SIZE 37
#define BC_INTEGRITY_NAME "hmac-sha256"

struct bc_band {
	uint64_t offset;
	enum bc_header_class class;
	const char *fault; /* if invalid */
	bool unreadable; /* in part; those bytes are zero here */
	bool ours; /* valid or unsupported, and of this volume */
	bool whole; /* valid, and its locks match its digests */
	bool authentic; /* once the volume is unlocked */
	struct bc_header header;
	uint8_t *bytes; /* the header, then the lock field */
};

/* What unlocking yields. It lies in locked memory. */
struct bc_volume_keys {
	struct bc_master master;
	struct bc_sealed sealed;
	int slot; /* the caller's */
	struct bc_lock_key lock_key;
	unsigned int position;
	uint8_t lock[BC_LOCK_KEPT];
	struct bc_token_record token; /* if that is a token key: the record that worked */
};

/* How to read a volume. All zero is the usual way. */
struct bc_volume_access {
	struct bc_range window; /* where on the device it lies, if the length is not 0 */
	bool force; /* go on in spite of a doubt: see "Overrides" in format-spec/reading.md */
	bool repair; /* salvage damaged headers, and go on past a conflict */
	bool ending; /* it is to be destroyed, so a partly erased volume will do */
	bool converting; /* the caller is that conversion, and so may change the bands during it */
	bool header_only; /* the user named the device as a header file or a backup */
};

struct bc_volume {
	struct bc_device *device; /* holds the bands; the caller's */
	struct bc_volume_access access;

	struct bc_band *bands[BC_EXAMINED_MAX]; /* in the order examined */
	unsigned int band_count;
	bool read_failed;

	/* Unauthenticated while @keys is NULL. A change edits @header, @locks and @keys. */
	const struct bc_band *reference;
	struct bc_header header;
	uint8_t *locks;
	struct bc_volume_keys *keys;
	bool conflict;
};

struct bc_identity {
	enum bc_header_class class; /* the best found; absent means "not ours" */
	/* These are set if the class is valid, and are not authenticated. */
	enum bc_kind kind;
	enum bc_state state;
	bool backup;
	bool first_band_valid;
	bool has_later_band; /* one that a later release wrote */
	char uuid[BC_UUID_TEXT_SIZE];
	char label[BC_LABEL_MAX + 1];
};

/* Takes no lock. Fails only if memory is out, or if nothing was found and a read failed. */
int bc_volume_identify(struct bc_device *device, struct bc_identity *identity);
/*
 * The same, but where that finds nothing it spends up to five seconds looking for the tail bands of
 * a volume that has lost its start, on a device that has grown since.
 */
int bc_volume_identify_thoroughly(struct bc_device *device, struct bc_identity *identity);

/*
 * Finds the bands. Fails unless a header is valid: -ENODEV if the device is not ours, -EBADMSG if
 * it is damaged, -EPROTONOSUPPORT if it is newer. Holds the metadata lock only while it reads.
 */
int bc_volume_read(struct bc_volume **volume, struct bc_device *device,
		   const struct bc_volume_access *access);
/* Wipes the keys. Takes NULL. */
void bc_volume_free(struct bc_volume *volume);

/* "erased" or "destroyed" if the newest bands say so, while older ones still hold keys; or NULL. */
const char *bc_volume_partly_erased(const struct bc_volume *volume);
/* Fails if that is so, whatever ->access allows. */
int bc_volume_check_no_remnant(const struct bc_volume *volume);
/* Fails if the volume is erased, even partly, or keyless swap, so that no secret is asked in vain. */
int bc_volume_check_keyed(const struct bc_volume *volume);
bool bc_volume_is_swap(const struct bc_volume *volume);
/* -EKEYREJECTED for a wrong secret, and for one of another slot unless @slot is BC_ANY_SLOT. */
int bc_volume_unlock(struct bc_volume *volume, struct bc_credential *credential, int slot);
/* The distinct challenges that are worth an answer, the commonest first. Returns how many. */
unsigned int bc_volume_challenges(const struct bc_volume *volume,
				  const uint8_t *challenges[BC_EXAMINED_MAX]);

enum bc_health {
	BC_BAND_GOOD,
	BC_BAND_STALE,
	BC_BAND_DAMAGED,
	BC_BAND_UNUSED /* a conversion has put something else there */
};

/* Of band 0 to 3. @why, unless NULL, gets a few words on what is wrong. */
enum bc_health bc_volume_health(const struct bc_volume *volume, unsigned int band,
				const char **why);
unsigned int bc_volume_count_bands(const struct bc_volume *volume, enum bc_health health);
/* Those that are stale or damaged. */
unsigned int bc_volume_count_bad_bands(const struct bc_volume *volume);
const char *bc_health_name(enum bc_health health);

/*
 * The data of an unlocked volume. @data is ->device, or another with a header file or a backup.
 * Of a half-converted volume, this is only the main form: see lib/convert/converter.h.
 * Keyless swap needs no unlocking, and gives a layout of type "swap" with no cipher and no key.
 */
int bc_volume_layout(const struct bc_volume *volume, struct bc_device *data,
		     struct bc_layout *layout);
/* The same with none of the checks: for the volume key alone, or to finish the volume. */
int bc_volume_describe(const struct bc_volume *volume, struct bc_layout *layout);
/* Only the check that @data is the right kind of device, which takes no key. */
int bc_volume_check_data_device(const struct bc_volume *volume, const struct bc_device *data);
/* Whether that data may be written. -EROFS for a lost partition, which is only read. */
int bc_volume_check_data_writable(const struct bc_volume *volume, struct bc_device *data);
/* The part of that which does not look at the data's device. */
int bc_volume_check_writable(const struct bc_volume *volume);
/* Only the check that a header from elsewhere suits @data, were there @size bytes of data. */
int bc_volume_check_pairing(const struct bc_volume *volume, struct bc_device *data, uint64_t size);
/* Refuses a backup whose volume on @data has been, or is being, re-encrypted. Passes anything else. */
int bc_volume_check_backup_current(const struct bc_volume *volume, struct bc_device *data);
/* Refuses a half-converted volume, and says how to finish it. */
int bc_volume_check_unconverted(const struct bc_volume *volume);
/* Whether @data starts with the ciphertext that it had when this detached header was last keyed. */
bool bc_volume_knows_start(const struct bc_volume *volume, struct bc_device *data);
/* For a new detached header: lets that check pass whatever @data holds around the volume now. */
int bc_volume_note_host(struct bc_volume *volume, struct bc_device *data);

/* Text, or NULL for a random UUID. */
int bc_uuid_parse(uint8_t uuid[BC_ID_SIZE], const char *text);
void bc_uuid_text(char text[BC_UUID_TEXT_SIZE], const uint8_t uuid[BC_ID_SIZE]);

#endif
