/** The words that the list shows for a function, which are also those that a search finds it by. */

import type { FunctionSummary } from "../api/queries";
import { languageOf } from "./languages";

type Listed = Pick<
  FunctionSummary,
  "name" | "route" | "language" | "source_type" | "read_only" | "state" | "expires_at"
>;

/** What stands below a function's name: `Node.js · zip`. */
export const captionOf = (fn: Listed) =>
  [languageOf(fn.language).label, fn.source_type === "archive" && "zip", fn.read_only && "Pulumi"]
    .filter(Boolean)
    .join(" · ");

export const searchTextOf = (fn: Listed, unsaved: boolean) =>
  [fn.name, fn.route ?? "No route", fn.language, captionOf(fn), fn.state, fn.expires_at ? "expires" : "Never"]
    .concat(unsaved ? "unsaved changes" : [])
    .join(" ");

const fold = (text: string) => text.normalize("NFC").toLowerCase();

/** Whether the text holds every word of the search, in any letter case. */
export const hasWords = (text: string, search: string) =>
  fold(search)
    .split(/\s+/)
    .every((word) => fold(text).includes(word));
