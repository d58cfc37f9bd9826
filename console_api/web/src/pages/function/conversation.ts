/** A function's conversation with the assistant, which goes on while another tab of the page is open. */

import { api, dataOf, type Schemas } from "../../api/client";
import type { FunctionSummary } from "../../api/queries";
import { type Draft, type Originals, originalsOf } from "../../lib/draft";
import { plural, someOf } from "../../lib/format";
import { languageOf } from "../../lib/languages";
import { byPath, type Project, type ProjectFile, sameFile, versionOf } from "../../lib/project";
import { suggestedFiles } from "../../lib/suggestion";
import { fingerprint, withLineEndingsOf } from "../../lib/text";
import { draftOf } from "../../state/drafts";
import { inMemory, inTabStore } from "../../state/perFunction";
import { readModelReply } from "./ModelReply";

export type Mode = NonNullable<Schemas["AskRequest"]["mode"]>;

/** The assistant's version of some files. */
export interface Suggestion {
  /** The `versionOf` the deployed files when it was asked for. */
  base: string;
  files: [path: string, text: string][];
  /** What was deployed at those paths then. */
  originals: Originals;
  /** The `markOf` each of those files in the editor then. */
  asked: [path: string, mark: string][];
}

/** A suggestion that the editor shows. */
export interface Review extends Suggestion {
  /** It opened by itself, so the user may not have noticed it. */
  unasked?: boolean;
  typedIn?: boolean;
}

const markOf = (file: ProjectFile | undefined) => (file ? fingerprint(file.text ?? "") : "");

/** The files that have changed since the question, and would lose that change to the suggestion. */
export function changedSince({ asked, files }: Suggestion, mine: readonly ProjectFile[]): string[] {
  const [now, marks] = [byPath(mine), new Map(asked)];
  const lose = files.filter(
    ([path, text]) => markOf(now.get(path)) !== marks.get(path) && now.get(path)?.text !== text,
  );
  return lose.map(([path]) => path);
}

export interface Exchange {
  question: string;
  answer: string;
  error?: string;
  suggestion?: Suggestion;
  /** What the user should know of the answer, such as that it holds no change. */
  note?: string;
}

export const exchangesOf = inTabStore<Exchange[]>("conversation");
/** What is typed and not yet sent. */
export const promptOf = inTabStore<string>("prompt");
/** The exchange whose answer is still coming. */
export const pendingOf = inMemory<Exchange & { stop: AbortController }>();
/** The suggestion that the editor shows for review. */
export const reviewOf = inTabStore<Review>("review");

const SENT_EXCHANGES = 4;
const KEPT_EXCHANGES = 20;
const MAX_SENT_FILES = 500;
const MAX_SENT_BYTES = 2 * 2 ** 20;
const DEFAULT_QUESTIONS: Partial<Record<Mode, string>> = { explain: "Explain this code.", fix: "Fix the error." };

/** What a question is about. */
export interface Context {
  files: readonly ProjectFile[];
  open: string | undefined;
  handler: string | null;
  project: Project;
  base: string;
  /** Gives the latest things that went wrong, if any have. */
  error?: () => Promise<string> | string;
}

/** As many text files as a request may hold, the open one and the handler first. The server picks from them. */
function filesToSend({ files, open, handler }: Context) {
  const rank = ({ path }: ProjectFile) => (path === open ? -2 : path === handler ? -1 : path.split("/").length);
  const sent: { path: string; text: string }[] = [];
  let room = MAX_SENT_BYTES;
  for (const { path, text, size } of files.toSorted((a, b) => rank(a) - rank(b))) {
    if (text === null || size > room || sent.length === MAX_SENT_FILES) continue;
    room -= size;
    sent.push({ path, text });
  }
  return sent;
}

/** What an answer offers. A file that exists, and that the model has not `seen`, is withheld: it would be lost whole. */
function suggestionIn(answer: string, fn: FunctionSummary, context: Context, seen: ReadonlySet<string>) {
  const { files, open, handler, base, project } = context;
  const extension = (path: string | null | undefined) => path?.split(".").at(-1);
  const target = extension(open) === extension(handler) ? open : (handler ?? open);
  const old = byPath(files);
  const offered = suggestedFiles(answer, { fences: languageOf(fn.language).fences, target, paths: [...old.keys()] });
  const withheld = [...offered.keys()].filter((path) => old.has(path) && !seen.has(path));
  for (const path of withheld) offered.delete(path);
  const suggestion: Suggestion = {
    base,
    files: [...offered].map(([path, text]) => [path, withLineEndingsOf(old.get(path)?.text ?? "", text)]),
    originals: originalsOf(project, offered.keys(), draftOf(fn)?.originals),
    asked: [...offered.keys()].map((path) => [path, markOf(old.get(path))]),
  };
  return { suggestion: offered.size ? suggestion : undefined, withheld };
}

