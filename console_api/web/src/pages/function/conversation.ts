/** A function's conversation with the assistant, which goes on while another tab of the page is open. */

import { api, dataOf, type Schemas } from "../../api/client";
import type { FunctionSummary } from "../../api/queries";
import { plural } from "../../lib/format";
import { languageOf } from "../../lib/languages";
import type { ProjectFile } from "../../lib/project";
import { suggestedFiles } from "../../lib/suggestion";
import { inMemory, inTabStore } from "../../state/perFunction";
import { readModelReply } from "./ModelReply";

export type Mode = NonNullable<Schemas["AskRequest"]["mode"]>;

/** The assistant's version of some files. */
export interface Suggestion {
  /** The `versionOf` the deployed files when it was asked for. */
  base: string;
  files: [path: string, text: string][];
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
export const reviewOf = inTabStore<Suggestion>("review");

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

function suggestionIn(answer: string, fn: FunctionSummary, { files, open, handler, base }: Context) {
  const extension = (path: string | null | undefined) => path?.split(".").at(-1);
  const target = extension(open) === extension(handler) ? open : (handler ?? open);
  const paths = files.map(({ path }) => path);
  const offered = [...suggestedFiles(answer, { fences: languageOf(fn.language).fences, target, paths })];
  // A file keeps its line endings.
  const withEndings = offered.map(([path, text]): [string, string] => {
    const old = files.find((file) => file.path === path)?.text;
    return [path, old?.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text];
  });
  return offered.length ? { base, files: withEndings } : undefined;
}

export async function ask(fn: FunctionSummary, mode: Mode, context: Context) {
  const [exchanges, pending, typed, review] = [exchangesOf(fn), pendingOf(fn), promptOf(fn), reviewOf(fn)];
  if (pending.value) return;
  const prompt = typed.value?.trim() ?? "";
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
    if (leftOut.length || unsent) {
      const such = leftOut.length ? `, such as ${leftOut.slice(0, 3).join(", ")}` : "";
      exchange.note = `The model did not see ${plural(leftOut.length + unsent, "text file")}${such}.`;
    }
    if (mode === "generate" || mode === "fix") {
      exchange.suggestion = suggestionIn(answer, fn, context);
      if (!exchange.suggestion) exchange.note = "This answer holds no file to put in the editor.";
      // A review that is under way may hold the user's own typing.
      else if (!review.value) review.set(exchange.suggestion);
    }
  } catch (error) {
    if (stop.signal.aborted) exchange.note = "Stopped.";
    else exchange.error = (error as Error).message;
    if (!typed.value && !exchange.answer) typed.set(prompt);
  }
  exchanges.set([...(exchanges.value ?? []), exchange].slice(-KEPT_EXCHANGES));
  pending.set(undefined);
}

/** The user's own deploy from the editor is no conflict for a suggestion that came before it. */
export function followOwnDeploy(fn: FunctionSummary, from: string, to: string) {
  const follow = (suggestion?: Suggestion) => (suggestion?.base === from ? { ...suggestion, base: to } : suggestion);
  exchangesOf(fn).set(exchangesOf(fn).value?.map((each) => ({ ...each, suggestion: follow(each.suggestion) })));
  reviewOf(fn).set(follow(reviewOf(fn).value));
}
