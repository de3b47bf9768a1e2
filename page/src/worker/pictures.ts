// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * The media type of a picture that may be previewed. The user can open a preview in a tab of its
 * own, so no type that can hold a script belongs here: SVG is shown as text.
 */
export function pictureType(name: string): string | undefined {
  const extension = name.match(/\.(png|jpe?g|gif|webp|avif|bmp)$/i)?.[1].toLowerCase();
  return extension && `image/${extension === "jpg" ? "jpeg" : extension}`;
}
