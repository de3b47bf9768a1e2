// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/master_key.h"

#include <string.h>

#include <openssl/crypto.h>

#include "base/error.h"

#define MAC_LABEL "dm-bcrypt v1 header mac"
#define SEAL_LABEL "dm-bcrypt v1 seal"
#define INTEGRITY_LABEL "dm-bcrypt v1 integrity"
#define JOURNAL_LABEL "dm-bcrypt v1 integrity journal"
#define RECORD_LABEL "dm-bcrypt v1 conversion record"
#define BOX_LABEL "dm-bcrypt v1 sealed"

struct associated {
	char label[sizeof(BOX_LABEL) - 1];
	uint8_t volume_id[BC_ID_SIZE];
};

static int derive(uint8_t key[BC_KEY_SIZE], const struct bc_master *master,
		  const struct bc_header *header, const char *label)
{
	return bc_hkdf(key, master->key, sizeof(master->key), header->volume_id, label);
}

static int compute_mac(uint8_t mac[BC_MAC_SIZE], struct bc_master *master,
		       const struct bc_header *header, const uint8_t *bytes)
{
	int err = derive(master->subkey, master, header, MAC_LABEL);

	if (err)
		return err;
	return bc_hmac(mac, master->subkey, BC_KEY_SIZE, bytes + BC_HEADER_SIGNED_AT,
		       BC_HEADER_SIZE - BC_HEADER_SIGNED_AT);
}

int bc_master_verify(struct bc_master *master, const struct bc_header *header, const uint8_t *bytes)
{
	uint8_t mac[BC_MAC_SIZE];

	return compute_mac(mac, master, header, bytes) ?:
		       !CRYPTO_memcmp(mac, header->mac, sizeof(mac));
}

static int prepare_box(struct bc_box *box, struct associated *associated, struct bc_master *master,
		       const struct bc_header *header)
{
	memcpy(associated->label, BOX_LABEL, sizeof(associated->label));
	memcpy(associated->volume_id, header->volume_id, BC_ID_SIZE);
	*box = (struct bc_box){ master->subkey, header->seal_nonce, (const uint8_t *)associated,
				sizeof(*associated) };
	return derive(master->subkey, master, header, SEAL_LABEL);
}

int bc_master_unseal(struct bc_master *master, const struct bc_header *header,
		     struct bc_sealed *sealed)
{
	struct associated associated;
	struct bc_box box;
	const char *fault;
	int err = prepare_box(&box, &associated, master, header);

	if (!err)
		err = bc_box_open(&box, master->cleartext, header->sealed, header->seal_tag,
				  BC_SEALED_SIZE);
	if (err)
		return err == -EBADMSG ? bc_fail(err, "its tag fails") : err;
	fault = bc_sealed_decode(sealed, master->cleartext, header);
	return fault ? bc_fail(-EBADMSG, "%s", fault) : 0;
}

int bc_master_seal(struct bc_master *master, struct bc_header *header,
		   const struct bc_sealed *sealed, uint8_t *bytes)
{
	struct associated associated;
	struct bc_box box;
	int err = bc_random(header->seal_nonce, sizeof(header->seal_nonce));

	if (!err)
		err = prepare_box(&box, &associated, master, header);
	bc_sealed_encode(sealed, master->cleartext);
	if (!err)
		err = bc_box_seal(&box, header->sealed, header->seal_tag, master->cleartext,
				  BC_SEALED_SIZE);
	if (err)
		return err;
	/* Twice, because the MAC covers the encoding and the checksum covers the MAC. */
	bc_header_encode(header, bytes);
	err = compute_mac(header->mac, master, header, bytes);
	bc_header_encode(header, bytes);
	return err;
}

int bc_master_sign_record(struct bc_master *master, const struct bc_header *header,
			  const uint8_t *record, size_t size, uint8_t mac[BC_MAC_SIZE])
{
	int err = derive(master->subkey, master, header, RECORD_LABEL);

	if (err)
		return err;
	return bc_hmac(mac, master->subkey, BC_KEY_SIZE, record + BC_MAC_SIZE, size - BC_MAC_SIZE);
}

int bc_master_integrity_keys(const struct bc_master *master, const struct bc_header *header,
			     struct bc_secret *key, struct bc_secret *journal_key)
{
	int err = bc_secret_init(key, BC_KEY_SIZE) ?: bc_secret_init(journal_key, BC_KEY_SIZE);

	if (!err)
		err = derive(key->data, master, header, INTEGRITY_LABEL);
	return err ?: derive(journal_key->data, master, header, JOURNAL_LABEL);
}
