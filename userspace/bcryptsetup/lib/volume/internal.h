/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared among the files of this folder only. */
#ifndef BC_VOLUME_INTERNAL_H
#define BC_VOLUME_INTERNAL_H

#include "lib/device/signature.h"
#include "base/error.h"
#include "lib/volume/change.h"

/* The part of a band that means something. */
#define BC_BAND_USED (BC_HEADER_SIZE + BC_LOCK_FIELD_SIZE)
#define BC_SPARE_SIZE (BC_BAND_SIZE - BC_BAND_USED)
/*
 * For a refusal to write. It names the calls, since not every call that writes takes BCS_READ_ONLY.
 */
#define BC_HOW_TO_READ "read it with {bcs_export()} or {bcs_open(BCS_READ_ONLY)}"
/* The offset of a band that was put together in memory. */
#define BC_NOWHERE UINT64_MAX

#define bc_for_each_band(band, volume)                                                          \
	for (struct bc_band *const *band##_at = (volume)->bands, *(band);                       \
	     band##_at < (volume)->bands + (volume)->band_count && ((band) = *band##_at, true); \
	     band##_at++)

static inline const uint8_t *bc_band_lock(const struct bc_band *band, unsigned int position)
{
	return band->bytes + BC_HEADER_SIZE + position * BC_LOCK_SIZE;
}

static inline uint8_t *bc_volume_lock(const struct bc_volume *volume, unsigned int position)
{
	return volume->locks + position * BC_LOCK_SIZE;
}

static inline bool bc_band_counts(const struct bc_band *band)
{
	return band->ours && band->class == BC_HEADER_VALID;
}

static inline bool bc_band_has_keys(const struct bc_band *band)
{
	return bc_band_counts(band) && !bc_header_is_keyless(&band->header);
}

static inline int bc_fail_unknown_feature(const struct bc_volume *volume)
{
	return bc_fail_as(BCS_UNSUPPORTED_FEATURE,
			  "%s uses a feature that this release does not know; upgrade bcryptsetup",
			  volume->device->path);
}

static inline int bc_fail_unreadable(const struct bc_volume *volume)
{
	return bc_fail(-EIO, "%s: cannot read where a header would be; check the device",
		       volume->device->path);
}

/* find_bands.c */
int bc_volume_new(struct bc_volume **volume, struct bc_device *device,
		  const struct bc_volume_access *access);
/* Reads the bands afresh. ->reference stays NULL if no header is valid. */
int bc_volume_survey(struct bc_volume *volume);
/* The failure to report if the bands have no valid header; 0 if they have one. */
int bc_volume_require_header(const struct bc_volume *volume);
enum bc_header_class bc_volume_best_class(const struct bc_volume *volume);
void bc_volume_refer_to(struct bc_volume *volume, const struct bc_band *band);
/* NULL if that offset was not examined. */
const struct bc_band *bc_volume_band_at(const struct bc_volume *volume, uint64_t offset);

/* other_content.c. The result for a device on which no header was found. */
int bc_volume_fail_absent(const struct bc_volume *volume);

/* scan.c. A short search for a band of a volume that starts with the device. *@offset is 0 for none. */
int bc_volume_find_tail(struct bc_device *device, uint64_t *offset);

/* kdf_order.c */
struct bc_profile_list {
	struct bc_ranked_profile {
		struct bc_profile profile;
		unsigned int holders;
	} list[BC_EXAMINED_MAX * BC_PROFILES];
	size_t count;
	bool incomplete; /* some were left out for their cost */
};

/* The profiles to try, in order. */
void bc_volume_rank_profiles(const struct bc_volume *volume, struct bc_profile_list *profiles);

/* partly_erased.c. bc_volume_check_no_remnant(), unless ->access allows it. */
int bc_volume_check_not_ended(const struct bc_volume *volume);

/* health.c */
bool bc_volume_is_good(const struct bc_volume *volume, const struct bc_band *band);

/* salvage_locks.c */
bool bc_volume_salvage_header(const struct bc_volume *volume, uint8_t *bytes);
const uint8_t *bc_volume_intact_lock(const struct bc_volume *volume, unsigned int position);
/* Fills @locks for ->header. Returns a bit for each position that could not be made to match. */
uint64_t bc_volume_gather_locks(const struct bc_volume *volume, uint8_t *locks);
/* Salvages what it can of those @lost positions in ->locks, and warns of each key affected. */
int bc_volume_mend_locks(struct bc_volume *volume, uint64_t lost);
/* Clears each slot whose lock is not in ->locks. */
void bc_volume_drop_lost_keys(struct bc_volume *volume);

/* unlock.c */
/* Sets ->authentic in each band, and returns how many are. */
int bc_volume_authenticate(struct bc_volume *volume);
/*
 * Reads the bands again, and authenticates them with the master key already held. ->keys->slot is
 * -1 if the caller's key has been removed.
 */
int bc_volume_reload(struct bc_volume *volume);

/* successors.c. All need ->authentic to be set, in some band. */
bool bc_headers_share_a_lock(const struct bc_header *one, const struct bc_header *other);
/* Whether bands from after a re-encryption are as many as the authentic ones, with no override. */
bool bc_volume_is_outvoted(const struct bc_volume *volume);
/* 1 if so, or if @key also opens a lock of such a band. */
int bc_volume_is_superseded(const struct bc_volume *volume, const struct bc_lock_key *key);
/* As bc_lock_open(), but also as a carried lock if the volume may have one. */
int bc_volume_open_lock(const struct bc_volume *volume, const uint8_t *sector,
			unsigned int position, const struct bc_lock_key *key, uint8_t *master_key);

/* commit.c */
enum bc_commit {
	BC_COMMIT_ANY, /* a band that cannot be written is a warning */
	BC_COMMIT_ALL,
	BC_COMMIT_REGARDLESS, /* all; and the last whole band is not spared */
};

/* Takes the lock, reloads and checks. Unlock with bc_volume_end() whatever the result. */
int bc_volume_take(struct bc_volume *volume);
/* The same, then makes sure of a good band and finishes pending wipes. */
int bc_volume_begin(struct bc_volume *volume);
int bc_volume_end(struct bc_volume *volume, int err);
/* Writes ->header, ->locks and the slots under the next sequence number. */
int bc_volume_write(struct bc_volume *volume, enum bc_commit mode);
/* The same, and reloads. */
int bc_volume_commit(struct bc_volume *volume, enum bc_commit mode);
/* Copies the reference to each band that is not good. */
int bc_volume_heal(struct bc_volume *volume, enum bc_commit mode);
int bc_volume_finish_wipes(struct bc_volume *volume);

/* write_bands.c */
struct bc_band_image {
	uint64_t offset;
	const uint8_t *header, *locks;
	const uint8_t *old; /* what the band holds now, to write only the difference; or NULL */
	bool spare; /* make the spare space random too */
};

int bc_band_write(struct bc_device *device, const struct bc_band_image *image);
/* Writes the encoded @header and ->locks at ->header's band offsets. */
int bc_volume_write_bands(struct bc_volume *volume, uint8_t *header, bool skip_good,
			  enum bc_commit mode);

/* create.c. Gives a file the size of a header file, or checks that a device has room. */
int bc_header_file_prepare(struct bc_device *device);

/* write_checks.c */
int bc_volume_check_unreused(const struct bc_volume *volume);
/* A band that only a later release can have written, or NULL. */
const struct bc_band *bc_volume_later_band(const struct bc_volume *volume);
int bc_volume_check_no_later_band(const struct bc_volume *volume);

/* data_signature.c */
/* What @data would overwrite on the device that @found has surveyed. The type is empty for nothing. */
int bc_volume_find_host(const struct bc_volume *found, struct bc_range data,
			struct bc_signature *host);
bool bc_volume_knows_host(const struct bc_volume *volume, const struct bc_signature *host);
/* False for a header whose maker would have noted no host in any case. */
bool bc_volume_keeps_notes(const struct bc_volume *volume);
/* Puts notes in all of ->locks: of @host, and of how @data starts now. */
int bc_volume_place_notes(struct bc_volume *volume, const struct bc_signature *host,
			  struct bc_device *data);
/* Whether it keeps notes. If so, @host gets the noted one that is on @data, or none. */
bool bc_volume_noted_host(const struct bc_volume *volume, struct bc_device *data,
			  struct bc_signature *host);
/* Makes that sector of ->locks random, but for its note. */
int bc_volume_renew_sector(struct bc_volume *volume, unsigned int position);

/* header_pairing.c */
bool bc_headers_encrypt_alike(const struct bc_header *one, const struct bc_header *other);
/* Whether the start of @data shows that it is the unlocked @volume's. False proves nothing. */
bool bc_volume_key_fits(const struct bc_volume *volume, struct bc_device *data);
/* Gives @found the keys of the unlocked @backup, and sets ->authentic in its bands. */
int bc_volume_borrow_keys(struct bc_volume *found, const struct bc_volume *backup);
/* Then: in *@why, how a live header of @found contradicts @backup; or NULL. */
int bc_volume_compare_keys(const struct bc_volume *found, const struct bc_volume *backup,
			   const char **why);

/* wipe.c. Both leave out what lies past the device's end. */
int bc_wipe_range(struct bc_device *device, struct bc_range range);
/* The old bands of format-spec/writing.md; with @keep_current, less those of ->header. */
int bc_volume_wipe_old_bands(const struct bc_volume *volume, bool keep_current);

/* enrol.c */
/* Puts a lock under @key in ->locks, and describes it in @slot, which is unused so far. */
int bc_volume_place_lock(struct bc_volume *volume, int slot, const struct bc_slot *description,
			 const struct bc_lock_key *key);
/* Only the lock and its public half, for a @slot that has its position. */
int bc_volume_make_lock(struct bc_volume *volume, struct bc_slot *slot,
			const struct bc_lock_key *key);
int bc_volume_drop_slot(struct bc_volume *volume, int slot);
/* Chooses the profile and the slot, and places the lock. Writes nothing. */
int bc_volume_enrol(struct bc_volume *volume, struct bc_new_key *key);

/* conflict.c. Drops, in memory, each key that not all of the tied headers list. */
int bc_volume_resolve_conflict(struct bc_volume *volume);

/* erase.c. The lock is held. */
int bc_volume_erase_held(struct bc_volume *volume);

#endif
