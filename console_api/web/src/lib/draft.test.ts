/** Tests of a draft that meets a later deploy, of the handler that it results in, and of sorting a folder's files. */

import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import {
  afterDeploy,
  changedByBoth,
  changesAnything,
  type Draft,
  editsOf,
  isDeployOf,
  rebased,
  withDigests,
  withEdits,
  without,
} from "./draft";
import { startOf } from "./handler";
import {
  applyEdits,
  byPath,
  type Edits,
  type Project,
  type ProjectFile,
  removal,
  renaming,
  toChanges,
  versionOf,
  withText,
} from "./project";
import { sortUploads } from "./uploadPaths";

const sha256 = (contents: string | Buffer) => createHash("sha256").update(contents).digest("hex");

const projectOf = (texts: Record<string, string>, rest: Partial<Project> = {}): Project => ({
  revision: 1,
  current: true,
  etag: "",
  language: "python",
  source_type: "archive",
  entrypoint: "main.main",
  entrypoint_is_set: false,
  handler_file: "main.py",
  deps_file: null,
  files: Object.entries(texts).map(([path, text]) => ({ ...withText(path, text), sha256: sha256(text) })),
  ...rest,
});

type Step = (files: readonly ProjectFile[]) => Edits;
const type =
  (path: string, text: string): Step =>
  (files) =>
    new Map([[path, withText(path, text, byPath(files).get(path))]]);
const chmod =
  (path: string): Step =>
  (files) =>
    new Map([[path, { ...(byPath(files).get(path) as ProjectFile), mode: "755" }]]);
const rename =
  (from: string, to: string): Step =>
  (files) =>
    renaming(files, from, to);
const remove =
  (path: string): Step =>
  (files) =>
    removal(files, path);
const restore: Step = () => new Map([["u.py", byPath(BASE.files).get("u.py") ?? null]]);

const BASE = projectOf({ "main.py": "main", "u.py": "old" });
const THEIRS = projectOf({ "main.py": "main", "u.py": "theirs" });
const EMPTY: Draft = { uid: "", base: versionOf(BASE), edits: [] };

const filesOf = (project: Project, draft: Draft) => applyEdits(project.files, editsOf(project, draft));
const drafted = (steps: Step[], first = EMPTY, deploying = false) =>
  steps.reduce((draft, step) => withEdits(BASE, draft, step(filesOf(BASE, draft)), deploying), first);
const sentOver = (project: Project, draft: Draft) => toChanges(project.files, new Map(rebased(project, draft).edits));

describe("a deploy over somebody else's", () => {
  test.each([
    ["typed and taken back", [type("u.py", "oldx"), type("u.py", "old")]],
    ["deleted and restored", [remove("u.py"), restore]],
    ["renamed and renamed back", [rename("u.py", "v.py"), rename("v.py", "u.py")]],
    ["added and deleted", [type("new.py", "x"), remove("new.py")]],
  ])("leaves alone a file that was %s", (_, steps) => {
    expect(drafted(steps).edits).toEqual([]);
    const added = projectOf({ "main.py": "main", "u.py": "theirs", "new.py": "theirs" });
    // While a deploy runs they are kept, and that deploy may fail.
    for (const deploying of [false, true])
      for (const theirs of [added, projectOf({ "main.py": "main" })]) {
        const draft = drafted([type("main.py", "mine"), ...steps], EMPTY, deploying);
        expect(sentOver(theirs, draft)).toEqual([{ path: "main.py", mode: "644", text: "mine" }]);
        expect(changedByBoth(theirs, draft)).toEqual([]);
      }
  });

  test("a mode or a rename goes without the old contents", () => {
    for (const typing of [[], [type("u.py", "oldx"), type("u.py", "old")]])
      expect(sentOver(THEIRS, drafted([chmod("u.py"), ...typing]))).toEqual([{ path: "u.py", mode: "755" }]);
    const renamed = drafted([rename("u.py", "v.py")]);
    expect(byPath(filesOf(THEIRS, renamed)).get("v.py")?.text).toBe("theirs");
    expect(sentOver(THEIRS, renamed)).toEqual([
      { path: "u.py", delete: true },
      { path: "v.py", mode: "644", from: "u.py" },
    ]);
  });

  test("a text goes without the old mode", () => {
    const theirs: Project = { ...BASE, files: BASE.files.map((file) => ({ ...file, mode: "755" })) };
    expect(sentOver(theirs, drafted([type("u.py", "mine")]))).toEqual([{ path: "u.py", mode: "755", text: "mine" }]);
  });

  test.each([[[type("u.py", "mine")]], [[remove("u.py")]], [[rename("u.py", "v.py"), type("v.py", "mine")]]])(
    "keeping theirs drops only the changes to what both changed: %#",
    (steps) => {
      const draft = drafted([type("main.py", "mine"), ...steps]);
      expect(changedByBoth(THEIRS, draft)).toEqual(["u.py"]);
      expect(sentOver(THEIRS, without(draft, ["u.py"]))).toEqual([{ path: "main.py", mode: "644", text: "mine" }]);
    },
  );
});

