// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/segments.h"

static struct bc_segment cut(struct bc_segment segment, uint64_t start, uint64_t end)
{
	segment.offset += start - segment.start;
	segment.start = start;
	segment.size = end - start;
	return segment;
}

void bc_segments_overlay(struct bc_segments *segments, struct bc_segment segment)
{
	const struct bc_segments old = *segments;
	uint64_t end = segment.start + segment.size;

	if (!segment.size)
		return;
	segments->count = 0;
	for (const struct bc_segment *under = old.list; under < old.list + old.count; under++) {
		uint64_t under_end = under->start + under->size;

		if (under->start < segment.start)
			segments->list[segments->count++] =
				cut(*under, under->start, MIN(under_end, segment.start));
		if (under->start <= segment.start && segment.start < under_end)
			segments->list[segments->count++] = segment;
		if (under_end > end)
			segments->list[segments->count++] =
				cut(*under, MAX(under->start, end), under_end);
	}
}

struct bc_segment bc_segments_part(const struct bc_segments *segments, uint64_t start,
				   uint64_t size)
{
	const struct bc_segment *segment = segments->list, *last = segment + segments->count - 1;

	while (segment < last && segment[1].start <= start)
		segment++;
	if (segment < last)
		size = MIN(size, segment[1].start - start);
	return cut(*segment, start, start + size);
}
