// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * A failure that the user can understand. `code` is a result of format-spec/reading.md where one
 * fits. The message is one or two plain sentences: the cause, and what to do next.
 */
export class Problem extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}
