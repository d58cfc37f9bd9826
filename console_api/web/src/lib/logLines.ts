/** Holds the followed lines of a log, and remembers where it was cleared. */

interface Line {
  time: string;
  pod: string;
  text: string;
}

/** The time of each pod's latest line. Pods are kept apart because their nodes' clocks differ. */
export type Marks = Record<string, string>;

const KEPT_CHARACTERS = 200_000;

export class LogLines {
  text = "";
  private latest: Marks;
  private clearedBefore: Marks = {};
  private unfinished = "";
  private isReplaced = false;

  constructor(private cleared: Marks = {}) {
    this.latest = { ...cleared };
  }

  /** Every stream begins with the latest lines. They replace what the last one brought, less what was cleared. */
  beginStream() {
    [this.clearedBefore, this.unfinished, this.isReplaced] = [this.cleared, "", false];
  }

  /** Takes a piece of the stream, which is one JSON object a line. */
  add(piece: string) {
    const rows = (this.unfinished + piece).split("\n");
    this.unfinished = rows.pop() ?? "";
    if (!rows.length) return;
    let added = "";
    for (const { time, pod, text } of rows.map((row): Line => JSON.parse(row))) {
      if (time > (this.latest[pod] ?? "")) this.latest[pod] = time;
      if (time > (this.clearedBefore[pod] ?? "")) added += `${text}\n`;
    }
    this.text = ((this.isReplaced ? this.text : "") + added).slice(-KEPT_CHARACTERS);
    this.isReplaced = true;
  }

  /** Empties the text, and returns the marks that keep these lines out of later streams. */
  clear(): Marks {
    this.text = "";
    this.cleared = { ...this.latest };
    // A stream that is still repeating old lines must not bring them back either.
    this.clearedBefore = this.cleared;
    return this.cleared;
  }
}
