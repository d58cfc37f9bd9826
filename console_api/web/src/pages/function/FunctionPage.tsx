/** The page of one function: its header and its tabs. */

import { Lock } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { Link } from "wouter-preact";
import { hasStatus } from "../../api/client";
import { type FunctionDetail, useFunction } from "../../api/queries";
import type { Draft } from "../../lib/draft";
import { useTitle } from "../../lib/hooks";
import { functionHref } from "../../shell/navigation";
import { drafts, hasDraft, type OneFileDraft, setDraft } from "../../state/drafts";
import { hasVariableEdits } from "../../state/variableEdits";
import { Badge, LanguageIcon, StateBadge } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { CopyButton, copy } from "../../ui/Copy";
import { ErrorNotice, Notice, QueryView } from "../../ui/Feedback";
import { lazy } from "../../ui/lazy";
import { Countdown } from "../../ui/Time";
import { toast } from "../../ui/Toasts";
import { NotFound } from "../NotFound";
import { CodeTab } from "./CodeTab";
import { Revisions } from "./Revisions";
import { Settings } from "./Settings";
import { Variables } from "./Variables";

const TABS = [
  { path: "", label: "Code", View: CodeTab, hasEdits: hasDraft },
  { path: "revisions", label: "Revisions", View: Revisions },
  { path: "variables", label: "Variables", View: Variables, hasEdits: hasVariableEdits },
  { path: "triggers", label: "Triggers", View: lazy(async () => (await import("../triggers/Triggers")).Triggers) },
  { path: "metrics", label: "Metrics", View: lazy(async () => (await import("../usage/Metrics")).Metrics) },
  { path: "settings", label: "Settings", View: Settings },
];

export function FunctionPage({ name, tab = "" }: { name: string; tab?: string }) {
  const query = useFunction(name);
  const current = TABS.find(({ path }) => path === tab);

  useEffect(
    () => () => {
      if (drafts.peek().has(name)) toast(`${name} has unsaved changes. They are kept while this tab is open.`, "warn");
    },
    [name],
  );

  // The draft of a function that was deleted, and whose name another has taken.
  const orphaned = query.data !== undefined && !query.isFetching && drafts.value.has(name) && !hasDraft(query.data);
  useEffect(() => {
    if (orphaned) setDraft(name, undefined);
  }, [orphaned, name]);

  if (!current) return <NotFound />;
  if (hasStatus(query.error, 404) || hasStatus(query.error, 400)) return <FunctionNotFound name={name} />;
  return (
    <QueryView query={query}>
      {(fn) => (
        <>
          <Head fn={fn} tab={current} />
          {fn.state === "failed" && <ErrorNotice error={fn.message} />}
          <current.View key={fn.uid} fn={fn} />
        </>
      )}
    </QueryView>
  );
}

function Head({ fn, tab }: { fn: FunctionDetail; tab: (typeof TABS)[number] }) {
  const tabs = useRef<HTMLElement>(null);
  useTitle(tab.path ? `${fn.name}: ${tab.label}` : fn.name);
  // On a phone the later tabs are off the edge.
  useEffect(
    () => tabs.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" }),
    [tab],
  );

  return (
    <div class="stack tight">
      <div class="page-head function-head">
        <LanguageIcon language={fn.language} />
        <div class="grow">
          <div class="row wrap">
            <h1>{fn.name}</h1>
            <StateBadge state={fn.state} />
            {fn.expires_at && <Countdown until={fn.expires_at} />}
            {fn.read_only && (
              <Badge>
                <Lock />
                Managed by Pulumi
              </Badge>
            )}
          </div>
          <div class="row address">
            {fn.url ? (
              <>
                <a class="mono truncate" href={fn.url} target="_blank" rel="noreferrer">
                  {fn.url}
                </a>
                <CopyButton text={fn.url} what="the URL" />
              </>
            ) : (
              <span class="muted small">No route</span>
            )}
          </div>
        </div>
      </div>
      <nav class="tabs" aria-label="Function" ref={tabs}>
        {TABS.map(({ path, label, hasEdits }) => (
          <Link
            key={path}
            title={hasEdits?.(fn) ? "Unsaved changes" : undefined}
            href={functionHref(fn.name, path)}
            aria-current={path === tab.path ? "page" : undefined}
          >
            {label}
            {hasEdits?.(fn) && <span class="dot warn" aria-hidden="true" />}
          </Link>
        ))}
      </nav>
    </div>
  );
}

/** A draft's code as one text. Several files each get a heading. */
function textOf(draft: Draft | OneFileDraft): string {
  if (!("uid" in draft)) return draft.code;
  const files = draft.edits.flatMap(([, file]) => (file?.text ? file : []));
  return files.map(({ path, text }) => (files.length > 1 ? `==> ${path} <==\n${text}` : text)).join("\n");
}

function FunctionNotFound({ name }: { name: string }) {
  const draft = drafts.value.get(name);
  const draftActions = draft && (
    <>
      <Button small onClick={() => copy(textOf(draft))}>
        Copy the code
      </Button>
      <Button small variant="quiet" onClick={() => setDraft(name, undefined)}>
        Discard
      </Button>
    </>
  );
  return (
    <>
      {draft && (
        <Notice tone="warn" actions={draftActions}>
          You still have unsaved changes to this function.
        </Notice>
      )}
      <NotFound title={`There is no function called ${name}`} advice="It may have been deleted, or have expired." />
    </>
  );
}
