/** Tests of editing a project's files, of their paths, and of the links in a failure's log. */

import { describe, expect, test } from "vitest";
import { failureOf, linkLog } from "./failure";
import { cleanPath, pathChecker, treeOf } from "./paths";
import { applyEdits, byPath, differences, type ProjectFile, removal, renaming, toChanges, withText } from "./project";

const text = (path: string, contents: string): ProjectFile => ({ ...withText(path, contents), sha256: `#${contents}` });
const binary = (path: string, contents: string): ProjectFile => ({ ...text(path, contents), binary: true, text: null });
const DEPLOYED: ProjectFile[] = [
  text("app/a.py", "a"),
  binary("app/logo.png", "logo"),
  { ...binary("bin/tool", "tool"), mode: "755" },
  text("main.py", "main"),
];

function seeded(seed: number) {
  let state = seed;
  return <T>(choices: readonly T[]) => {
    state = (state * 48_271) % 2_147_483_647;
    return choices[state % choices.length] as T;
  };
}

describe("edits", () => {
  test("any series of them reaches the server as what is on screen", () => {
    const pick = seeded(1);
    const contents = (file: ProjectFile) => file.text ?? file.base64 ?? file.sha256?.slice(1);
    for (let round = 0; round < 300; round++) {
      let edits = new Map<string, ProjectFile | null>();
      for (let step = 0; step < 8; step++) {
        const files = applyEdits(DEPLOYED, edits);
        const file = pick(files.length ? files : DEPLOYED);
        const to = pick(["main.py", "app/a.py", "bin/tool", "x", "app/logo.png", "__proto__"]);
        const free = !pathChecker(files.map(({ path }) => path))(to);
        const more = pick([
          removal(files, pick([file.path, "app"])),
          free ? renaming(files, file.path, to) : new Map(),
          free ? new Map([[to, { ...withText(to, ""), text: null, base64: `upload ${step}` }]]) : new Map(),
          new Map([[file.path, withText(file.path, pick(["a", "main", "new"]), file)]]),
          new Map([[file.path, { ...file, mode: pick(["644", "755"] as const) }]]),
        ]);
        edits = new Map([...edits, ...more]);
      }
      const served = new Map(DEPLOYED.map((file) => [file.path, [contents(file), file.mode]]));
      for (const change of toChanges(DEPLOYED, edits)) {
        const origin = byPath(DEPLOYED).get(change.from ?? change.path);
        if (change.delete) expect(served.delete(change.path)).toBe(true);
        else served.set(change.path, [change.text ?? change.base64 ?? (origin && contents(origin)), change.mode ?? ""]);
      }
      expect(served).toEqual(
        new Map(applyEdits(DEPLOYED, edits).map((file) => [file.path, [contents(file), file.mode]])),
      );
    }
  });

  test("a renamed folder is copied on the server, and not sent", () => {
    expect(toChanges(DEPLOYED, renaming(DEPLOYED, "bin", "tools/bin"))).toEqual([
      { path: "bin/tool", delete: true },
      { path: "tools/bin/tool", from: "bin/tool", mode: "755" },
    ]);
  });

  test("a renamed binary that somebody else has removed is named", () => {
    expect(() => toChanges(DEPLOYED.slice(0, 2), renaming(DEPLOYED, "bin/tool", "tool"))).toThrow("contents of tool");
  });

  test("binaries, modes and renames are differences", () => {
    const after = [text("app/b.py", "a"), binary("app/logo.png", "LOGO"), binary("bin/tool", "tool"), text("new", "")];
    expect(differences(DEPLOYED, after).map((each) => [each.before?.path, each.after?.path])).toEqual([
      ["app/a.py", "app/b.py"],
      ["app/logo.png", "app/logo.png"],
      ["bin/tool", "bin/tool"],
      ["main.py", undefined],
      [undefined, "new"],
    ]);
    expect(differences(DEPLOYED, DEPLOYED)).toEqual([]);
  });
});

describe("paths", () => {
  test.each([
    [" .\\app\\\\b.py ", undefined],
    ["/", "Give the file a name."],
    ["./main.py", "main.py already exists."],
    ["app", "app is a folder."],
    ["main.py/x", "main.py is a file, so it cannot hold others."],
    ["app/../../x", "app/../../x leads out of the project."],
    ["a\tb", "A path cannot hold control characters."],
  ])("%j as a new file", (typed, problem) => {
    expect(pathChecker(DEPLOYED.map(({ path }) => path))(cleanPath(typed))).toBe(problem);
  });

  test("are arranged by folder, with numbers in order", () => {
    expect(treeOf(["z", "a/b/10", "a/b/9"])).toEqual({
      path: "",
      files: ["z"],
      folders: [{ path: "a", files: [], folders: [{ path: "a/b", files: ["a/b/9", "a/b/10"], folders: [] }] }],
    });
  });
});

describe("a failure's log", () => {
  test.each([
    ['  File "app/db.py", line 7, in <module>', "app/db.py", 'app/db.py", line 7'],
    ["    at Object.<anonymous> (lib/a (1).js:7:13)", "lib/a (1).js", "lib/a (1).js:7:13"],
    ["./main.go:7:2: undefined: x", "main.go", "./main.go:7:2"],
    ["PHP Fatal error: no in main.php on line 7", "main.php", "main.php on line 7"],
    ["#0 main.php(7): f()", "main.php", "main.php(7"],
    ["handler.rb:7:in `<main>'", "handler.rb", "handler.rb:7"],
    ["syntax error at main.pl line 7, near", "main.pl", "main.pl line 7"],
    ['File "/usr/lib/fastapi/main.py", line 7', "main.py", undefined],
    ['File "main.py", line 70', "main.py", undefined],
  ])("%s", (log, path, linked) => {
    const pieces = linkLog(log, [{ path, line: 7 }]);
    expect(pieces.find(({ location }) => location)?.text).toBe(linked);
  });

  test("loses no character", () => {
    const pick = seeded(2);
    const parts = ["a.py", "b/a.py", '", line ', ":", "7", "(", "\n", " ", "./", "[", "\\"];
    for (let round = 0; round < 500; round++) {
      const log = Array.from({ length: 20 }, () => pick(parts)).join("");
      const pieces = linkLog(log, [{ path: pick(parts), line: 7 }]);
      expect(pieces.map((piece) => piece.text).join("")).toBe(log);
    }
  });

  test("is the rest of an error's message, where the server gave no account", () => {
    expect(failureOf(new Error("No.\na\nb\n"))).toEqual({ summary: "No.", log: "a\nb", locations: [] });
  });
});
