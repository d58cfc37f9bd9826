/** The starter code of a new function, for each language. */

import type { LanguageName } from "../../lib/languages";

export const TEMPLATES: Record<LanguageName, { about: string; code: string }> = {
  python: {
    about: "Return a dict, get JSON",
    code: `from datetime import datetime, timezone

from flask import request


def main():
    name = request.args.get("name", "world")
    print(f"Greeting {name}", flush=True)
    return {
        "message": f"Hello, {name}!",
        "time": datetime.now(timezone.utc).isoformat(),
    }
`,
  },
  nodejs: {
    about: "An async handler",
    code: `module.exports = async function (ctx) {
  const name = ctx.request.query.name ?? "world";
  console.log(\`Greeting \${name}\`);
  return {
    status: 200,
    body: { message: \`Hello, \${name}!\`, time: new Date().toISOString() },
  };
};
`,
  },
  go: {
    about: "net/http, built for you",
    code: `package main

import (
	"encoding/json"
	"net/http"
)

func Handler(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("name")
	if name == "" {
		name = "world"
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(map[string]string{"message": "Hello, " + name + "!"})
}
`,
  },
  php: {
    about: "A PSR-7 request",
    code: `<?php

function handler($context)
{
    $name = $context["request"]->getQueryParams()["name"] ?? "world";
    return ["message" => "Hello, $name!"];
}
`,
  },
  ruby: {
    about: "A Rack request and reply",
    code: `require "json"

def handler(context)
  name = context.request.params["name"] || "world"
  body = JSON.generate(message: "Hello, #{name}!")
  [200, { "content-type" => "application/json" }, [body]]
end
`,
  },
  perl: {
    about: "One file, one sub",
    code: `use strict;
use warnings;

sub handler {
    my ($request) = @_;
    my $name = $request->query_parameters->get("name") // "world";
    return { message => "Hello, $name!" };
}
`,
  },
};
