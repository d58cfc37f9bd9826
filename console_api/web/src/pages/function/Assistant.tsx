/** The chat panel in which a language model explains or changes a function's files. */

import { BookOpen, Eraser, FileDiff, Sparkles, Square, Wrench } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { FunctionSummary } from "../../api/queries";
import type { MarkdownBlock } from "../../lib/text";
import { Button, IconButton } from "../../ui/Button";
import { EmptyState, ErrorNotice } from "../../ui/Feedback";
import { TextArea } from "../../ui/Field";
import {
  ask,
  type Context,
  type Exchange,
  exchangesOf,
  type Mode,
  pendingOf,
  promptOf,
  reviewOf,
} from "./conversation";
import { ModelReply } from "./ModelReply";

export function Assistant({ fn, context, visible }: { fn: FunctionSummary; context: Context; visible: boolean }) {
  const [exchanges, pending, prompt] = [exchangesOf(fn).value, pendingOf(fn).value, promptOf(fn).value ?? ""];
  const conversation = useRef<HTMLDivElement>(null);
  const send = (mode: Mode) => ask(fn, mode, context);

  useLayoutEffect(
    () => void conversation.current?.scrollTo(0, conversation.current.scrollHeight),
    [exchanges, pending, visible],
  );

  const busy = pending !== undefined;
  const cannotAsk = busy || !prompt.trim();
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!cannotAsk) send(fn.language ? "generate" : "chat");
  };

  return (
    <>
      <div class="conversation" ref={conversation} role="log" aria-label="Conversation" aria-busy={busy} tabIndex={0}>
        {!exchanges?.length && !busy && (
          <EmptyState icon={Sparkles} title="Describe a change, or ask about the code">
            Changes arrive as a diff for you to accept. Your files and the latest error are sent to this console's
            language model.
          </EmptyState>
        )}
        {[...(exchanges ?? []), ...(pending ? [pending] : [])].map((exchange, index) => (
          <ExchangeView key={index} fn={fn} exchange={exchange} />
        ))}
        {busy && !pending.answer && <p class="muted">Thinking…</p>}
      </div>
      <div class="composer">
        <TextArea
          class="input"
          rows={2}
          aria-label="Message to the assistant"
          placeholder="Return 400 when there is no name"
          value={prompt}
          onValue={promptOf(fn).set}
          onKeyDown={onKeyDown}
        />
        <div class="row wrap request-tools">
          <Button small variant="quiet" icon={BookOpen} disabled={busy} onClick={() => send("explain")}>
            Explain
          </Button>
          {context.error && fn.language && (
            <Button small variant="quiet" icon={Wrench} disabled={busy} onClick={() => send("fix")}>
              Fix
            </Button>
          )}
          {exchanges && !busy && (
            <IconButton label="Clear the conversation" icon={Eraser} onClick={() => exchangesOf(fn).set(undefined)} />
          )}
          <span class="grow" />
          {busy ? (
            <Button small icon={Square} onClick={() => pending.stop.abort()}>
              Stop
            </Button>
          ) : (
            <div class="row">
              <Button small disabled={cannotAsk} onClick={() => send("chat")}>
                Ask
              </Button>
              <Button
                small
                variant="primary"
                icon={Sparkles}
                disabled={cannotAsk || !fn.language}
                onClick={() => send("generate")}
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

function ExchangeView({ fn, exchange }: { fn: FunctionSummary; exchange: Exchange }) {
  const { question, answer, error, note, suggestion } = exchange;
  const review = reviewOf(fn);
  const offered = ({ text, info }: MarkdownBlock) => {
    const same = suggestion?.files.filter(([, each]) => each.replace(/\r\n?/g, "\n") === text);
    const path = (same?.find(([each]) => info?.includes(each)) ?? same?.[0])?.[0];
    return path && <code class="offered">{path}</code>;
  };
  return (
    <>
      <p class="question">{question}</p>
      <ModelReply text={answer} code={offered} />
      {suggestion && (
        <div class="row">
          <Button
            small
            icon={FileDiff}
            disabled={review.value !== undefined}
            title={review.value && "Accept or reject the change that is in the editor first."}
            onClick={() => review.set(suggestion)}
          >
            Review the change
          </Button>
        </div>
      )}
      {note && <p class="muted small">{note}</p>}
      <ErrorNotice error={error} />
    </>
  );
}
