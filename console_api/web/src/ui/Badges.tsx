/** Coloured badges for states and HTTP statuses, and the icon of a language. */

import type { ComponentChildren } from "preact";
import type { FunctionSummary } from "../api/queries";
import { languageOf } from "../lib/languages";

export type Tone = "good" | "warn" | "bad" | "info" | "neutral";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function LanguageIcon({ language }: { language: string | null }) {
  const { name, initials } = languageOf(language);
  return (
    <span class="language" data-language={name} aria-hidden="true">
      {initials}
    </span>
  );
}

const STATES: Record<FunctionSummary["state"], [Tone, string]> = {
  ready: ["good", "Ready"],
  building: ["info", "Building"],
  failed: ["bad", "Failed"],
};

export function StateBadge({ state }: Pick<FunctionSummary, "state">) {
  const [tone, label] = STATES[state];
  return (
    <Badge tone={tone}>
      <span class={state === "building" ? "dot live" : "dot"} />
      {label}
    </Badge>
  );
}

export function StatusBadge({ status }: { status: number | null }) {
  if (!status) return <Badge>No reply</Badge>;
  return (
    <Badge tone={status >= 500 ? "bad" : status >= 400 ? "warn" : status >= 300 ? "info" : "good"}>{status}</Badge>
  );
}
