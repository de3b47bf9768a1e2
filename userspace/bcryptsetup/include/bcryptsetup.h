/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libbcryptsetup: make, unlock and manage encrypted volumes. See also libbcryptsetup(3).
 * Build with: cc program.c $(pkg-config --cflags --libs libbcryptsetup)
 *
 * There are four handles:
 *
 *	context		your callbacks, and the message of the last failure
 *	volume		names a device or a file, whether or not it is formatted yet
 *	key		says where a secret comes from: memory, a file, a program or a person
 *	mapping		a volume that is open, so that its cleartext is a device or a file
 *
 * These rules hold for every call:
 *
 * - It returns BCS_OK, which is 0, or the reason that it failed. bcs_message() has the details.
 * - It makes the same safety checks as the bcryptsetup command, which is a client of this library.
 * - Zero a struct of parameters, set its struct_size, and then set the fields that you need:
 *	struct bcs_volume_params params = { .struct_size = sizeof(params), .device = "vault.img" };
 *   Zero or NULL in a field gives the default, and a NULL struct gives all the defaults. The struct
 *   and what it points to need not outlast the call. Sizes and offsets count bytes.
 * - A handle must not be NULL, except that a NULL key means "ask", through the context's callback,
 *   and that bcs_message() and the _free() calls take NULL.
 * - A pointer for a result may be NULL, unless it is for a new handle or the comment forbids it.
 * - A `json` result is NULL or a string for free(), also after a failure. Its fields are those of
 *   the command's --json, which the guide "scripting.md" lists.
 * - `flags` is 0, or those of enum bcs_flag that the comment names. Any other is refused.
 * - A context and its handles belong to one thread at a time. Threads may use separate contexts.
 *   Free the other handles before their context.
 * - Handles do not cross fork(). A child that does not exec keeps a copy of their secrets, and
 *   keeps an unlocked volume busy.
 */
#ifndef BCRYPTSETUP_H
#define BCRYPTSETUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bcs_context;
struct bcs_volume;
struct bcs_key;
struct bcs_mapping;

/* A volume of our format holds this many keys, in slots that are numbered from 0. */
#define BCS_SLOTS 64
#define BCS_PASSPHRASE_MAX 4096
#define BCS_KEY_FILE_MAX (8 << 20)
#define BCS_VOLUME_KEY_MAX 512
#define BCS_DEFAULT_CIPHER "aes-cbc-essiv:sha256"

/*
 * Results
 * =======
 *
 * Later releases may add statuses. To handle a whole class of them, use bcs_status_errno().
 */
enum bcs_status {
	BCS_OK,
	BCS_FAILED, /* for a reason that has no status of its own */
	BCS_INVALID, /* a bad parameter, or a request that makes no sense */
	BCS_IO_ERROR,
	BCS_NO_SPACE,
	BCS_WRITE_PROTECTED,
	BCS_UNAVAILABLE, /* this machine or this build cannot do it */
	BCS_TIMED_OUT,
	BCS_NO_SECRET, /* one was needed, and none came */
	BCS_UNUSABLE_SECRET, /* an empty passphrase, or a token that gives nothing */
	BCS_TOO_LONG,
	BCS_NOT_CONFIRMED, /* the `confirm` callback refused, or there is none */
	BCS_CANCELLED, /* by the `progress` callback */
	BCS_NO_SUCH_KEY, /* no key has that slot or label */
	BCS_NO_PERMISSION,
	BCS_NO_MEMORY,
	BCS_WRONG_DEVICE, /* missing, too small, of another kind, or not open */
	BCS_DAMAGED,
	BCS_UNSUPPORTED, /* recognised, but with a feature that this release lacks */
	BCS_BUSY,
	BCS_EXISTS, /* something is in the way; BCS_FORCE may override that */

	/*
	 * The secret does not open the volume. For all of these, bcs_status_errno() is
	 * EKEYREJECTED.
	 */
	BCS_WRONG_SECRET,
	BCS_REMOVED_KEY,
	BCS_MISTYPED_RECOVERY_KEY,
	BCS_MISTYPED_SHARE,
	BCS_FOREIGN_SHARE, /* it belongs to another volume */
	BCS_REPEATED_SHARE,
	BCS_TOO_FEW_SHARES,

	/* What is wrong with a volume. The format's specification defines each, in "reading.md". */
	BCS_NOT_A_VOLUME,
	BCS_DAMAGED_HEADER,
	BCS_INVALID_HEADER,
	BCS_INVALID_SEAL,
	BCS_UNSUPPORTED_VERSION,
	BCS_UNSUPPORTED_FEATURE,
	BCS_BAD_MAC,
	BCS_DAMAGED_LOCK,
	BCS_CONFLICT,
	BCS_KEYLESS,
	BCS_ERASED,
	BCS_DESTROYED,
	BCS_PARTLY_ERASED,
	BCS_WRONG_KIND,
	BCS_UNFINISHED,
	BCS_TRUNCATED,

