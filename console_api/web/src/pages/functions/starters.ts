/** What a new function can start from: one file in any language, or a framework's project from the server. */

import { useQuery } from "@tanstack/preact-query";
import { api, dataOf, type Schemas } from "../../api/client";
import { LANGUAGES, type LanguageName, languageOf } from "../../lib/languages";
import { TEMPLATES } from "./templates";

export interface Starter {
  /** A language's name, or a template's id. */
  id: string;
  label: string;
  about: string;
  language: string;
  /** The texts by path. */
  files: Record<string, string>;
  handlerFile: string;
  /** The file to show first. */
  openFile: string;
  /** Absent for a one-file function. */
  template?: Schemas["Template"];
}

export function oneFileStarter(language: LanguageName): Starter {
  const { label, mainFile, depsFile } = languageOf(language);
  const { about, code } = TEMPLATES[language];
  const files = { [mainFile]: code, ...(depsFile && { [depsFile]: "" }) };
  return { id: language, label, about, language, files, handlerFile: mainFile, openFile: mainFile };
}

const projectStarter = (template: Schemas["Template"]): Starter => ({
  id: template.id,
  label: template.title,
  about: template.description.replaceAll("`", ""),
  language: template.language,
  files: Object.fromEntries(template.files.map(({ path, text }) => [path, text])),
  handlerFile: template.handler_file,
  openFile: template.open_file,
  template,
});

/** The templates of `pulumi-fission new` that are more than a language's one file. */
export function useProjectStarters() {
  return useQuery({
    queryKey: ["templates"],
    async queryFn({ signal }) {
      const templates = await dataOf(api.GET("/console/api/templates", { signal }));
      return templates.filter(({ id }) => !LANGUAGES.some(({ name }) => name === id)).map(projectStarter);
    },
    // A reply may hold a fresh secret key, which two functions must not share.
    staleTime: "static",
    gcTime: 0,
  });
}

/** The part of a request to create a function that carries the starter's code, with the user's edits. */
export function codeFields({ language, files, template }: Starter, edits: Record<string, string> = {}) {
  const texts = { ...files, ...edits };
  if (!template) {
    const { mainFile, depsFile } = languageOf(language);
    return { language, code: texts[mainFile], deps: depsFile ? texts[depsFile] : undefined };
  }
  return {
    language,
    files: template.files.map(({ path, mode }) => ({ path, mode, text: texts[path] })),
    entrypoint: template.entrypoint,
    env_vars: template.env_vars,
  };
}
