// SPDX-License-Identifier: GPL-2.0-or-later
// node build.mjs OUTPUT: writes the whole page as one file.
import { writeFileSync } from "node:fs";

writeFileSync(process.argv[2], "<!doctype html>\n");