	BCS_LABEL_TAKEN, /* see BCS_UNIQUE_LABEL */
	BCS_CONVERTING, /* the volume is half-converted; finish that first */
	BCS_DAMAGED_RECORD, /* it is half-converted, and no band says how far */

	/* A token did not give its secret. For these too, bcs_status_errno() is EKEYREJECTED. */
	BCS_TOKEN_ABSENT, /* not attached, or its library is not installed */
	BCS_TOKEN_UNREACHABLE, /* no answer in time, or none that makes sense */
	BCS_TOKEN_LOCKED_OUT, /* after too many wrong PINs */
	BCS_WRONG_TOKEN, /* not the one that was enrolled */
	BCS_WRONG_PIN,
	BCS_PCRS_CHANGED, /* the TPM measured another boot than the one that was enrolled */
};

/* A name that never changes: "wrong-secret" for BCS_WRONG_SECRET. NULL for an unknown number. */
const char *bcs_status_name(enum bcs_status status);
/* The nearest errno, which is positive; 0 for BCS_OK. */
int bcs_status_errno(enum bcs_status status);
/* The library's release, such as "1.1.0". */
const char *bcs_version(void);

enum bcs_flag {
	/*
	 * Go on where a safety check has a doubt, such as a header that may belong to other data.
	 * It never overwrites a device that is in use, and it does not answer for `confirm`.
	 */
	BCS_FORCE = 1 << 0,
	BCS_READ_ONLY = 1 << 1,
	BCS_ALLOW_DISCARDS = 1 << 2, /* pass discards down, which shows what space is unused */
	BCS_PERSISTENT = 1 << 3, /* store in the header whether BCS_ALLOW_DISCARDS is set */
	BCS_SPARSE = 1 << 4, /* do not fill a file's new space with random bytes */
	BCS_WIPE = 1 << 5, /* first overwrite all of the data's space with random bytes */
	BCS_DEFERRED = 1 << 6, /* close the volume when its last user lets go */
	BCS_UNIQUE_LABEL = 1 << 7, /* add no key if one already has that label */
	BCS_ASSUME_VOLUME_KEY = 1 << 8, /* accept a volume key that nothing can check */
	BCS_LOCK_ON_SLEEP = 1 << 9, /* wipe the key before the machine sleeps, and ask on waking */
};

/*
 * The context
 * ===========
 */
enum bcs_log_level {
	BCS_LOG_DEBUG, /* each step; never a secret */
	BCS_LOG_NOTICE, /* for the person who answers `ask`, such as why the last answer failed */
	BCS_LOG_WARNING, /* the call goes on, but the user should know */
};

enum bcs_question_kind {
	BCS_ASK_PASSPHRASE, /* a recovery key, or the first of several shares, will do too */
	BCS_ASK_NEW_PASSPHRASE,
	BCS_ASK_NEW_PASSPHRASE_AGAIN,
	BCS_ASK_SHARE,
	BCS_ASK_PIN, /* a token allows few wrong ones, so never guess it, and never cache it */
	BCS_ASK_NEW_PIN,
	BCS_ASK_NEW_PIN_AGAIN,
};

/* The library owns this struct, and may add fields to its end. */
struct bcs_question {
	enum bcs_question_kind kind;
	const char *prompt; /* "Passphrase for vault.img: " */
	uint64_t timeout; /* in seconds; 0 for none */
	bool last_was_wrong;
	bool may_guess; /* a wrong answer does no harm, so a cached passphrase may be tried */

	char *answer; /* has room for BCS_PASSPHRASE_MAX bytes, and is kept out of swap */
	size_t answer_size; /* set this; the answer needs no NUL */
	bool guessed; /* set this if you did guess, so that it uses up no try */
};

/* What would be lost. */
enum bcs_hazard_kind {
	BCS_HAZARD_OVERWRITE, /* whatever a device or a volume's cleartext holds */
	BCS_HAZARD_SHRINK, /* the data past the new end */
	BCS_HAZARD_REPLACE_KEYS, /* the present keys, for others */
	BCS_HAZARD_ERASE_KEYS, /* every key, and so all of the data */
	BCS_HAZARD_CONVERT, /* the form that the data has now, which is rewritten in place */
	BCS_HAZARD_TRUST_SERVER, /* the key's secrecy, if the thumbprint in the text is not right */
};

/* The library owns this struct, and may add fields to its end. */
struct bcs_hazard {
	enum bcs_hazard_kind kind;
	/*
	 * Something is known to be lost, such as a file system or the last key. Returning true is
	 * still enough, so be careful: this is where the command asks for --force as well as -q.
	 */
	bool certain;
	const char *text; /* a sentence for the user, without its full stop */
};

/*
 * Each callback is optional, and gets the pointer that follows it. One that returns false stops the
 * call; see bcs_refuse(). A callback may use bcs_refuse() and bcs_is_interactive(), but no other
 * call on its context. Text may quote a path or a label as it is, so escape it for a terminal.
 */
