/** The languages that a function can be written in, with their labels and file names. */

export interface Language {
  name: string;
  label: string;
  /** The two letters in its icon. */
  initials: string;
  mainFile: string;
  /** What Markdown calls it, after a fence. */
  fences: readonly string[];
  depsFile?: string;
  depsHint?: string;
}

export const LANGUAGES = [
  {
    name: "python",
    label: "Python",
    initials: "Py",
    mainFile: "main.py",
    fences: ["python", "py", "python3"],
    depsFile: "requirements.txt",
    depsHint: "One package a line, such as httpx==0.28.1",
  },
  {
    name: "nodejs",
    label: "Node.js",
    initials: "JS",
    mainFile: "main.js",
    fences: ["javascript", "js", "node", "nodejs", "mjs", "cjs", "typescript", "ts"],
    depsFile: "package.json",
    depsHint: '{ "dependencies": { "zod": "^4" } }',
  },
  {
    name: "go",
    label: "Go",
    initials: "Go",
    mainFile: "main.go",
    fences: ["go", "golang"],
    depsFile: "go.mod",
    depsHint: "Optional: imports are resolved without it.",
  },
  {
    name: "php",
    label: "PHP",
    initials: "Ph",
    mainFile: "main.php",
    fences: ["php"],
    depsFile: "composer.json",
    depsHint: '{ "require": { "nesbot/carbon": "^3" } }',
  },
  {
    name: "ruby",
    label: "Ruby",
    initials: "Rb",
    mainFile: "handler.rb",
    fences: ["ruby", "rb"],
    depsFile: "Gemfile",
    depsHint: "An ordinary Gemfile: a source, then one gem a line.",
  },
  { name: "perl", label: "Perl", initials: "Pl", mainFile: "main.pl", fences: ["perl", "pl", "pm"] },
] as const satisfies Language[];

export type LanguageName = (typeof LANGUAGES)[number]["name"];

/** For a function on an Environment of the tenant's own. */
const CUSTOM: Language = { name: "", label: "Custom", initials: "ƒ", mainFile: "code", fences: [] };

export const languageOf = (name: string | null): Language => LANGUAGES.find((each) => each.name === name) ?? CUSTOM;
