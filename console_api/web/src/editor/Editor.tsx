/** The code editor: CodeMirror as a controlled component. */

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, StateEffect, type Text } from "@codemirror/state";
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
import { indentOf, lineEndingOf } from "../lib/text";
import { baseSetup, grammarFor } from "./setup";

export interface Problem {
  line?: number | null;
  message: string;
}

interface Props {
  filename: string;
  value: string;
  /** Without it the text is read-only. */
  onValue?: (value: string) => void;
  problems?: readonly Problem[];
  hint?: string;
}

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
  history(),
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

export function Editor({ filename, value, onValue, problems, hint = "" }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>();
  const latest = useLatest({ value, onValue });
  const readOnly = !onValue;

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: host.current ?? undefined,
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
          latest.current.onValue?.(state.doc.sliceString(0, undefined, lineEndingOf(latest.current.value)));
        }),
      ],
    });
    view.current = editor;
    grammarFor(filename).then((grammar) => editor.dispatch({ effects: StateEffect.appendConfig.of(grammar) }));
    return () => editor.destroy();
  }, [filename, readOnly, hint, latest]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (!state || state.doc.eq(state.toText(value))) return;
    view.current?.dispatch({
      changes: { from: 0, to: state.doc.length, insert: value },
      annotations: fromProps.of(true),
    });
  }, [value]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (!state) return;
    view.current?.dispatch(setDiagnostics(state, problems?.map((problem) => toDiagnostic(problem, state.doc)) ?? []));
  }, [problems]);

  return <div class="editor" ref={host} />;
}

function toDiagnostic({ line: number, message }: Problem, doc: Text): Diagnostic {
  const line = doc.line(Math.min(Math.max(number ?? 1, 1), doc.lines));
  return { from: line.from + Math.max(line.text.search(/\S/), 0), to: line.to, severity: "error", message };
}