struct bcs_context_params {
	size_t struct_size;

	void (*log)(enum bcs_log_level level, const char *message, void *user);
	void *log_user;
	/* Ask a person for a secret. Without it, every key must name its source. */
	bool (*ask)(struct bcs_question *question, void *user);
	void *ask_user;
	/*
	 * Return true to allow the loss. Without it, each call whose comment says that it needs
	 * `confirm` fails before it writes.
	 */
	bool (*confirm)(const struct bcs_hazard *hazard, void *user);
	void *confirm_user;
	/*
	 * How many bytes of a long @step, such as "filling", are done. @total is 0 if it is
	 * unknown. The calls come one at a time, but may come from one of the library's own
	 * threads.
	 */
	bool (*progress)(const char *step, uint64_t done, uint64_t total, void *user);
	void *progress_user;
	/*
	 * Messages name this header's fields, flags and calls: "header", "BCS_FORCE",
	 * "bcs_repair()". Return your program's own word for @name, such as "--force", or NULL to
	 * keep ours. If @name has "%s", which stands for a volume's name, your word may have it
	 * too.
	 */
	const char *(*term)(const char *name, void *user);
	void *term_user;

	/*
	 * Let secrets come from standard input, as in cryptsetup: a key file named "-" is read from
	 * there, and if it is not a terminal, its lines answer questions in the place of `ask`.
	 */
	bool use_stdin;
	/*
	 * Folders, separated by colons, in which to look for programs such as mkfs.ext4 before the
	 * system's own. The library never reads PATH.
	 */
	const char *program_path;
	/* The program that runs bcs_serve() and bcs_watch(). The default is installed with us. */
	const char *helper;
};

/* This one fails with no message: BCS_NO_MEMORY, or BCS_INVALID for a wrong struct_size. */
enum bcs_status bcs_context_new(const struct bcs_context_params *params,
				struct bcs_context **context);
void bcs_context_free(struct bcs_context *context);

/*
 * One line of English about the last call, if it failed: the object, the cause and the next step.
 * It lasts until the next call. It is for people, and may change: decide by the status.
 */
const char *bcs_message(const struct bcs_context *context);
/* For a callback that is about to return false: sets the call's status and message. Gives false. */
bool bcs_refuse(struct bcs_context *context, enum bcs_status status, const char *message);
/* Whether a question would now go to `ask`, rather than to standard input or to nobody. */
bool bcs_is_interactive(const struct bcs_context *context);

/*
 * Volumes
 * =======
 *
 * Our format keeps four copies of its header, two at each end of the device. Each copy lies in a
 * "band" of 1 MiB, together with the "lock sectors", which hold one encrypted master key for each
 * key of the volume. Any one band is enough to open it. The master key protects the header, which
 * holds the "volume key" that encrypts the data.
 */
struct bcs_volume_params {
	size_t struct_size;

	const char *device; /* required: a path, or UUID=, LABEL=, PARTUUID= or PARTLABEL= */
	const char *header; /* a file that holds the header, if that is apart from the data */
	/*
	 * "bcrypt" (ours), "luks", "luks1", "luks2", "tcrypt", "plain", "bitlk", "fvault2" or
	 * "loopaes". Ours and LUKS are recognised without it. Other systems' headers are only read.
	 */
	const char *type;
	/* Where a lost partition lies on the device, as bcs_scan() found it. It is only read. */
	uint64_t partition_start, partition_size;

	/*
	 * The rest describes a volume whose header does not: "plain", "loopaes" and "tcrypt". The
	 * defaults are cryptsetup's. To make a new volume, see struct bcs_format_params instead.
	 */
	const char *cipher, *hash;
	uint32_t key_bits, sector_size;
	uint64_t offset, size; /* of the data on the device */
	/* Added to each position before it becomes an IV. For loopaes, it usually equals offset. */
	uint64_t skip;
	bool iv_large_sectors; /* IVs count sectors of sector_size, not of 512 bytes */
	bool tcrypt_hidden, tcrypt_backup;
	uint32_t veracrypt_pim;
};

/* Only takes note of the parameters. Each later call reads the device afresh. */
enum bcs_status bcs_volume_new(struct bcs_context *context, const struct bcs_volume_params *params,
			       struct bcs_volume **volume);
/* Also does bcs_lock(), but cannot tell you if that fails. A mapping of the volume stays open. */
void bcs_volume_free(struct bcs_volume *volume);

/*
 * Keys
 * ====
 *
 * A key is a passphrase, a file, a program's answer, a generated recovery key, or a generated key
 * that is split into "shares", some number of which are needed together.
 *
 * Set one source: secret, key_file, key_command, share_files or volume_key_file. With none, the
 * secret is asked for. A key may be used for many calls and volumes.
 */
struct bcs_key_params {
	size_t struct_size;

