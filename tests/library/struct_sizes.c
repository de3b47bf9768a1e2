// SPDX-License-Identifier: GPL-2.0-or-later
/* Pass structs as a careless program would, and as those built with an older or a newer header. */
#include <bcryptsetup.h>
#include <stdio.h>

int main(void)
{
	const size_t whole = sizeof(struct bcs_volume_params);
	const struct {
		const char *name;
		size_t size;
		uint32_t sector_size;
		uint64_t later;
	} cases[] = {
		{ "unset", 0, 0, 0 },
		{ "too small", sizeof(size_t), 0, 0 },
		{ "misaligned", whole - 1, 0, 0 },
		{ "absurd", SIZE_MAX - 7, 0, 0 },
		/* This sector size would be refused, if the library looked past the struct's end. */
		{ "older", offsetof(struct bcs_volume_params, cipher), 7, 1 },
		{ "newer, unused", whole + 8, 0, 0 },
		{ "newer, used", whole + 8, 0, 1 },
	};
	struct bcs_context *context;

	if (bcs_context_new(&(struct bcs_context_params){ 0 }, &context) != BCS_INVALID ||
	    bcs_context_new(NULL, &context))
		return 1;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct {
			struct bcs_volume_params params;
			uint64_t later;
		} newer = { { .device = "vault.img" }, cases[i].later };
		struct bcs_volume *volume;

		newer.params.struct_size = cases[i].size;
		newer.params.sector_size = cases[i].sector_size;
		printf("%s: %s\n", cases[i].name,
		       bcs_status_name(bcs_volume_new(context, &newer.params, &volume)));
		bcs_volume_free(volume);
	}
	bcs_context_free(context);
	return 0;
}
