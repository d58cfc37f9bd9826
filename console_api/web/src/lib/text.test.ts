/** Tests of the helpers for source text and Markdown, and of what is read from a model's answer. */

import { describe, expect, test } from "vitest";
import { languageOf } from "./languages";
import { suggestedFiles } from "./suggestion";
import { decodeText, fingerprint, splitMarkdown } from "./text";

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

  test("an unnamed handler beside a named dependency file", () => {
    expect(offered(fence("python", "a") + fence("text path=requirements.txt", "b"))).toEqual({
      "main.py": "a\n",
      "requirements.txt": "b\n",
    });
  });

  test.each([
    ["nothing", ""],
    ["a command", curl],
    ["an untagged command", fence("", "curl https://example.com")],
    ["a path out of the project", fence("python path=../x.py", "x")],
    ["a folder", fence("python path=app", "x")],
    ["an answer that broke off", `${fence("python path=main.py", "x")}\`\`\`python path=b.py\ny`],
  ])("none in %s", (_, answer) => expect(offered(answer)).toEqual({}));
});