	/* A passphrase, a recovery key, or shares one to a line. It is copied to locked memory. */
	const void *secret;
	size_t secret_size; /* 0 if secret is a string that ends with a NUL */
	bool secret_is_binary; /* as a new key, take its exact bytes; text is normalised first */

	const char *key_file; /* the secret is this file's exact bytes */
	uint64_t key_file_offset, key_file_size; /* or only this part of them */
	const char *key_command; /* the secret is what this program prints */
	const char *const *share_files; /* ends with NULL; any missing shares are asked for */
	const char *volume_key_file; /* holds the key of the data itself, raw or in hex */

	const char *factor_file; /* the key takes this file as well as the secret */
	/*
	 * On a tcrypt volume, key_file goes with a passphrase too, and there may be more. Ends with
	 * NULL.
	 */
	const char *const *more_key_files;

	bool has_slot; /* accept only the key in this slot */
	uint32_t slot;
	uint32_t tries; /* how often to ask; the default is 3, and UINT32_MAX sets no limit */
	uint64_t timeout; /* how many seconds to wait for a person, a pipe or a program */

	/*
	 * A token is a TPM, a security key or a server. Calls that use the data try the volume's
	 * tokens first, unless a source is set. Other calls try them only if one is chosen here.
	 */
	bool token_only, has_token_id; /* the first: never fall back to a passphrase */
	uint32_t token_id; /* LUKS2 only */
	const char *token_type; /* "tpm2", "fido2" or "tang"; for LUKS2, such as "systemd-tpm2" */
	const char *tpm2_device; /* "auto", a device, or a TCTI such as "swtpm:path=SOCKET" */
	const char *tpm2_signature; /* signed PCR values; the default is where systemd keeps them */
	const char *fido2_device; /* "auto" or a device */
	uint64_t token_timeout; /* seconds for each token; the default is 30, or 10 for a server */
};

enum bcs_status bcs_key_new(struct bcs_context *context, const struct bcs_key_params *params,
			    struct bcs_key **key);
/* The same for the usual case: a passphrase or a recovery key, as a string. */
enum bcs_status bcs_key_from_passphrase(struct bcs_context *context, const char *passphrase,
					struct bcs_key **key);
/* Wipes the secret. */
void bcs_key_free(struct bcs_key *key);

enum bcs_generate {
	BCS_GENERATE_NOTHING,
	BCS_GENERATE_RECOVERY_KEY,
	/* a key in share_count shares, any `threshold` of which open the volume */
	BCS_GENERATE_SHARES,
};

/* How a new key is stored in the header. */
struct bcs_enrol_params {
	size_t struct_size;

	const char *key_label; /* up to 64 bytes, which only holders of a key can read */
	bool has_slot; /* put it in this slot, not in the first free one */
	uint32_t slot;

	const char *pbkdf; /* "pbkdf2" (the default) or "argon2id" */
	uint32_t milliseconds; /* how long unlocking should take here; the default is 2000 */
	uint32_t iterations; /* instead, use this many (1000 or more for PBKDF2), with no timing */
	uint32_t memory_kib, lanes; /* for Argon2id */

	/*
	 * For bcs_add_key() alone, with a NULL new_key: the library makes up the secret. `deliver`
	 * gets it as @size bytes of text, one line with its newline for a recovery key or for each
	 * share, with no NUL, and must hand it over or store it. The key is added only if that
	 * returns true, so no key exists that nobody has.
	 */
	enum bcs_generate generate;
	uint32_t threshold, share_count;
	bool (*deliver)(const char *text, size_t size, int slot, void *user);
	void *deliver_user;
};

/*
 * Making a volume
 * ===============
 */
struct bcs_format_params {
	size_t struct_size;

	uint64_t
		size; /* of the cleartext; the default is all that fits. Needed to create a file. */
	uint64_t offset; /* of the data; the default is 2 MiB, or 0 with a separate header */
	const char *label, *uuid; /* both can be read without a key; a label has up to 64 bytes */
	const char *cipher; /* in dm-crypt's notation, such as "aes-xts-plain64" */
	uint32_t key_bits; /* the default is 256, or 512 for XTS */
	uint32_t sector_size; /* 512 (the default), 1024, 2048 or 4096 */
	const char
		*integrity; /* "hmac-sha256" makes a changed sector read as an error; needs root */
	const char *file_system; /* "ext4", "exfat" or "vfat", to make one in the volume too */
	const char *volume_key_file; /* holds the raw volume key, in the place of a random one */
};

/*
 * Make a new volume of our format, which @new_key opens. A file that does not exist is created, and
 * is 4 MiB larger than params->size. Anything that exists and is not empty needs `confirm`. Until
 * it is written, the cleartext reads as random bytes. @json is as for bcs_dump(), with the key's
 * "slot". Flags: BCS_SPARSE, BCS_WIPE, BCS_ALLOW_DISCARDS, BCS_FORCE.
 */
enum bcs_status bcs_format(struct bcs_volume *volume, const struct bcs_format_params *params,
			   struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			   unsigned int flags, char **json);

