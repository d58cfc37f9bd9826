/** The CodeMirror grammars, theme and extensions that the editor and the diff share. */

import { HighlightStyle, type LanguageSupport, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { unifiedMergeView } from "@codemirror/merge";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const GRAMMARS: [RegExp, () => Promise<LanguageSupport | StreamLanguage<unknown>>][] = [
  [/\.py$/i, async () => (await import("@codemirror/lang-python")).python()],
  [/\.[cm]?jsx?$/i, async () => (await import("@codemirror/lang-javascript")).javascript({ jsx: true })],
  [/\.[cm]?ts$/i, async () => (await import("@codemirror/lang-javascript")).javascript({ typescript: true })],
  [/\.html?$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/xml")).html)],
  [/\.(xml|svg)$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/xml")).xml)],
  [/\.css$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/css")).css)],
  [/\.ya?ml$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/yaml")).yaml)],
  [/\.toml$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/toml")).toml)],
  [/\.(ba)?sh$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/shell")).shell)],
  [/\.json$/i, async () => (await import("@codemirror/lang-json")).json()],
  [/\.go$/i, async () => (await import("@codemirror/lang-go")).go()],
  [/\.php$/i, async () => (await import("@codemirror/lang-php")).php()],
  [/\.rb$|Gemfile$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/ruby")).ruby)],
  [/\.p[lm]$/i, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/perl")).perl)],
];

/** The grammar for a file, fetched on first use. Without one the text is simply not coloured. */
export async function grammarFor(filename: string): Promise<Extension> {
  const load = GRAMMARS.find(([pattern]) => pattern.test(filename))?.[1];
  return (await load?.().catch(() => undefined)) ?? [];
}

const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.processingInstruction], color: "var(--violet)" },
  { tag: [tags.string, tags.regexp], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom, tags.escape], color: "var(--warn)" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], color: "var(--accent)" },
  { tag: [tags.function(tags.definition(tags.variableName))], color: "var(--accent)", fontWeight: "600" },
  { tag: [tags.typeName, tags.className, tags.tagName, tags.propertyName], color: "var(--teal)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const tint = (colour: string, percent: number) => `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`;

// CodeMirror draws its own marks with data: images, which the content security policy refuses.
const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "13px", backgroundColor: "var(--surface)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "1.65" },
  ".cm-content": { padding: "12px 0", caretColor: "var(--accent)" },
  ".cm-line": { padding: "0 16px 0 8px" },
  ".cm-cursor": { borderLeft: "2px solid var(--accent)" },
  ".cm-gutters": { border: "none", backgroundColor: "var(--surface)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "44px", padding: "0 10px" },
  ".cm-activeLine, .cm-activeLineGutter": { backgroundColor: "transparent" },
  "&.cm-focused .cm-activeLine, &.cm-focused .cm-activeLineGutter": { backgroundColor: tint("accent", 6) },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: "var(--selection)",
  },
  ".cm-selectionMatch, .cm-searchMatch, &.cm-focused .cm-matchingBracket": { backgroundColor: tint("accent", 16) },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-lintRange.cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--bad) 1px",
    textUnderlineOffset: "4px",
  },
  ".cm-tooltip": {
    overflow: "hidden",
    border: "1px solid var(--line-strong)",
    borderRadius: "var(--radius)",
    backgroundColor: "var(--surface)",
    boxShadow: "var(--shadow-high)",
  },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-soft)", color: "var(--accent)" },
  ".cm-panels": { zIndex: "1", backgroundColor: "var(--sunken)", color: "inherit" },
  ".cm-panels-bottom": { borderTop: "1px solid var(--line)" },
  ".cm-textfield, .cm-button": {
    border: "1px solid var(--line-strong)",
    borderRadius: "5px",
    background: "var(--surface)",
    fontSize: "12px",
  },
  "&.cm-merge-b .cm-changedLine": { backgroundColor: "var(--good-soft)" },
  "&.cm-merge-b .cm-changedText": { background: "none" },
  ".cm-deletedChunk": { paddingLeft: "8px", backgroundColor: "var(--bad-soft)" },
  ".cm-changeGutter": { width: "20px", textAlign: "center" },
  "&.cm-merge-b .cm-changedLineGutter": { background: "var(--good-soft)", color: "var(--good)" },
  "&.cm-merge-b .cm-changedLineGutter::before": { content: '"+"' },
  "&.cm-merge-b .cm-deletedLineGutter": { background: "var(--bad-soft)", color: "var(--bad)" },
  "&.cm-merge-b .cm-deletedLineGutter::before": { content: '"−"' },
  ".cm-collapsedLines:before, .cm-collapsedLines:after": { display: "none" },
  ".cm-collapsedLines": { background: "var(--sunken)", color: "var(--muted)" },
});

/** Marks the lines that differ from `original`, and folds long stretches of the rest. */
export const changesFrom = (original: string): Extension =>
  unifiedMergeView({
    original,
    mergeControls: false,
    highlightChanges: false,
    collapseUnchanged: { margin: 4, minSize: 8 },
  });

/** What the editor and the diff have in common. */
export function baseSetup(label: string): Extension {
  return [
    EditorView.cspNonce.of(document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    lineNumbers(),
    highlightSpecialChars(),
    syntaxHighlighting(highlighting),
    theme,
  ];
}
