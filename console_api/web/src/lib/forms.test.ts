/** Unit tests of what the forms, the test panel and the log pane are built on. */

import { parse } from "dotenv";
import { describe, expect, test } from "vitest";
import { readDotenv } from "./dotenv";
import { LogLines } from "./logLines";
import { addressOf, asCurl, refusalOf } from "./request";
import { fillRoute, isFilledRoute, variablesOf } from "./route";
import { hasWords, searchTextOf } from "./search";
import { changedNames, mergeVariables } from "./variables";

/** Picks the same items on every run. */
function picker() {
  let seed = 7;
  return <T>(items: readonly T[]) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return items[seed % items.length] as T;
  };
}

describe("a pasted .env", () => {
  test("a note is no value, a dotted name is not dropped, and inner quotes stay", () => {
    expect(readDotenv('KEY= # note\na.b=1\nK="{"a":1}"\nCOLOR=#fff\nP=a#b # note')).toEqual({
      variables: Object.entries({ KEY: "", "a.b": "1", K: '{"a":1}', COLOR: "#fff", P: "a#b" }),
      skipped: [],
    });
  });

  test("each line that gives no variable is named, without its text", () => {
    expect(readDotenv('A=1\r\nhunter2\r\nB="open\r\nC="x"\r\n\r\n# note\r\nA=2\r\n=3\r\nmy key=4')).toEqual({
      variables: Object.entries({ A: "2", C: "x" }),
      skipped: [
        "Line 1 sets A, which line 7 sets again.",
        "Line 2 is not NAME=value.",
        "Line 3 opens a quote that is never closed.",
        "Line 8 is not NAME=value.",
        "Line 9 is not NAME=value.",
      ],
    });
  });

  test("a well-formed file gives what the library reads in it as a whole", () => {
    const pick = picker();
    const pieces = ["a", " ", "=", "é", "\\n", " #", "$X", "{", ":", "B=1"];
    for (let round = 0; round < 300; round++) {
      const lines = Array.from({ length: 6 }, (_, index) => {
        const quote = pick(["", '"', "'", "`"]);
        const inside = quote ? [...pieces, "\n", "#", `\\${quote}a`] : pieces;
        const value = Array.from({ length: pick([0, 1, 3, 6]) }, () => pick(inside)).join("");
        return `${pick(["", "export ", "  ", "# c\n", "\n"])}N${index}${pick(["=", " = "])}${quote}${value}${quote}${pick(["", " # c"])}`;
      });
      const file = lines.join(pick(["\n", "\r\n"]));
      expect(readDotenv(file), file).toEqual({ variables: Object.entries(parse(file)), skipped: [] });
    }
  });
});

describe("a test by the route", () => {
  const request = { method: "GET", path: "", headers: "", body: "" };
  const fn = { name: "a", namespace: "ns", url: "https://h/fn/ns/items/{id}", route: "/items/{id}", methods: ["GET"] };

  test("variables are found with their patterns, and their values are checked and encoded", () => {
    const route = "/é/{year:[0-9]{4}}/{constructor}/{rest:.*}";
    expect(variablesOf(route).map(({ pattern }) => pattern)).toEqual(["[0-9]{4}", undefined, ".*"]);
    const values = { year: "2026", constructor: "a b?#%", rest: "x/y" };
    expect(fillRoute(route, values)).toBe("/%C3%A9/2026/a%20b%3F%23%25/x/y");
    expect(isFilledRoute(route, fillRoute(route, values))).toBe(true);
    expect(() => fillRoute(route, { year: "2026" })).toThrow("Give the route's variable constructor a value");
    expect(() => fillRoute(route, { ...values, year: "26" })).toThrow("year must match [0-9]{4}");
    expect(() => fillRoute(route, { ...values, constructor: "a/b" })).toThrow("cannot hold a slash");
  });

  test("a pattern that only Go can read is left to the router", () => {
    expect(fillRoute("/{a:[[:alpha:]]+}/{b:(?P<x>\\d)}", { a: "word", b: "1" })).toBe("/word/1");
  });

  test("the whole route may be typed as the path", () => {
    expect(addressOf(fn, { ...request, path: "/items/7?a=1" })).toEqual({ route: "/items/7", subpath: "" });
    expect(refusalOf(fn, { ...request, path: "/items/7" })).toBeUndefined();
    expect(refusalOf(fn, { ...request, path: "/items/7/more" })).toContain("no path beneath");
    expect(refusalOf(fn, { ...request, method: "PUT" })).toContain("does not take PUT");
  });

  test("curl gets the public URL with the variables, and beneath a prefix", () => {
    expect(asCurl(fn, { ...request, variables: { id: "é" } }, "")).toBe("curl 'https://h/fn/ns/items/%C3%A9'");
    const app = { ...fn, url: "https://h/fn/ns/api/", route: "/api/", match_prefix: true };
    expect(asCurl(app, { ...request, path: "/docs?a=#1" }, "")).toBe("curl 'https://h/fn/ns/api/docs?a=%231'");
  });
});

test("cleared lines stay out of every later stream, however it is cut and whatever the pods' clocks say", () => {
  const line = (pod: string, second: number) =>
    `${JSON.stringify({ time: `2026-01-01T00:00:0${second}.000000+00:00`, pod, text: `${pod}${second}` })}\n`;
  const old = line("a", 5) + line("a", 6);
  const first = new LogLines();
  first.add(old);
  expect(first.text).toBe("a5\na6\n");
  const marks = first.clear();

  for (const lines of [first, new LogLines(marks)]) {
    for (let stream = 0; stream < 2; stream++) {
      lines.beginStream();
      for (const character of line("b", 1) + old + line("a", 7)) lines.add(character);
      expect(lines.text).toBe("b1\na7\n");
    }
  }
});

test("a search finds a function by each thing that its row shows", () => {
  const fn = { name: "shop", route: "/Café", language: "nodejs", read_only: true, expires_at: null };
  const text = searchTextOf({ ...fn, source_type: "archive", state: "ready" }, true);
  for (const search of ["Node.js", "nodejs", "ZIP", "pulumi", " shop  ready ", "/cafe\u0301", "unsaved changes"])
    expect(hasWords(text, search), search).toBe(true);
  expect(hasWords(text, "shop python")).toBe(false);
  expect(hasWords(searchTextOf({ ...fn, source_type: "code", state: "ready" }, false), "zip")).toBe(false);
});

test("a merge keeps both sides' additions, changes and removals, and mine where both changed one", () => {
  const base = { SAME: "0", MINE: "0", THEIRS: "0", BOTH: "0", I_DROP: "0", THEY_DROP: "0" };
  const mine = { SAME: "0", MINE: "1", THEIRS: "0", BOTH: "1", THEY_DROP: "0", I_ADD: "" };
  const theirs = { THEY_ADD: "2", SAME: "0", MINE: "0", THEIRS: "2", BOTH: "2", I_DROP: "0" };
  expect(changedNames(base, theirs)).toEqual(["THEIRS", "BOTH", "THEY_DROP", "THEY_ADD"]);
  const merged = { SAME: "0", MINE: "1", THEIRS: "2", BOTH: "1", I_ADD: "", THEY_ADD: "2" };
  expect(mergeVariables(base, mine, theirs)).toEqual(merged);
});