struct bcs_stick_params {
	size_t struct_size;

	uint64_t size; /* required; this and the label are as in struct bcs_format_params */
	const char *label;
	const char *page; /* required: open-volume.html, which is installed in share/bcryptsetup */
	const char *command; /* a static bcryptsetup, if one is to be copied too */
};

/*
 * Make @volume as a new file on a mounted stick, with exFAT inside. Beside it go the page that opens
 * it in a browser, the command and a short note, unless identical copies are there. No file is ever
 * overwritten, and a failure removes all that was made. @json is as for bcs_format(). Flags:
 * BCS_FORCE, for a folder that does not seem to be on a stick.
 */
enum bcs_status bcs_prepare_stick(struct bcs_volume *volume, const struct bcs_stick_params *params,
				  struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
				  unsigned int flags, char **json);

/*
 * Managing keys
 * =============
 *
 * These work on our format only, open or closed. @key is any key that the volume has already.
 * *@slot gets the slot that was changed. All take BCS_FORCE. Removing the last key needs `confirm`.
 */

/*
 * More flags: BCS_ASSUME_VOLUME_KEY, and BCS_UNIQUE_LABEL, with which BCS_LABEL_TAKEN means that
 * nothing was added, and that *@slot is the slot of the key with that label.
 */
enum bcs_status bcs_add_key(struct bcs_volume *volume, struct bcs_key *existing_key,
			    struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			    unsigned int flags, int *slot);

/* Set one or more of tpm2_device, fido2_device and tang_url. The key then needs all of them. */
struct bcs_token_params {
	size_t struct_size;

	const char *tpm2_device; /* as in struct bcs_key_params */
	const char *tpm2_pcrs; /* such as "0+7", or "" for none; the default is "7" */
	const char *tpm2_public_key; /* an RSA key in a PEM file, which signs the values of: */
	const char *tpm2_public_key_pcrs; /* the default is "11" */
	const char *tpm2_signature;
	bool tpm2_with_pin;

	const char *fido2_device;
	bool fido2_without_pin, fido2_without_touch;
	bool fido2_with_verification; /* by the security key itself, such as a fingerprint */

	const char *tang_url;
	const char *tang_thumbprint; /* of the server's signing key; without it, needs `confirm` */

	bool with_passphrase; /* the key needs a passphrase too, which is asked for */
	uint64_t token_timeout;

	/*
	 * Instead, replace the token key in this slot by one with the same settings, for the PCRs'
	 * present values. Only the devices, the signature, a new thumbprint and the timeout count then.
	 */
	bool renew;
	uint32_t renew_slot;
};

/*
 * Add a key that tokens hold. If @new_key names a secret, a key file or a factor file, the key
 * needs that as well. It is stored only once the tokens have given their secrets back.
 * More flags: BCS_UNIQUE_LABEL.
 */
enum bcs_status bcs_add_token_key(struct bcs_volume *volume, struct bcs_key *existing_key,
				  const struct bcs_token_params *tokens, struct bcs_key *new_key,
				  const struct bcs_enrol_params *enrol, unsigned int flags,
				  int *slot);
/* Replace @key. Its slot stays, as do its label and its factor file unless you give new ones. */
enum bcs_status bcs_change_key(struct bcs_volume *volume, struct bcs_key *key,
			       struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			       unsigned int flags, int *slot);
/* Remove @key itself. */
enum bcs_status bcs_remove_key(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			       int *slot);
/* Remove the key in @slot. */
enum bcs_status bcs_kill_slot(struct bcs_volume *volume, struct bcs_key *key, int slot,
			      unsigned int flags);
/*
 * Remove the key that has @key_label. If several have it, none is removed. Here and for
 * BCS_UNIQUE_LABEL, blanks at either end and the way that accents are encoded do not count.
 */
enum bcs_status bcs_kill_label(struct bcs_volume *volume, struct bcs_key *key,
			       const char *key_label, unsigned int flags, int *slot);
enum bcs_status bcs_list_keys(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			      char **json);
/* Only check @key, on any format that can. *@slot is -1 if the key is in none. */
enum bcs_status bcs_test_key(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			     int *slot);
/* Overwrite every key, which needs none. The volume must be closed. Needs `confirm`. */
enum bcs_status bcs_erase(struct bcs_volume *volume, unsigned int flags);
/*
 * The same, but afterwards @key gives BCS_DESTROYED, which proves to its holder that it was done.
 */
enum bcs_status bcs_destroy(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags);

/*
 * Reading and writing cleartext
 * =============================
 *
 * These need neither root nor any help from the kernel. They refuse a volume that is open as a
 * mapping or otherwise in use, and one that only the kernel can decrypt, such as one with
 * integrity.
 */

/*
 * Get the volume key, for the calls below. Until bcs_lock(), nobody else can unlock, open, resize
 * or format the volume, even with BCS_READ_ONLY; its keys can still be changed.
 * Flags: BCS_READ_ONLY, BCS_FORCE.
 */
