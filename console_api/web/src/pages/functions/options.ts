/** The choices for a function's language, time to live and timeout, which several pages share. */

import { LANGUAGES } from "../../lib/languages";
import type { Option } from "../../ui/Field";

export const LANGUAGE_OPTIONS = LANGUAGES.map(({ name, label }): Option => [name, label]);

export const LIFETIMES: Option[] = [
  ["1h", "1 hour"],
  ["24h", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
];

/** The attributes of a field that takes a function's timeout. */
export const TIMEOUT_INPUT = { type: "number", min: 1, max: 3600, placeholder: "Default" } as const;
