/** Tells whether two files hold the same bytes, whether those are text, an upload, or only on the server. */

// The browser's own digests are missing on a console that is served over plain HTTP.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

interface Contents {
  size: number;
  text: string | null;
  sha256?: string;
  base64?: string;
}

export function bytesOfBase64(base64: string) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

const digests = new WeakMap<Contents, string>();

/** The `sha256` that the file has, or will have once it is deployed. */
export function digestOf(file: Contents): string {
  const bytes = () => (file.text === null ? bytesOfBase64(file.base64 ?? "") : new TextEncoder().encode(file.text));
  const digest = file.sha256 ?? digests.get(file) ?? bytesToHex(sha256(bytes()));
  digests.set(file, digest);
  return digest;
}

export function sameContents(a: Contents, b: Contents): boolean {
  if (a.sha256 && b.sha256) return a.sha256 === b.sha256;
  if (a.text !== null && b.text !== null) return a.text === b.text;
  if (a.base64 !== undefined && b.base64 !== undefined) return a.base64 === b.base64;
  return a.size === b.size && digestOf(a) === digestOf(b);
}
