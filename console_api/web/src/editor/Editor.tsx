/** The code editor: CodeMirror as a controlled component. */

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyField, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, Compartment, EditorState, StateEffect, type Text } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  keymap,
  placeholder,
} from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useLatest } from "../lib/hooks";
import { indentOf, withLineEndingsOf } from "../lib/text";
import { baseSetup, changesFrom, grammarFor } from "./setup";

export interface Problem {
  line?: number | null;
  message: string;
}

/** A place to put the cursor. Each new object moves it there once. */
export interface Place {
  line: number;
  column?: number | null;
}

interface Props {
  filename: string;
  value: string;
  /** Without it the text is read-only. */
  onValue?: (value: string) => void;
  problems?: readonly Problem[];
  hint?: string;
  reveal?: Place;
  /** Marks how the text differs from this one, while it stays editable. */
  original?: string;
  /** Where each file's undo history and cursor are kept while another file is open. */
  histories?: Histories;
  /** Names what is deployed. Text that comes with another version cannot be undone, since the user did not type it. */
  version?: string;
}

export type Histories = Map<string, { state: unknown; version: string | undefined }>;

const revealed = new WeakSet<Place>();

const HISTORY = { history: historyField };
const undoHistory = new Compartment();
const fromProps = Annotation.define<boolean>();

/** Handles typing over a selection. Chromium would add a style attribute, which the security policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data: text }, view) {
    const { state } = view;
    const { from, to, empty } = state.selection.main;
    if (inputType !== "insertText" || !text || empty || state.readOnly) return false;
    const insert = () => state.update(state.replaceSelection(text), { userEvent: "input.type", scrollIntoView: true });
    const handled = state.facet(EditorView.inputHandler).some((handler) => handler(view, from, to, text, insert));
    if (!handled) view.dispatch(insert());
    return true;
  },
});

const editing = [
  typeOverSelection,
  undoHistory.of(history()),
  // Room for the list of problems, which appears below the line that is being typed.
  EditorView.scrollMargins.of(() => ({ bottom: 40 })),
  drawSelection(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  autocompletion({ icons: false }),
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSelectionMatches(),
  EditorState.allowMultipleSelections.of(true),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, indentWithTab]),
];

export function Editor({ filename, value, onValue, problems, hint = "", reveal, original, histories, version }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>();
  const latest = useLatest({ value, onValue });
  const hadFocus = useRef(false);
  const shownVersion = useRef(version);
  const readOnly = !onValue;

  useLayoutEffect(() => {
    const config = {
      doc: latest.current.value,
      extensions: [
        baseSetup(filename),
        editing,
        placeholder(hint),
        indentUnit.of(indentOf(latest.current.value)),
        EditorState.readOnly.of(readOnly),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (!docChanged || transactions.some((each) => each.annotation(fromProps))) return;
          // CodeMirror holds lines, not line endings; a file keeps the ones it came with.
          latest.current.onValue?.(withLineEndingsOf(latest.current.value, state.doc.toString()));
        }),
      ],
    };
    const kept = original === undefined ? histories : undefined;
    const earlier = kept?.get(filename);
    const state = earlier ? EditorState.fromJSON(earlier.state, config, HISTORY) : EditorState.create(config);
    if (earlier) shownVersion.current = earlier.version;
    const scrollTo = earlier ? EditorView.scrollIntoView(state.selection.main, { y: "center" }) : undefined;
    const editor = new EditorView({ parent: host.current ?? undefined, state, scrollTo });
    view.current = editor;
    if (hadFocus.current) editor.focus();
    // Removed lines are coloured once, as they are drawn, so the grammar has to come with them.
    grammarFor(filename).then((grammar) => {
      const changes = original === undefined ? [] : changesFrom(original);
      editor.dispatch({ effects: StateEffect.appendConfig.of([grammar, changes]) });
    });
    return () => {
      hadFocus.current = editor.hasFocus;
      kept?.set(filename, { state: editor.state.toJSON(HISTORY), version: shownVersion.current });
      editor.destroy();
    };
  }, [filename, readOnly, hint, original, histories, latest]);

  useLayoutEffect(() => {
    const editor = view.current;
    const isNewVersion = shownVersion.current !== version;
    shownVersion.current = version;
    if (!editor || editor.state.doc.eq(editor.state.toText(value))) return;
    editor.dispatch({
      changes: { from: 0, to: editor.state.doc.length, insert: value },
      annotations: fromProps.of(true),
    });
    // Taking the extension out is how CodeMirror empties a history.
    if (isNewVersion) for (const next of [[], history()]) editor.dispatch({ effects: undoHistory.reconfigure(next) });
  }, [value, filename, original, version]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (!state) return;
    view.current?.dispatch(setDiagnostics(state, problems?.map((problem) => toDiagnostic(problem, state.doc)) ?? []));
  }, [problems, filename, original]);

  useLayoutEffect(() => {
    const editor = view.current;
    if (!editor || !reveal || revealed.has(reveal)) return;
    revealed.add(reveal);
    const line = lineAt(editor.state.doc, reveal.line);
    const anchor = Math.min(line.from + (reveal.column ? reveal.column - 1 : indentWidth(line.text)), line.to);
    editor.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    editor.focus();
    host.current?.scrollIntoView({ block: "nearest" });
  }, [reveal]);

  return <div class={original === "" ? "editor all-new" : "editor"} ref={host} />;
}

const lineAt = (doc: Text, number: number) => doc.line(Math.min(Math.max(number, 1), doc.lines));
const indentWidth = (text: string) => Math.max(text.search(/\S/), 0);

function toDiagnostic({ line: number, message }: Problem, doc: Text): Diagnostic {
  const line = lineAt(doc, number ?? 1);
  return { from: line.from + indentWidth(line.text), to: line.to, severity: "error", message };
}
