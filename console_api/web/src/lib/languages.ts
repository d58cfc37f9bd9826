export interface Language {
  name: string;
  label: string;
  /** Two letters that stand for it in lists. */
  mark: string;
  mainFile: string;
  depsFile?: string;
  depsHint?: string;
}

export const LANGUAGES = [
  {
    name: "python",
    label: "Python",
    mark: "Py",
    mainFile: "main.py",
    depsFile: "requirements.txt",
    depsHint: "One package a line, such as httpx==0.28.1",
  },
  {
    name: "nodejs",
    label: "Node.js",
    mark: "JS",
    mainFile: "main.js",
    depsFile: "package.json",
    depsHint: '{ "dependencies": { "zod": "^4" } }',
  },
  {
    name: "go",
    label: "Go",
    mark: "Go",
    mainFile: "main.go",
    depsFile: "go.mod",
    depsHint: "Optional: imports are resolved without it.",
  },
  {
    name: "php",
    label: "PHP",
    mark: "Ph",
    mainFile: "main.php",
    depsFile: "composer.json",
    depsHint: '{ "require": { "nesbot/carbon": "^3" } }',
  },
  {
    name: "ruby",
    label: "Ruby",
    mark: "Rb",
    mainFile: "handler.rb",
    depsFile: "Gemfile",
    depsHint: "An ordinary Gemfile: a source, then one gem a line.",
  },
  { name: "perl", label: "Perl", mark: "Pl", mainFile: "main.pl" },
] as const satisfies Language[];

export type LanguageName = (typeof LANGUAGES)[number]["name"];

/** For a function on an Environment of the tenant's own. */
const OTHER: Language = { name: "", label: "Custom", mark: "ƒ", mainFile: "code" };

export const languageOf = (name: string | null): Language => LANGUAGES.find((each) => each.name === name) ?? OTHER;
