/** Unit tests of the pure functions in this folder. */

import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { parseDotenv } from "./dotenv";
import { bytes, duration, latency, percent, relativeTime } from "./format";
import { freeName, nameProblem } from "./names";
import { quantity } from "./quantity";
import { asCurl, parseHeaders, prepare } from "./request";
import { indentOf, prettyJson } from "./text";

/** The same awkward strings on every run. */
function awkwardTexts(count: number): string[] {
  const pieces = ["'", '"', "\\", "$(x)", "`", "\n", " ", "{", "}", "[", "]", ",", ":", "é", "a", "-", "9", "@", "#"];
  let seed = 1;
  const next = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  return Array.from({ length: count }, () =>
    Array.from({ length: 1 + next(12) }, () => pieces[next(pieces.length)]).join(""),
  );
}

describe("figures", () => {
  test("spans use their largest units", () => {
    expect([0, 59_999, 3_600_000, 3_661_000, 90_000_000].map((ms) => duration(ms))).toEqual([
      "0s",
      "59s",
      "1h",
      "1h 1m",
      "1d 1h",
    ]);
  });

  test("a server's clock that is a little ahead does not put the past in the future", () => {
    expect([2000, -30_000, -7_300_000, 90_000].map((moment) => relativeTime(moment, 0))).toEqual([
      "now",
      "just now",
      "2h ago",
      "in 1m 30s",
    ]);
  });

  test("quantities are read in Kubernetes' units", () => {
    expect(["3", "250m", "2Gi", "1k", "1e3"].map(quantity)).toEqual([3, 0.25, 2 ** 31, 1000, 1000]);
  });

  test("units follow the size", () => {
    expect([null, 0.26, 12.4, 999.7].map(latency)).toEqual(["–", "0.3 ms", "12 ms", "1 s"]);
    expect([0, 1023, 1536, 2 ** 25].map(bytes)).toEqual(["0 B", "1023 B", "1.5 KiB", "32 MiB"]);
    expect([percent(0, 0), percent(1, 5000), percent(1, 8)]).toEqual(["0%", "<0.1%", "12.5%"]);
  });
});

describe("test requests", () => {
  const request = { method: "POST", path: "", headers: "", body: "" };
  const fn = { name: "a", namespace: "ns", url: "http://host/fn/ns/a", methods: ["POST"] };

  test("headers keep their colons, and repeated ones are joined", () => {
    expect(parseHeaders("Link: http://a:1\r\n\r\nlink:b\nX-Empty:")).toEqual({ Link: "http://a:1, b", "X-Empty": "" });
    expect(() => parseHeaders("A: 1\nnonsense")).toThrow("Line 2");
  });

  test("paths are encoded once, with or without a leading slash", () => {
    expect(prepare({ ...request, path: "a b/%2F?q=é" })).toMatchObject({ subpath: "/a%20b/%2F", query: "q=%C3%A9" });
    expect(prepare({ ...request, path: "?a=1" })).toMatchObject({ subpath: "", query: "a=1" });
  });

  test("the content type follows the body unless one is given, and GET sends none", () => {
    expect(prepare({ ...request, body: "{}" }).headers).toEqual({ "Content-Type": "application/json" });
    expect(prepare({ ...request, body: "{}", headers: "content-type: a/b" }).headers).toEqual({
      "content-type": "a/b",
    });
    expect(prepare({ ...request, method: "GET", body: "{}" })).toMatchObject({ body: "", headers: {} });
  });

  test("curl gets the private URL when the route would not take the request", () => {
    expect(asCurl(fn, { ...request, path: "?a=1" }, "http://host")).toBe("curl -X POST 'http://host/fn/ns/a?a=1'");
    for (const other of [{ method: "PUT" }, { path: "/deeper" }]) {
      expect(asCurl(fn, { ...request, ...other }, "http://host")).toMatch(/fission-function\/ns\/a.*X-Gateway-Token/s);
    }
  });

  test("a shell hands curl exactly the body that was typed", () => {
    const bodies = awkwardTexts(200);
    const commands = bodies.map((body) => asCurl(fn, { ...request, body }, "http://host"));
    const script = `curl() { for last; do :; done; printf '%s\\0' "$last"; }\n${commands.join("\n")}`;
    expect(execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0").slice(0, -1)).toEqual(bodies);
  });
});

describe("text", () => {
  test("JSON is indented as JSON.stringify would, without touching numbers", () => {
    for (const text of awkwardTexts(200)) {
      const value = { [text]: [text, {}, [], 1.5, null] };
      expect(prettyJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
    }
    expect(prettyJson("[12345678901234567890]")).toBe("[\n  12345678901234567890\n]");
    expect(prettyJson("{broken")).toBe("{broken");
  });

  test("the editor indents as the file does", () => {
    expect(["a\n  b", "a\n\tb", "a\n    b\n", ""].map(indentOf)).toEqual(["  ", "\t", "    ", "    "]);
  });

  test(".env files are read with quotes, comments, a BOM and CRLF", () => {
    const file = "\uFEFFA=1 # one\r\n# B=2\r\nexport C=\"x\\ny # z\"\r\nD='a\\n\r\nb'\r\nE=\r\nF=a=b#c";
    expect(Object.fromEntries(parseDotenv(file))).toEqual({ A: "1", C: "x\ny # z", D: "a\\n\nb", E: "", F: "a=b#c" });
  });

  test("a refused name's characters are named", () => {
    expect(nameProblem("a_é_😀")).toContain("It cannot hold “_”, “é” (U+00E9), “😀” (U+1F600).");
  });

  test("any preferred name gives a name that is valid and free", () => {
    expect(freeName("Crème Brûlée_v2", ["creme-brulee-v2"])).toBe("creme-brulee-v2-2");
    for (const preferred of [...awkwardTexts(200), "a-".repeat(60)]) {
      expect(nameProblem(freeName(preferred, ["a", "function"]), ["a", "function"])).toBeUndefined();
    }
  });
});