describe("the user's own deploy", () => {
  test("is undone by what was taken back while it ran", () => {
    const sent = drafted([type("u.py", "theirs")]);
    const rest = afterDeploy(THEIRS, drafted([type("u.py", "old")], sent, true), sent);
    expect(sentOver(THEIRS, rest)).toEqual([{ path: "u.py", mode: "644", text: "old" }]);
  });

  test("leaves no edit that changes nothing", () => {
    const sent = drafted([type("u.py", "theirs")]);
    const typed = drafted([type("main.py", "x"), type("main.py", "main")], sent, true);
    expect(afterDeploy(THEIRS, typed, sent).edits).toEqual([]);
  });

  test("is known by its files, uploads and unlisted texts included", () => {
    const png = Buffer.from([0x89, 0x50, 0, 0xff]);
    const listed = { path: "a.png", size: 4, mode: "644", binary: true, text: null } as const;
    const sent = drafted([
      () => new Map([["a.png", { ...listed, base64: png.toString("base64") }]]),
      type("u.py", "é"),
    ]);
    const texts = projectOf({ "main.py": "main", "u.py": "é" }).files.map((file) => ({ ...file, text: null }));
    const live = (bytes: Buffer) => ({ ...BASE, files: [{ ...listed, sha256: sha256(bytes) }, ...texts] });
    expect(changesAnything(live(png), sent)).toBe(false);
    expect([live(png), live(Buffer.alloc(4)), BASE].map((each) => isDeployOf(each, withDigests(sent)))).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe("the handler", () => {
  const startAfter = (steps: Step[], chosen?: string) => startOf(BASE, filesOf(BASE, drafted(steps)), chosen);

  test("stays with its path when another file takes that", () => {
    const swap = [rename("main.py", "old.py"), type("main.py", "new")];
    expect(startAfter(swap)).toEqual({ handler: "main.py", entrypoint: "main.main" });
    expect(startAfter(swap, "old.main")).toEqual({ handler: "old.py", entrypoint: "old.main" });
    expect(startAfter([remove("main.py")])).toEqual({ handler: null, entrypoint: "" });
  });

  test.each([
    ["python", "main.py", "main.main", "src/app.py", "src.app.main"],
    ["python", "a/b.py", "a.b:app", "v1.2/b.py", "v1.2/b.py:app"],
    ["nodejs", "main.js", "main", "src/app.js", "src/app"],
    ["nodejs", "main.js", "main.run", "app.mjs", "app.mjs:run"],
    ["php", "main.php", "main.php::handler", "app.php", "app.php::handler"],
    ["ruby", "handler.rb", "handler", "app.rb", "app.rb:handler"],
    ["go", "main.go", "Handler", "app.go", "Handler"],
    ["perl", "handler.pl", "handler", "app.pl", "handler"],
  ])("follows a renamed file in %s: %s, %s", (language, from, entrypoint, to, expected) => {
    const project = projectOf({ [from]: "x" }, { language, entrypoint, handler_file: from });
    const files = applyEdits(project.files, renaming(project.files, from, to));
    expect(startOf(project, files)).toEqual({ handler: to, entrypoint: expected });
  });
});

test("a folder's installed dependencies are left out, and its top folder is found", () => {
  const sorted = (...paths: string[]) => sortUploads(paths.map((path) => ({ path })));
  const installed = ["p/.venv/x.py", "p/web/node_modules/a/node_modules/b.js", "p/env/pyvenv.cfg", "p/env/lib/y.py"];
  expect(sorted("p/main.py", "p/envs/a.py", "p/.git/HEAD", ...installed)).toEqual({
    kept: [{ path: "p/main.py" }, { path: "p/envs/a.py" }],
    system: [{ path: "p/.git/HEAD" }],
    installed: ["p/.venv/", "p/web/node_modules/", "p/env/"],
    top: "p/",
  });
  expect(sorted("p/main.py", "other.py").top).toBeUndefined();
});
