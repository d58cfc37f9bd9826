/** The chat panel in which a language model explains or changes a function's code. */

import { useMutation } from "@tanstack/preact-query";
import { BookOpen, FileDiff, Sparkles, Square, Wrench } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, changesNothing, dataOf, type Schemas } from "../../api/client";
import { splitMarkdown } from "../../lib/text";
import { Button } from "../../ui/Button";
import { EmptyState, ErrorNotice } from "../../ui/Feedback";
import { TextArea } from "../../ui/Field";
import { ModelReply, readModelReply } from "./ModelReply";

type Mode = NonNullable<Schemas["AskRequest"]["mode"]>;

interface Exchange {
  mode: Mode;
  question: string;
  answer: string;
}

const REMEMBERED_EXCHANGES = 4;
const DEFAULT_QUESTIONS: Partial<Record<Mode, string>> = { explain: "Explain this code.", fix: "Fix the error." };

/** The whole new file, in the modes that answer with one. */
function suggestionIn({ mode, answer }: Exchange): string | undefined {
  if (mode !== "generate" && mode !== "fix") return undefined;
  const blocks = splitMarkdown(answer).filter(({ kind }) => kind === "code");
  // The longest, since a model may add a snippet of usage or of dependencies.
  const longest = blocks.toSorted((a, b) => b.text.length - a.text.length)[0];
  return longest?.complete ? longest.text : undefined;
}

interface Props {
  language: string | null;
  code: string;
  /** The latest thing that went wrong, if anything has. */
  latestError: string | undefined;
  onSuggestion: (code: string) => void;
}

export function Assistant({ language, code, latestError, onSuggestion }: Props) {
  const [exchanges, setExchanges] = useState<Exchange[]>([]);
  const [prompt, setPrompt] = useState("");
  const stop = useRef<AbortController>();
  const conversation = useRef<HTMLDivElement>(null);

  const ask = useMutation({
    meta: changesNothing,
    async mutationFn(mode: Mode) {
      const exchange = { mode, question: prompt.trim() || (DEFAULT_QUESTIONS[mode] ?? ""), answer: "" };
      const show = (text: string) => setExchanges([...exchanges, { ...exchange, answer: text }]);
      const history = exchanges
        .filter((each) => each.answer)
        .slice(-REMEMBERED_EXCHANGES)
        .flatMap((each): Schemas["Turn"][] => [
          { role: "user", content: each.question },
          { role: "assistant", content: each.answer },
        ]);
      const body = { mode, language: language ?? "", prompt, code, error: latestError, history, stream: true };
      stop.current = new AbortController();
      show("");
      const stream = await dataOf(
        api.POST("/console/api/ai/ask", { body, parseAs: "stream", signal: stop.current.signal }),
      );
      setPrompt("");
      const suggestion = suggestionIn({ ...exchange, answer: await readModelReply(stream, show) });
      if (suggestion) onSuggestion(suggestion);
    },
  });

  useEffect(() => () => stop.current?.abort(), []);
  useLayoutEffect(
    () => void conversation.current?.scrollTo(0, conversation.current.scrollHeight),
    [exchanges, ask.error],
  );

  const cannotAsk = ask.isPending || !prompt.trim();
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!cannotAsk) ask.mutate(language ? "generate" : "chat");
  };

  return (
    <>
      <div
        class="conversation"
        ref={conversation}
        role="log"
        aria-label="Conversation"
        aria-busy={ask.isPending}
        tabIndex={0}
      >
        {!exchanges.length && (
          <EmptyState icon={Sparkles} title="Describe a change, or ask about the code">
            Changes arrive as a diff for you to accept. Your code is sent to this console's language model.
          </EmptyState>
        )}
        {exchanges.map((exchange) => {
          const suggestion = suggestionIn(exchange);
          const review = suggestion && (
            <div class="row">
              <Button small icon={FileDiff} onClick={() => onSuggestion(suggestion)}>
                Review the change
              </Button>
            </div>
          );
          return (
            <>
              <p class="question">{exchange.question}</p>
              <ModelReply text={exchange.answer} code={(block) => block.text === suggestion && review} />
            </>
          );
        })}
        {ask.isPending && !exchanges.at(-1)?.answer && <p class="muted">Thinking…</p>}
        {!stop.current?.signal.aborted && <ErrorNotice error={ask.error} />}
      </div>
      <div class="composer">
        <TextArea
          class="input"
          rows={2}
          aria-label="Message to the assistant"
          placeholder="Return 400 when there is no name"
          value={prompt}
          onValue={setPrompt}
          onKeyDown={onKeyDown}
        />
        <div class="row wrap request-tools">
          <Button
            small
            variant="quiet"
            icon={BookOpen}
            disabled={ask.isPending || !code.trim()}
            onClick={() => ask.mutate("explain")}
          >
            Explain
          </Button>
          {latestError && language && (
            <Button small variant="quiet" icon={Wrench} disabled={ask.isPending} onClick={() => ask.mutate("fix")}>
              Fix
            </Button>
          )}
          <span class="grow" />
          {ask.isPending ? (
            <Button small icon={Square} onClick={() => stop.current?.abort()}>
              Stop
            </Button>
          ) : (
            <div class="row">
              <Button small disabled={cannotAsk} onClick={() => ask.mutate("chat")}>
                Ask
              </Button>
              <Button
                small
                variant="primary"
                icon={Sparkles}
                disabled={cannotAsk || !language}
                onClick={() => ask.mutate("generate")}
              >
                Change code
              </Button>
            </div>
          )}
        </div>
      </div>
    </>
  );
}
