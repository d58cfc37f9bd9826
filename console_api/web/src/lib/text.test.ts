/** Tests of the helpers for source text and Markdown, and of what is read from a model's answer. */

import { describe, expect, test } from "vitest";
import { languageOf } from "./languages";
import { suggestedFiles } from "./suggestion";
import { decodeText, fingerprint, splitMarkdown, withLineEndingsOf } from "./text";

test("Markdown is split into prose and fenced code", () => {
  expect(splitMarkdown("Try:\r\n````python\r\n```\r\nx\r\n````\r\nOr\n```\ny")).toEqual([
    { kind: "prose", text: "Try:", complete: true },
    { kind: "code", text: "```\nx\n", complete: true, info: "python" },
    { kind: "prose", text: "Or", complete: true },
    { kind: "code", text: "y\n", complete: false },
  ]);
});

test("uploaded text keeps its BOM and line endings, and other bytes are not text", () => {
  expect(decodeText(new TextEncoder().encode("\uFEFFé\r\n"))).toBe("\uFEFFé\r\n");
  expect(decodeText(Uint8Array.of(0x63, 0x61, 0x66, 0xe9))).toBeNull();
  expect(decodeText(Uint8Array.of(0x61, 0))).toBeNull();
});

test.each([
  ["a\r\nb\nc\rd\n", "xa\nb\nc\nd\n", "xa\r\nb\nc\rd\n"],
  ["a\nb\nc\r\nd", "a\nnew\nb\nc\nd", "a\nnew\nb\nc\r\nd"],
  ["a\r\nb\nc\rd", "a\nc\nd", "a\r\nc\rd"],
  ["a\r\n", "a\nb\n", "a\r\nb\r\n"],
  ["a\rb\nc", "a\n\nc", "a\r\r\nc"],
])("the lines of %j keep their endings in %j", (old, text, expected) => {
  expect(withLineEndingsOf(old, text)).toBe(expected);
});

test("line endings never change a text's lines", () => {
  let state = 3;
  const next = (below: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
  const some = () => Array.from({ length: next(9) }, () => ["a", "b", "\n", "\r", "\r\n"][next(5)]).join("");
  const lines = (text: string) => text.replace(/\r\n?/g, "\n");
  for (let round = 0; round < 3000; round++) {
    const [old, text] = [some(), lines(some())];
    expect(lines(withLineEndingsOf(old, text))).toBe(text);
    expect(withLineEndingsOf(old, lines(old))).toBe(old);
  }
});

test("texts that differ a little have different fingerprints", () => {
  const texts = Array.from({ length: 50_000 }, (_, number) => `return ${number}`);
  expect(new Set(texts.map(fingerprint)).size).toBe(texts.length);
});

describe("the files that an answer offers", () => {
  const fence = (info: string, text: string) => `\`\`\`${info}\n${text}\n\`\`\`\n`;
  const curl = fence("sh", "curl -X POST https://example.com/a/very/long/address --data 'longer than the code'");
  const paths = ["main.py", "app/models.py", "requirements.txt"];
  const offered = (answer: string, language = "python") =>
    Object.fromEntries(suggestedFiles(answer, { fences: languageOf(language).fences, target: "main.py", paths }));

  test.each([
    ["python", "Python"],
    ["nodejs", "js"],
    ["go", "golang"],
    ["php", "php"],
    ["ruby", "rb"],
    ["perl", "perl"],
  ])("the %s block, and not a longer command", (language, tag) => {
    expect(offered(curl + fence(tag, "code") + curl, language)).toEqual({ "main.py": "code\n" });
  });

  test.each([
    fence("python path=app/models.py", "x"),
    fence('python title="./app/models.py"', "x"),
    fence("python:app/models.py", "x"),
    fence("path=app\\models.py", "x"),
    `Here:\n\n**\`app/models.py\`:**\n${fence("python", "x")}`,
  ])("a block that names its file: %j", (answer) => {
    expect(offered(answer + fence("python", "print('a longer example')"))).toMatchObject({ "app/models.py": "x\n" });
  });

  test("several files, new ones too, but no example beside them", () => {
    const answer = fence("python path=app/new file.py", "a") + fence("text path=requirements.txt", "b");
    expect(offered(answer + fence("python", "example()") + curl)).toEqual({
      "app/new file.py": "a\n",
      "requirements.txt": "b\n",
    });
  });

  test("an empty file, which does not make an example of the handler", () => {
    const answer = `\`\`\`python path=pkg/__init__.py\n\`\`\`\n${fence("python", "a")}`;
    expect(offered(answer)).toEqual({ "pkg/__init__.py": "", "main.py": "a\n" });
  });

  test("an unnamed handler beside a named dependency file", () => {
    expect(offered(fence("python", "a") + fence("text path=requirements.txt", "b"))).toEqual({
      "main.py": "a\n",
      "requirements.txt": "b\n",
    });
  });

  test.each([
    ["nothing", ""],
    ["a command", curl],
    ["an empty block with no name", "```python\n```\n"],
    ["an untagged command", fence("", "curl https://example.com")],
    ["a path out of the project", fence("python path=../x.py", "x")],
    ["a folder", fence("python path=app", "x")],
    ["an answer that broke off", `${fence("python path=main.py", "x")}\`\`\`python path=b.py\ny`],
  ])("none in %s", (_, answer) => expect(offered(answer)).toEqual({}));
});
