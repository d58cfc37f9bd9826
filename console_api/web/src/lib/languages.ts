/** The languages that a function can be written in, with their labels and file names. */

export interface Language {
  name: string;
  label: string;
  /** The two letters in its icon. */
  initials: string;
  mainFile: string;
  depsFile?: string;
  depsHint?: string;
}

export const LANGUAGES = [
  {
    name: "python",
    label: "Python",
    initials: "Py",
    mainFile: "main.py",
    depsFile: "requirements.txt",
    depsHint: "One package a line, such as httpx==0.28.1",
  },
  {
    name: "nodejs",
    label: "Node.js",
    initials: "JS",
    mainFile: "main.js",
    depsFile: "package.json",
    depsHint: '{ "dependencies": { "zod": "^4" } }',
  },
  {
    name: "go",
    label: "Go",
    initials: "Go",
    mainFile: "main.go",
    depsFile: "go.mod",
    depsHint: "Optional: imports are resolved without it.",
  },
  {
    name: "php",
    label: "PHP",
    initials: "Ph",
    mainFile: "main.php",
    depsFile: "composer.json",
    depsHint: '{ "require": { "nesbot/carbon": "^3" } }',
  },
  {
    name: "ruby",
    label: "Ruby",
    initials: "Rb",
    mainFile: "handler.rb",
    depsFile: "Gemfile",
    depsHint: "An ordinary Gemfile: a source, then one gem a line.",
  },
  { name: "perl", label: "Perl", initials: "Pl", mainFile: "main.pl" },
] as const satisfies Language[];

export type LanguageName = (typeof LANGUAGES)[number]["name"];

/** For a function on an Environment of the tenant's own. */
const CUSTOM: Language = { name: "", label: "Custom", initials: "ƒ", mainFile: "code" };

export const languageOf = (name: string | null): Language => LANGUAGES.find((each) => each.name === name) ?? CUSTOM;