enum bcs_status bcs_unlock(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags);
/* The size of the cleartext; 0 unless the volume is unlocked. */
uint64_t bcs_size(const struct bcs_volume *volume);
/*
 * Any offset and size will do. A range that passes the end is refused whole, with BCS_INVALID.
 * After another failure, a part of the range may have been written.
 */
enum bcs_status bcs_read(struct bcs_volume *volume, void *buffer, size_t size, uint64_t offset);
enum bcs_status bcs_write(struct bcs_volume *volume, const void *buffer, size_t size,
			  uint64_t offset);
/* Earlier writes are on the medium when this succeeds. Once it has failed, it goes on failing. */
enum bcs_status bcs_flush(struct bcs_volume *volume);
/* Flush, wipe the volume key and let go of the device, even if the flush fails. */
enum bcs_status bcs_lock(struct bcs_volume *volume);

/*
 * Copy all of the cleartext to a new file, or a file into the start of the cleartext, on all cores.
 * They unlock the volume themselves. A @path of "-" is standard output or input. Flags: BCS_FORCE,
 * with which bcs_export() overwrites a file. bcs_import() needs `confirm`. Ignore SIGPIPE if you
 * export to a pipe, or a reader that leaves ends your program.
 */
enum bcs_status bcs_export(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			   unsigned int flags);
enum bcs_status bcs_import(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			   unsigned int flags);

/*
 * Mappings
 * ========
 *
 * For root, the cleartext of an open volume is a block device in /dev/mapper. For other users it is
 * a file that a FUSE server provides. Either way it stays open after your program ends.
 */

/* dm-crypt's scheduling options. Our own module needs none, and ignores them. */
enum bcs_tuning {
	BCS_HIGH_PRIORITY = 1 << 0,
	BCS_SAME_CPU_CRYPT = 1 << 1,
	BCS_SUBMIT_FROM_CRYPT_CPUS = 1 << 2,
	BCS_NO_READ_WORKQUEUE = 1 << 3,
	BCS_NO_WRITE_WORKQUEUE = 1 << 4,
};

struct bcs_open_params {
	size_t struct_size;

	const char *name; /* the default is "bcrypt-" and the volume's UUID */
	const char *backend; /* "bcrypt" (our module), "crypt" or "fuse"; or the first that works */
	uint32_t tuning; /* of enum bcs_tuning */

	/* Wipe the key so many seconds after it was given, or after the last I/O. */
	uint64_t key_timeout, idle_timeout;
	bool fail_on_timeout; /* then fail new I/O, rather than hold it until bcs_resume() */
	uint64_t max_sleep; /* or fail the I/O that has been held for so many seconds */
	const char *timeout_hook; /* a program to run then, with the mapping's name */
};

/*
 * Unlock the volume and map it. @mapping may be NULL. A write-protected device opens read-only,
 * with a warning. Flags: BCS_READ_ONLY, BCS_ALLOW_DISCARDS, BCS_PERSISTENT, BCS_LOCK_ON_SLEEP,
 * BCS_FORCE.
 */
enum bcs_status bcs_open(struct bcs_volume *volume, struct bcs_key *key,
			 const struct bcs_open_params *params, unsigned int flags,
			 struct bcs_mapping **mapping);
/*
 * The same, and mount its file system, with nosuid and nodev unless @options, which are as for
 * mount(8) or NULL, say otherwise. If the mount fails, the volume is closed again.
 */
enum bcs_status bcs_mount(struct bcs_volume *volume, struct bcs_key *key,
			  const struct bcs_open_params *params, const char *directory,
			  const char *options, unsigned int flags, struct bcs_mapping **mapping);
/*
 * Swap to the device under a random key that is stored nowhere. It must be blank or old swap,
 * unless BCS_FORCE. Of @params, this takes the name, which is required, and the backend; of
 * @format, the label, uuid, cipher, key_bits and sector_size. More flags: BCS_ALLOW_DISCARDS.
 */
enum bcs_status bcs_swap(struct bcs_volume *volume, const struct bcs_format_params *format,
			 const struct bcs_open_params *params, unsigned int flags);

/* By its name, its cleartext's path, its device, or UUID=. BCS_WRONG_DEVICE if it is not open. */
enum bcs_status bcs_mapping_find(struct bcs_context *context, const char *name,
				 struct bcs_mapping **mapping);
/* The same, and also by the directory where it is mounted. */
enum bcs_status bcs_mapping_find_mounted(struct bcs_context *context, const char *name,
					 struct bcs_mapping **mapping);
/* Frees only the handle. To close the volume, call bcs_close() first. */
void bcs_mapping_free(struct bcs_mapping *mapping);
/* Both last as long as the handle. The path is that of the cleartext, for open(2) or mount(2). */
const char *bcs_mapping_name(const struct bcs_mapping *mapping);
const char *bcs_mapping_path(const struct bcs_mapping *mapping);
/* Its present state, as in `bcryptsetup status`; and an array of the same for every open volume. */
enum bcs_status bcs_mapping_describe(struct bcs_mapping *mapping, char **json);
enum bcs_status bcs_list(struct bcs_context *context, char **json);

