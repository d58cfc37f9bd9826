/** Why a deploy failed, and which parts of its log name a place in the user's files. */

export interface Location {
  path: string;
  line: number;
  column?: number | null;
  message?: string | null;
}

export interface Failure {
  summary: string;
  log: string;
  /** The place to look at comes first. */
  locations: Location[];
  serving_revision?: number | null;
}

/** The server's account of a failed deploy. Of any other error, the first line and the rest. */
export function failureOf(error: (Error & { body?: object }) | null | undefined): Failure | undefined {
  if (!error) return undefined;
  const [summary = "", ...log] = error.message.trimEnd().split("\n");
  return (error.body as { failure?: Failure } | undefined)?.failure ?? { summary, log: log.join("\n"), locations: [] };
}

/** The failure as one text, to copy or to send to the assistant. */
export const failureText = ({ summary, log }: Failure) => `${summary}\n\n${log}`.trim();

export interface LogPiece {
  text: string;
  location?: Location;
}

const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** What the six languages print between a path and its line: `", line `, `:`, `(`, ` line ` and ` on line `. */
const BEFORE_LINE = String.raw`(?:["']?,? (?:on )?line |:|\()`;

/** Splits a log into pieces that join to the whole. A piece that names one of `locations` carries it. */
export function linkLog(log: string, locations: readonly Location[]): LogPiece[] {
  if (!locations.length) return [{ text: log }];
  const paths = [...new Set(locations.map(({ path }) => escaped(path)))].join("|");
  // Not the end of a longer path: a library may have a file of the same name.
  const place = new RegExp(String.raw`(?<![\w./-])(?:\./|file://)?(${paths})${BEFORE_LINE}(\d+)(?::\d+)?`, "g");
  const pieces: LogPiece[] = [];
  let end = 0;
  for (const { 0: text, 1: path, 2: line, index } of log.matchAll(place)) {
    const location = locations.find((each) => each.path === path && each.line === Number(line));
    if (!location) continue;
    pieces.push({ text: log.slice(end, index) }, { text, location });
    end = index + text.length;
  }
  return [...pieces, { text: log.slice(end) }];
}
