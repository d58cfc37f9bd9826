/** The editor for a function's code and its dependency file, with syntax checking. */

import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { Check, CircleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, dataOf } from "../../api/client";
import { Editor, type Problem } from "../../editor/Editor";
import { plural } from "../../lib/format";
import { useDebounced } from "../../lib/hooks";
import type { Language } from "../../lib/languages";
import type { Source } from "../../state/drafts";

const PAUSE_BEFORE_CHECK = 600;

/** The syntax errors that the language's own parser finds once typing pauses. Undefined if it could not be asked. */
export function useProblems({ name: language }: Language, typed: string): Problem[] | undefined {
  // One value, so that code is never checked as another language than it was written in.
  const debounced = useDebounced(JSON.stringify({ language, code: typed }), PAUSE_BEFORE_CHECK);
  const body: { language: string; code: string } = JSON.parse(debounced);
  const checkable = Boolean(body.language && body.code.trim());
  const check = useQuery({
    queryKey: ["check", debounced],
    queryFn: ({ signal }) => dataOf(api.POST("/console/api/ai/check", { body, signal })),
    enabled: checkable,
    placeholderData: keepPreviousData,
    staleTime: "static",
    gcTime: 10_000,
  });
  return checkable && body.language === language ? check.data?.errors : undefined;
}

interface Props {
  language: Language;
  source: Source;
  /** Without it the source is read-only. */
  onSource?: (source: Source) => void;
  problems: Problem[] | undefined;
  actions?: ComponentChildren;
  notices?: ComponentChildren;
  status?: ComponentChildren;
  /** Shown in place of the editor, which keeps its history meanwhile. */
  overlay?: ComponentChildren;
}

/** The contents of a pane that edits a function's code and its dependencies. */
export function SourceEditor({ language, source, onSource, problems, actions, notices, status, overlay }: Props) {
  const { mainFile, depsFile, depsHint } = language;
  const [wantsDeps, setWantsDeps] = useState(false);
  const onDeps = wantsDeps && depsFile !== undefined && !overlay;

  return (
    <>
      <div class="pane-bar">
        <div class="tabs">
          <button type="button" class="mono" aria-current={!onDeps} onClick={() => setWantsDeps(false)}>
            {mainFile}
          </button>
          {depsFile && (
            <button type="button" class="mono" aria-current={onDeps} onClick={() => setWantsDeps(true)}>
              {depsFile}
            </button>
          )}
        </div>
        {actions}
      </div>
      {notices}
      {overlay && <div class="pane-body">{overlay}</div>}
      <div class="pane-body" hidden={onDeps || Boolean(overlay)}>
        <Editor
          filename={mainFile}
          value={source.code}
          problems={problems}
          onValue={onSource && ((code) => onSource({ ...source, code }))}
        />
      </div>
      {depsFile && (
        <div class="pane-body" hidden={!onDeps}>
          <Editor
            filename={depsFile}
            value={source.deps}
            hint={depsHint}
            onValue={onSource && ((deps) => onSource({ ...source, deps }))}
          />
        </div>
      )}
      {!overlay && Boolean(problems?.length) && (
        <ul class="problems" aria-label="Problems" tabIndex={0}>
          {problems?.map(({ line, message }) => (
            <li key={`${line}${message}`}>
              {line ? <strong>Line {line}: </strong> : null}
              {message}
            </li>
          ))}
        </ul>
      )}
      <div class="pane-foot">
        <span class="row grow" role="status">
          {problems && (problems.length ? <CircleAlert class="text-bad" /> : <Check />)}
          {problems && (problems.length ? plural(problems.length, "problem") : "No problems")}
        </span>
        <span class="editor-keys">Esc, then Tab, leaves the editor</span>
        {status}
      </div>
    </>
  );
}