/*
 * Flush the volume, unmap it and wipe its key. BCS_BUSY if it is in use. Flags: BCS_DEFERRED, or
 * BCS_FORCE, which detaches its mounts and gives I/O errors to programs that still use it.
 */
enum bcs_status bcs_close(struct bcs_mapping *mapping, unsigned int flags);
/* Unmount it everywhere first. Flags: BCS_FORCE. */
enum bcs_status bcs_unmount(struct bcs_mapping *mapping, unsigned int flags);
/* Wipe its key, and hold its I/O. Swap is refused, and the root file system needs BCS_FORCE. */
enum bcs_status bcs_suspend(struct bcs_mapping *mapping, unsigned int flags);
/*
 * Give it its key back, after bcs_suspend() or a timeout. @params repeats the header, or the fields
 * of a plain or tcrypt volume, if it was opened with them; its device is ignored. Flags: BCS_FORCE.
 */
enum bcs_status bcs_resume(struct bcs_mapping *mapping, const struct bcs_volume_params *params,
			   struct bcs_key *key, unsigned int flags);
/*
 * Change the options of a volume that the kernel serves, as if it were opened again with @tuning
 * and @flags. @params is as for bcs_resume(). Flags: BCS_ALLOW_DISCARDS, BCS_FORCE.
 */
enum bcs_status bcs_refresh(struct bcs_mapping *mapping, const struct bcs_volume_params *params,
			    struct bcs_key *key, uint32_t tuning, unsigned int flags);

/*
 * Headers
 * =======
 *
 * All of these that have flags take BCS_FORCE.
 */

/*
 * Whether the device holds a volume of ours, even a damaged, erased or newer one. This may search
 * for five seconds. A failure means that it could not look, so never format a device because of
 * one.
 */
enum bcs_status bcs_probe(struct bcs_volume *volume, bool *ours, char **json);
/* The "uuid" and "label" of a volume of ours. */
enum bcs_status bcs_identify(struct bcs_volume *volume, unsigned int flags, char **json);
/* Change them. NULL keeps either, a @uuid of "random" makes one up, and "" removes the label. */
enum bcs_status bcs_rename(struct bcs_volume *volume, struct bcs_key *key, const char *uuid,
			   const char *label, unsigned int flags, char **json);
/*
 * What the header says, in any format. This call, bcs_check() and bcs_backup() can do without a
 * key, so they use @key only if it names a source, or if it turns out to be needed.
 */
enum bcs_status bcs_dump(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			 char **json);
/* The same, and the key of the data itself, which opens it for ever. Neither result may be NULL. */
enum bcs_status bcs_dump_volume_key(struct bcs_volume *volume, struct bcs_key *key,
				    unsigned int flags, char **json,
				    uint8_t volume_key[BCS_VOLUME_KEY_MAX], size_t *size);
/* The state of each band. If one is not good, this gives BCS_DAMAGED together with @json. */
enum bcs_status bcs_check(struct bcs_volume *volume, struct bcs_key *key, char **json);
/* Restore all four bands from what is left of them. */
enum bcs_status bcs_repair(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			   char **json);
/*
 * Search the whole device for bands, or only for those with @uuid. If that finds one volume, which
 * starts with the device, repair it. Otherwise write nothing, and list in @json what was "found".
 */
enum bcs_status bcs_scan(struct bcs_volume *volume, struct bcs_key *key, const char *uuid,
			 unsigned int flags, char **json);
/* Copy the four bands to the new file @path. Its keys go on opening the data for ever. */
enum bcs_status bcs_backup(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			   unsigned int flags);
/*
 * Put them back, with a key of the backup. Needs `confirm`. @size is 0, unless the volume was
 * shrunk since the backup and has no band left to say so: then it is the size of the cleartext.
 */
enum bcs_status bcs_restore(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			    uint64_t size, unsigned int flags);
/*
 * Give the cleartext @size bytes, or with 0 all that the device has room for. A file is extended or
 * cut to match. The volume may be open, and its `device` may then be the mapping's name. Shrinking
 * needs `confirm`. More flags: BCS_SPARSE.
 */
enum bcs_status bcs_resize(struct bcs_volume *volume, struct bcs_key *key, uint64_t size,
			   unsigned int flags);
/* The same, to its present size and @more. */
enum bcs_status bcs_grow(struct bcs_volume *volume, struct bcs_key *key, uint64_t more,
			 unsigned int flags);
/*
 * Write a header of ours for another system's volume to the new file @path. @uuid and @label may be
 * NULL. The volume itself is not written, and its old keys go on working.
 */
enum bcs_status bcs_adopt(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			  const char *uuid, const char *label, struct bcs_key *new_key,
			  const struct bcs_enrol_params *enrol);
