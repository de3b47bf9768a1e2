// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/scan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/host.h"
#include "lib/volume/internal.h"

#define GLANCE 4096
#define GIB (1024 * BC_MIB)
#define TAIL_SEARCH_SECONDS 5

struct scan {
	struct bc_device *device;
	struct bc_findings *findings;
	uint8_t *chunk; /* a MiB */
};

static struct bc_finding *finding_for(struct bc_findings *findings, const struct bc_header *header,
				      uint64_t start)
{
	struct bc_finding *finding = findings->list;

	for (; finding < findings->list + findings->count; finding++)
		if (finding->window.offset == start &&
		    !memcmp(finding->volume_id, header->volume_id, BC_ID_SIZE))
			return finding;
	if (findings->count == BC_FINDINGS_MAX)
		return NULL;
	findings->count++;
	*finding = (struct bc_finding){ .window.offset = start };
	memcpy(finding->volume_id, header->volume_id, BC_ID_SIZE);
	return finding;
}

static void record(struct bc_findings *findings, const struct bc_header *header, uint64_t start)
{
	struct bc_finding *finding = finding_for(findings, header, start);

	if (!finding)
		return;
	for (unsigned int i = 0; i < BC_BANDS; i++)
		finding->bands |= (bc_band_offset(header, i) == header->band_offset) << i;
	if (header->sequence <= finding->sequence)
		return;
	finding->sequence = header->sequence;
	finding->window.length = header->volume_size;
	bc_uuid_text(finding->uuid, header->uuid);
	bc_text_copy(finding->label, sizeof(finding->label), header->label);
}

static void inspect(const struct scan *scan, uint64_t position)
{
	uint8_t bytes[BC_HEADER_SIZE];
	struct bc_header header;
	const char *fault;

	if (bc_device_read(scan->device, bytes, sizeof(bytes), position))
		return;
	/* Once to learn where it claims to be, and again as if it were there. */
	bc_header_decode(&header, bytes, 0, &fault);
	if (header.band_offset <= position &&
	    bc_header_decode(&header, bytes, header.band_offset, &fault) == BC_HEADER_VALID &&
	    header.kind == BC_KIND_ATTACHED && !header.backup && header.state == BC_STATE_LIVE)
		record(scan->findings, &header, position - header.band_offset);
}

/* The first MiB at or after @at that is not all a hole. */
static uint64_t skip_holes(const struct bc_device *device, uint64_t at)
{
	off_t data = device->is_block ? (off_t)at : lseek(device->fd, (off_t)at, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? device->size : at;
	return ROUND_DOWN((uint64_t)data, BC_MIB);
}

/* Looks at the first @span bytes of every MiB. */
static int sweep(const struct scan *scan, size_t span)
{
	struct bc_device *device = scan->device;
	int err = 0;

	for (uint64_t at = 0; !err && (at = skip_holes(device, at)) < device->size; at += BC_MIB) {
		size_t size = ROUND_DOWN(MIN(span, device->size - at), BC_SECTOR);

		bc_read_what_is_left(device, scan->chunk, size, at);
		for (size_t sector = 0; sector < size; sector += BC_SECTOR)
			if (bc_header_has_magic(scan->chunk + sector))
				inspect(scan, at + sector);
		err = bc_progress("scanning", at, device->size);
	}
	return err;
}

/* A volume that starts with the device, or that has lost its start, is what the user is after. */
static bool found_enough(const struct bc_findings *findings)
{
	for (unsigned int i = 0; i < findings->count; i++)
		if (!findings->list[i].window.offset || !(findings->list[i].bands & 1))
			return true;
	return false;
}

int bc_volume_scan(struct bc_device *device, struct bc_findings *findings)
{
	struct scan scan = { device, findings, bc_device_buffer(BC_MIB) };
	int err;

	findings->count = 0;
	if (!scan.chunk)
		return -ENOMEM;
	/* Modern partitions start on a whole MiB, and looking only there reads 1/256 as much. */
	err = sweep(&scan, GLANCE);
	if (!err && !found_enough(findings))
		err = sweep(&scan, BC_MIB);
	free(scan.chunk);
	return err;
}

struct tail_search {
	struct bc_device *device;
	uint64_t found;
	int err;
};

static void glance_at(struct tail_search *search, uint64_t at)
{
	uint8_t bytes[BC_HEADER_SIZE] = { 0 };
	struct bc_header header;
	const char *fault;
	int err;

	if (search->found || at + BC_BAND_SIZE > search->device->size)
		return;
	/* The first sector tells a header, however damaged, from an absent one. */
	err = bc_device_read(search->device, bytes, BC_SECTOR, at);
	if (err)
		search->err = err;
	else if (bc_header_has_magic(bytes) &&
		 bc_header_decode(&header, bytes, at, &fault) != BC_HEADER_ABSENT)
		search->found = at;
}

/* Where time is too short for every MiB, the likeliest old ends have been seen by then. */
int bc_volume_find_tail(struct bc_device *device, uint64_t *offset)
{
	uint64_t up = BC_BAND_PAIR, down = ROUND_DOWN(device->size, BC_MIB), round = GIB;
	double deadline = bc_clock() + TAIL_SEARCH_SECONDS;
	struct tail_search search = { .device = device };

	for (; !search.found && up < down && bc_clock() < deadline; round += GIB) {
		up = skip_holes(device, up);
		glance_at(&search, up);
		up += BC_MIB;
		down -= BC_MIB;
		glance_at(&search, down);
		/* Whole GiB: of device, of disk around a partition, or of data. */
		glance_at(&search, round - BC_BAND_PAIR);
		glance_at(&search, round - BC_BAND_PAIR - BC_BAND_SIZE);
		glance_at(&search, round + BC_BAND_PAIR);
	}
	*offset = search.found;
	return search.found ? 0 : search.err;
}
