/** The fields of a new function: its name, where its code comes from, its route and its limits. */

import type { UseQueryResult } from "@tanstack/preact-query";
import { METHODS } from "../../lib/request";
import { changeNewFunction, newFunctionDraft, type Origin } from "../../state/newFunction";
import { CheckboxGroup } from "../../ui/Choices";
import { type Option, SelectField, TextField } from "../../ui/Field";
import { bindFields } from "../../ui/form";
import { LANGUAGE_OPTIONS, LIFETIMES, TIMEOUT_INPUT } from "./options";
import type { Starter } from "./starters";

interface Props {
  origin: Origin;
  onOrigin: (change: Partial<Origin>) => void;
  starter: Starter | undefined;
  projects: UseQueryResult<Starter[]>;
  /** The name that it gets if none is typed. */
  suggestion: string;
  /** What is wrong with the typed name. */
  problem: string | undefined;
}

export function NewFunctionFields({ origin, onOrigin, starter, projects, suggestion, problem }: Props) {
  const { fields, methods } = newFunctionDraft();
  const bind = bindFields(fields, (next) => changeNewFunction({ fields: next }));
  const fromZip = origin.from === "zip";
  const isApplication = !fromZip && starter?.template?.kind === "application";
  const templates = (projects.data ?? []).map(({ id, label }): Option => [id, label]);

  return (
    <>
      <TextField label="Name" placeholder={suggestion} problem={problem} {...bind("name")} />
      {fromZip ? (
        <>
          <SelectField
            label="Language"
            options={[["", "Detect from the files"], ...LANGUAGE_OPTIONS]}
            value={origin.language}
            onValue={(language) => onOrigin({ language })}
          />
          <TextField label="Entrypoint" mono placeholder="Detect from the files" {...bind("entrypoint")} />
        </>
      ) : (
        <div class="stack tight">
          <div class="columns pair">
            <SelectField
              label="Language"
              options={LANGUAGE_OPTIONS}
              value={starter?.language ?? "python"}
              onValue={(language) => onOrigin({ language, template: "" })}
            />
            <SelectField
              label="Template"
              options={[["", "One file"], ...templates]}
              value={origin.template}
              onValue={(template) => onOrigin({ template, language: template ? "" : (starter?.language ?? "") })}
            />
          </div>
          {starter?.template && <p class="muted small">{starter.about} You can add files once it is deployed.</p>}
          {projects.error && <p class="text-bad small">The templates did not load. {projects.error.message}</p>}
        </div>
      )}
      <TextField
        label="Route"
        mono
        placeholder={`/${fields.name || suggestion}`}
        hint={
          isApplication ? "The application serves every path beneath it." : "It may hold variables, as in /items/{id}."
        }
        {...bind("route")}
      />
      <CheckboxGroup
        label="Methods"
        options={METHODS}
        values={methods ?? (isApplication ? METHODS : ["GET", "POST"])}
        onValues={(next) => changeNewFunction({ methods: next })}
      />
      {!methods && !isApplication && (
        <p class="muted">An application, such as FastAPI or Express, gets every method unless you choose.</p>
      )}
      <div class="columns pair">
        <TextField label="Timeout, seconds" {...TIMEOUT_INPUT} {...bind("timeout")} />
        <SelectField label="Delete after" options={[["", "Never"], ...LIFETIMES]} {...bind("ttl")} />
      </div>
    </>
  );
}