/* The reverse: a LUKS2 header for a volume of ours. Of @enrol, only the KDF's fields count. */
enum bcs_status bcs_to_luks(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			    struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			    unsigned int flags);

/*
 * Converting in place
 * ===================
 *
 * Each of these needs `confirm` to start, and survives a power cut at any moment. The `progress`
 * callback stops it at a safe point. The same call then resumes, and meanwhile the volume can be
 * opened. Files need no root. @json tells whether anything was "changed". All take BCS_FORCE.
 */
struct bcs_conversion_params {
	size_t struct_size;

	uint64_t max_rate; /* in bytes a second; at least 65536 */
	/*
	 * The bands need room at the end of a block device. Where we cannot tell how far its content
	 * reaches, say how many of its last bytes are unused.
	 */
	uint64_t unused_size;

	/*
	 * Which keys go on working. The key that unlocks the volume does, and so do more_keys. Of
	 * the others, those that cannot be kept without their secret are asked for.
	 */
	struct bcs_key *const *more_keys; /* ends with NULL */
	uint64_t drop; /* a bit for each slot whose key is to go */
	bool only_given_keys; /* all of those others go */

	/* For bcs_convert(). The default is in the current directory. No file is overwritten. */
	const char *backup;
};

/*
 * Make a volume of a device or file that holds cleartext, and keep that. A file grows by 4 MiB, and
 * a block device needs 6 MiB free at its end, unless the volume has a separate header. Of @format,
 * this takes all but size, offset, integrity and file_system. A device that is a volume already
 * gives BCS_OK, unchanged. More flags: BCS_ALLOW_DISCARDS.
 */
enum bcs_status bcs_encrypt(struct bcs_volume *volume, const struct bcs_format_params *format,
			    struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
			    const struct bcs_conversion_params *params, unsigned int flags,
			    char **json);
/*
 * Replace the volume key and the master key, so that no old backup or removed key reads the data.
 * Other keys are carried over without their secrets. Of @format, this takes the cipher, key_bits and
 * sector_size, which by default stay. The volume may be open in the kernel, and its `device` may
 * then be the mapping's name; your process's memory is locked meanwhile.
 * More flags: BCS_SPARSE, which leaves a file's holes as they are.
 */
enum bcs_status bcs_reencrypt(struct bcs_volume *volume, struct bcs_key *key,
			      const struct bcs_format_params *format,
			      const struct bcs_conversion_params *params, unsigned int flags,
			      char **json);
/* Leave the cleartext at the start of the device, and no volume. More flags: BCS_SPARSE. */
enum bcs_status bcs_decrypt(struct bcs_volume *volume, struct bcs_key *key,
			    const struct bcs_conversion_params *params, unsigned int flags,
			    char **json);
/*
 * Swap the header, and move no data: @to is "bcrypt" for a LUKS volume, or "luks2" for one of ours.
 * The old header is saved first. Of @enrol, only the KDF's fields count.
 */
enum bcs_status bcs_convert(struct bcs_volume *volume, struct bcs_key *key, const char *to,
			    const struct bcs_enrol_params *enrol,
			    const struct bcs_conversion_params *params, unsigned int flags,
			    char **json);

/*
 * The system
 * ==========
 */

/*
 * Open a volume as its line in a bcrypttab(5) says, unless it is open already. A NULL @tab is
 * $BCRYPTTAB, or else /etc/bcrypttab.
 */
enum bcs_status bcs_attach(struct bcs_context *context, const char *tab, const char *name);
/* Close the mapping @name if it is open. */
enum bcs_status bcs_detach(struct bcs_context *context, const char *name);
/*
 * List the good lines in @json. Each bad one is logged, and they give BCS_INVALID together with it.
 */
enum bcs_status bcs_check_tab(struct bcs_context *context, const char *tab, char **json);

/* Whether our kernel module serves dm-crypt's mappings, now and after a boot. Flags: BCS_FORCE. */
enum bcs_status bcs_accelerate(struct bcs_context *context, bool on, unsigned int flags);
enum bcs_status bcs_accelerate_status(struct bcs_context *context, char **json);

/*
 * Time the ciphers and KDFs. Of @format, this takes the cipher, key_bits and sector_size, and of
 * @enrol, milliseconds and memory_kib. With a cipher or key_bits, it times that cipher alone.
 */
enum bcs_status bcs_benchmark(struct bcs_context *context, const struct bcs_format_params *format,
			      const struct bcs_enrol_params *enrol, char **json);

/*
 * Only for a program that you name as a context's `helper`. The library starts it with the
 * arguments "serve NAME" to be a volume's FUSE server, or "watch NAME [--timeout-hook PROGRAM]" to
 * act when a key expires. Both calls take the process over, and return once the volume is closed.
 */
enum bcs_status bcs_serve(struct bcs_context *context);
enum bcs_status bcs_watch(struct bcs_context *context, const char *name, const char *timeout_hook);

#ifdef __cplusplus
}
#endif

#endif