/** The paths that the user has edited since the editor held `files`. */
function editedSince(fn: FunctionSummary, files: readonly ProjectFile[], earlier: Draft | undefined): string[] {
  const [then, now] = [new Map(earlier?.edits), new Map(draftOf(fn)?.edits)];
  const edited = [...now].filter(([path, file]) => file !== then.get(path) && !sameFile(file, byPath(files).get(path)));
  return [...edited.map(([path]) => path), ...[...then.keys()].filter((path) => !now.has(path))];
}

export async function ask(fn: FunctionSummary, mode: Mode, context: Context) {
  const [exchanges, pending, typed, review] = [exchangesOf(fn), pendingOf(fn), promptOf(fn), reviewOf(fn)];
  if (pending.value) return;
  const prompt = typed.value?.trim() ?? "";
  const draft = draftOf(fn);
  const stop = new AbortController();
  const exchange: Exchange = { question: prompt || (DEFAULT_QUESTIONS[mode] ?? ""), answer: "" };
  const show = (answer: string) => pending.set({ ...Object.assign(exchange, { answer }), stop });
  const history = (exchanges.value ?? [])
    .filter(({ answer }) => answer)
    .slice(-SENT_EXCHANGES)
    .flatMap(({ question, answer }): Schemas["Turn"][] => [
      { role: "user", content: question },
      { role: "assistant", content: answer },
    ]);
  show("");
  typed.set(undefined);
  try {
    const files = filesToSend(context);
    const path = files.find((file) => file.path === context.open)?.path;
    const error = await context.error?.();
    const body = { mode, language: fn.language ?? "", prompt, files, path, error, history, stream: true };
    const stream = await dataOf(api.POST("/console/api/ai/ask", { body, parseAs: "stream", signal: stop.signal }));
    const { text: answer, leftOut } = await readModelReply(stream, show);
    const unsent = context.files.filter(({ binary }) => !binary).length - files.length;
    const notes: string[] = [];
    if (leftOut.length || unsent) {
      const such = leftOut.length ? `, such as ${leftOut.slice(0, 3).join(", ")}` : "";
      notes.push(`The model did not see ${plural(leftOut.length + unsent, "text file")}${such}.`);
    }
    if (mode === "generate" || mode === "fix") {
      const seen = new Set(files.map((file) => file.path).filter((each) => !leftOut.includes(each)));
      const { suggestion, withheld } = suggestionIn(answer, fn, context, seen);
      const edited = editedSince(fn, context.files, draft);
      exchange.suggestion = suggestion;
      if (withheld.length) notes.push(`Not offered, since it would replace what it never saw: ${someOf(withheld)}.`);
      if (!suggestion) notes.push("This answer holds no file to put in the editor.");
      // Somebody who is typing keeps the editor, and a review that is under way may hold their typing.
      else if (edited.length) notes.push(`It is not opened, since ${someOf(edited)} changed after you asked.`);
      else if (!review.value) review.set({ ...suggestion, unasked: true });
    }
    exchange.note = notes.join(" ");
  } catch (error) {
    if (stop.signal.aborted) exchange.note = "Stopped.";
    else exchange.error = (error as Error).message;
    if (!typed.value && !exchange.answer) typed.set(prompt);
  }
  exchanges.set([...(exchanges.value ?? []), exchange].slice(-KEPT_EXCHANGES));
  pending.set(undefined);
}

/** The user's own deploy from the editor is no conflict for a suggestion that came before it. */
export function followOwnDeploy(fn: FunctionSummary, from: string, to: Project) {
  const follow = <T extends Suggestion>(suggestion?: T) =>
    suggestion?.base === from
      ? { ...suggestion, base: versionOf(to), originals: originalsOf(to, new Map(suggestion.files).keys()) }
      : suggestion;
  exchangesOf(fn).set(exchangesOf(fn).value?.map((each) => ({ ...each, suggestion: follow(each.suggestion) })));
  reviewOf(fn).set(follow(reviewOf(fn).value));
}
