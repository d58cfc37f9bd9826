"""Every handler form that docs/languages.md promises, and what each must answer.

Each handler is called with `POST /?name=Zoë` and the JSON body `{"n": 2}`, and has the variables in `VARIABLES`.
"""

import re
from pathlib import Path

from pulumi_fission.core.packaging import language
from tests.packaging.form import GREETING, Form, go, node, perl, php, python, ruby, utf16, windows

MARKED = {"x-mark": "7"}
COOKIES = {"set-cookie": "a=1, b=2", "x-mark": "7, 8"}
LAMBDA = '{"statusCode": 401, "cookies": ["a=1", "b=2"], "multiValueHeaders": {"X-Mark": ["7", "8"]}, "body": "no"}'
EXIT_PY = "raise SystemExit('this file must not run')"
EXIT_RB = "abort 'this file must not run'"

PYTHON = [
    python("lambda-reply", f"def main(): return {LAMBDA}", "no", 401, COOKIES),
    python("status-as-text", "def main(): return {'statusCode': '404', 'statusDescription': 'x'}", "", 404),
    python("json-with-cookies", "def main(): return {'status': 200, 'cookies': []}", {"status": 200, "cookies": []}),
    python("dataclass", "import dataclasses\nmain = lambda: dataclasses.make_dataclass('A', ['a'])(1)", {"a": 1}),
    python("mixed-keys", "def main(): return {1: 'a', 'total': 2}", {"1": "a", "total": 2}),
    python("no-content", "def main(): return None, 204", "", 204),
    python(
        "no-json-form",
        "def main(): return {'a': {1}}",
        "The handler's answer cannot be sent: Object of type set is not JSON serializable.",
        500,
    ),
    python("own-folder", {"main.py": "def main(): return open('words.txt').read()", "words.txt": "word"}, "word"),
    python("no-arguments", "from flask import request\ndef main():\n    return request.args['name']", "Zoë"),
    python(
        "event-and-context",
        "def main(event, context):\n"
        "    return [event['method'], event['query'], event['json'], event['body'], context.request.path]",
        ["POST", {"name": "Zoë"}, {"n": 2}, '{"n": 2}', "/"],
    ),
    python(
        "envelope", "def main(e, c): return {'body': 'no', 'status': 404, 'headers': {'X-Mark': 7}}", "no", 404, MARKED
    ),
    python("envelope-of-json", "def main(): return {'body': {'a': 1}}", {"a": 1}),
    python(
        "envelope-of-bytes",
        "def handler(e): return {'statusCode': 201, 'body': '/wA=', 'isBase64Encoded': True}",
        b"\xff\0",
        201,
    ),
    python("json-with-status", "def main(): return {'status': 'ok', 'body': 1}", {"status": "ok", "body": 1}),
    python("json-with-body", "def main(): return {'title': 't', 'body': 'b'}", {"title": "t", "body": "b"}),
    python("flask-tuple", "def main(name='x'): return name, 418, {'X-Mark': '7'}", "x", 418, MARKED),
    python("named-as-its-import", {"random.py": "import random\ndef main(): return random.randint(4, 4)"}, 4),
    python("nothing", "def main(): pass", ""),
    python(
        "async",
        "import asyncio, flask\nasync def main():\n    await asyncio.sleep(0)\n    return flask.request.json['n']",
        2,
    ),
    python("raises", "def main(): raise KeyError('the cause')", None, 500, log="the cause"),
    python(
        "variables",
        windows("import os\nG = os.environ['GREETING'] + os.environ['EMPTY']\ndef main(): return G\n"),
        GREETING,
    ),
    python("utf-16", utf16("def main():\n    return 'Zoë'\n"), "Zoë"),
    python(
        "shadowed-modules",
        {
            "code.py": "import click, requests, uuid\ndef run(): return click.X + requests.X + uuid.X",
            "click.py": "X = 'a'",
            "requests/__init__.py": "X = 'b'",
            "uuid.py": "X = 'c'",
            "fission_adapter.py": EXIT_PY,
        },
        "abc",
        entrypoint="code.run",
    ),
    python(
        "nested",
        {
            "app/main.py": "import a\nfrom . import b\ndef main(): return a.X + b.X",
            "app/a.py": "X = 'a'",
            "app/b.py": "X = 'b'",
        },
        "ab",
    ),
]

NODE = [
    node("lambda-reply", f"module.exports = () => ({LAMBDA})", "no", 401, COOKIES),
    node("lambda-without-reply", "exports.handler = async (event, context) => {}", ""),
    node(
        "lambda-event",
        "exports.handler = async (event, context) => [event.queryStringParameters, event.body, event.json]",
        [{"name": "Zoë"}, '{"n": 2}', {"n": 2}],
    ),
    node("lambda-callback", "exports.handler = (event, context, done) => setTimeout(done, 1, null, event.path)", "/"),
    node("event-that-is-a-context", "module.exports = (event) => event.request.body", {"n": 2}),
    node("map", "module.exports = () => new Map([['a', new Set([1])]])", {"a": [1]}),
    node("array-buffer", "module.exports = () => new Uint8Array([0, 255]).buffer", b"\0\xff"),
    node("headers", "module.exports = () => ({body: 'a', headers: new Headers({'X-Mark': '7'})})", "a", 200, MARKED),
    node("no-json-form", "module.exports = () => [1n]", None, 500, log="BigInt"),
    node("own-folder", {"main.js": "module.exports = () => require('fs').readFileSync('w.txt')", "w.txt": "w"}, "w"),
    node(
        "native",
        "module.exports = async (ctx) => ({status: 404, body: ctx.request.query.name, headers: {'X-Mark': '7'}})",
        "Zoë",
        404,
        MARKED,
    ),
    node("implied-status", "module.exports = async function (ctx) { return {body: ctx.request.body} }", {"n": 2}),
    node("handler", "exports.word = 'h'; exports.handler = function () { return {body: this.word} }", "h"),
    node("main", "module.exports = {main: async (ctx = {}) => ({body: ctx.request.method})}", "POST"),
    node("default", "exports.default = () => ({body: require('path').basename(__filename)})", "main.js"),
    node("esm-default", "import os from 'node:os'; await 1; export default () => typeof os.EOL", "string"),
    node("esm-named", {"main.mjs": "export const handler = () => [1]"}, [1]),
    node(
        "callback",
        "module.exports = (ctx, cb) => setTimeout(() => cb(201, 'cb', {'X-Mark': '7'}), 5)",
        "cb",
        201,
        MARKED,
    ),
    node(
        "two-parameters-returning",
        "exports.handler = async (event, context) => ({statusCode: 202, body: 'r'})",
        "r",
        202,
    ),
    node("json", "module.exports = () => ({status: 'ok', body: 1})", {"status": "ok", "body": 1}),
    node("number", "module.exports = () => 404", 404),
    node("nothing", "module.exports = () => {}", ""),
    node("own-response", "module.exports = (ctx) => { ctx.response.status(203).send('own') }", "own", 203),
    node(
        "fetch-response",
        "module.exports = () => new Response('r', {status: 201, headers: {'X-Mark': '7'}})",
        "r",
        201,
        MARKED,
    ),
    node(
        "throws",
        "module.exports = () => { throw new Error('the cause') }",
        "Internal server error",
        500,
        log="the cause",
    ),
    node(
        "variables",
        windows("const g = process.env.GREETING + process.env.EMPTY;\nmodule.exports = () => g;\n"),
        GREETING,
    ),
    node("utf-16", utf16("module.exports = () => 'Zoë';\n"), "Zoë"),
    node(
        "commonjs-under-type-module",
        {"main.js": "module.exports = () => require('path').sep", "package.json": windows('{\n"type": "module"}')},
        "/",
    ),
    node(
        "nested",
        {
            "my app/v1.2.js": "exports.run = () => require('./b')",
            "my app/b.js": "module.exports = 'b'",
            "index.js": "throw 1",
        },
        "b",
        entrypoint="my app/v1.2.js:run",
    ),
    node(
        "dependencies-with-links",
        {
            "main.js": "module.exports = () => require('tool')",
            "package.json": utf16('{\n"dependencies": {"tool": "file:lib/tool"}}'),
            "lib/tool/package.json": '{"name": "tool", "version": "1.0.0", "bin": {"tool": "index.js"}}',
            "lib/tool/index.js": "module.exports = 'tool'",
        },
        "tool",
        builds=True,
    ),
]

GO = [
    go(
        "bare",
        windows(
            'var greeting = os.Getenv("GREETING") // not rand.Int\nvar log = struct{ Text string }{"!"}\n\n'
            "func Handler(w http.ResponseWriter, r *http.Request) {\n"
            '\turl := r.URL\n\tw.Header().Set("X-Mark", strconv.Itoa(7))\n\tw.WriteHeader(404)\n'
            '\tfmt.Fprint(w, greeting, url.Query().Get("name"), log.Text, "time.Now")\n}'
        ),
        GREETING + "Zoë!time.Now",
        404,
        MARKED,
    ),
    go(
        "whole-module",
        {
            "fn.go": 'package fn\n\nimport (\n\t"context"\n\t"net/http"\n\n\t"example.com/words"\n)\n\n'
            "func Serve(_ context.Context, w http.ResponseWriter, r *http.Request) { "
            "w.Write([]byte(words.Hi + end())) }\n",
            "end.go": 'package fn\nfunc end() string { return strings.Repeat("!", 2) }',
            "go.mod": windows("replace example.com/words => ./words\n"),
            "words/go.mod": "module example.com/words\n",
            "words/words.go": 'package words\nconst Hi = "hi"',
        },
        "hi!!",
    ),
    go(
        "imports-without-package",
        {
            "main.go": 'import "main/echo"\nfunc handler(w http.ResponseWriter, r *http.Request) { '
            "echo.To(w, r.Body) }",
            "echo/echo.go": 'package echo\nimport "io"\nvar To = io.Copy',
            "go.mod": "module main\n\ngo 1.21\n",
        },
        '{"n": 2}',
    ),
]

PHP = [
    php("lambda-reply", f"<?php function handler() {{ return json_decode('{LAMBDA}', true); }}", "no", 401, COOKIES),
    php(
        "own-folder", {"main.php": "<?php function handler() { return file_get_contents('w.txt'); }", "w.txt": "w"}, "w"
    ),
    php(
        "native",
        "<?php function handler($c) { $c['response']->getBody()->write($c['request']->getQueryParams()['name']); }",
        "Zoë",
    ),
    php(
        "returns-text",
        "<?php function handler() { echo 'the cause'; echo $unset; return 'text'; } ?>\n\n",
        "text",
        log="the cause",
    ),
    php("echoes", "<?php\nfunction handler() { echo $_GET['name']; http_response_code(201); }\n?>\n\n", "Zoë", 201),
    php(
        "event-and-context",
        "<?php function handler(array $event, $context) { return [$event['json'], $context['request']->getMethod()]; }",
        [{"n": 2}, "POST"],
    ),
    php(
        "envelope",
        "<?php function handler($c) { return ['status' => 404, 'body' => $c['body'], 'headers' => ['X-Mark' => 7]]; }",
        '{"n": 2}',
        404,
        MARKED,
    ),
    php("json", "<?php function handler() { return ['status' => 'ok', 'body' => 1]; }", {"status": "ok", "body": 1}),
    php(
        "psr-7",
        "<?php function handler($request, $response) { $response->getBody()->write($request->getBody()->getContents());"
        " return $response->withStatus(201)->withHeader('X-Mark', '7'); }",
        '{"n": 2}',
        201,
        MARKED,
    ),
    php("no-opening-tag", "$word = 'bare'; function handler() { global $word; return $word; }", "bare"),
    php("script", "<p><?= $request->getMethod() ?></p>", "<p>POST</p>"),
    php(
        "throws",
        "<?php function handler() { throw new Exception('the cause'); }",
        "Internal server error",
        500,
        log="the cause",
    ),
    php("fails-to-load", "<?php function handler() {} throw new Exception('the cause');", None, 500, log="the cause"),
    php(
        "variables",
        windows(
            "<?php\ndeclare(strict_types=1);\nnamespace App;\ndefine('G', getenv('GREETING'));\n"
            "function handler() { return G . $_ENV['EMPTY']; }"
        ),
        GREETING,
    ),
    php(
        "autoload",
        {
            "app/fn.php": "<?php function run() { return Tool::NAME; }",
            "vendor/autoload.php": "<?php class Tool { const NAME = 'tool'; }",
            "composer.json": '{"require": {"acme/tool": "^1"}}',
        },
        "tool",
        entrypoint="app/fn.php::run",
    ),
]

RUBY = [
    ruby("lambda-reply", f"def handler = {LAMBDA}", "no", 401, COOKIES),
    ruby("own-folder", {"handler.rb": "def handler = File.read('w.txt')", "w.txt": "w"}, "w"),
    ruby("context", "def handler(context)\n  context.request.params['name']\nend", "Zoë"),
    ruby("no-arguments", "def handler = 'text'", "text"),
    ruby("optional-context", "def handler(context = nil) = context.request.body.read", '{"n": 2}'),
    ruby("rack-triple", "def handler = [404, {'X-Mark' => '7'}, ['a', 'b']]", "ab", 404, MARKED),
    ruby("envelope", "def handler = {status: 404, body: {a: 'ë'}, headers: {'X-Mark': 7}}", {"a": "ë"}, 404, MARKED),
    ruby("json", "def handler = {'status' => 'ok', 'body' => 1}", {"status": "ok", "body": 1}),
    ruby("array", "def handler = [1, 2, 3]", [1, 2, 3]),
    ruby("nothing", "def handler; end", ""),
    ruby("raises", "def handler = require('the cause')", None, 500, log="the cause"),
    ruby("variables", windows("G = ENV.fetch('GREETING') + ENV.fetch('EMPTY')\ndef handler\n  G\nend\n"), GREETING),
    ruby("utf-16", utf16("def handler\n  'Zoë'\nend\n"), "Zoë"),
    ruby(
        "tests-and-scripts-stay-idle",
        {
            "handler.rb": "require_relative 'lib/once'\nWORD = Child.new.word\ndef handler = WORD + $loads.to_s",
            "lib/once.rb": "$loads = ($loads || 0) + 1",
            "app/child.rb": "class Child < Parent; end",
            "z/parent.rb": "class Parent\n  def word = ENV['EMPTY'] + 'w'\nend",
            "other.rb": "def handler = 'another function'",
            "00_seed.rb": EXIT_RB,
            "test/test_handler.rb": "class Child; end\n" + EXIT_RB,
        },
        "w1",
    ),
    ruby(
        "gemfile-without-lock",
        {
            "handler.rb": "require 'tool'\ndef handler = TOOL",
            "Gemfile": windows("gem 'tool', path: 'gems/tool'\n"),
            "gems/tool/tool.gemspec": "Gem::Specification.new('tool', '1.0') { |s| s.summary = s.author = 'x' }",
            "gems/tool/lib/tool.rb": "TOOL = 'tool'",
        },
        "tool",
        builds=True,
    ),
]

PERL = [
    perl("lambda-reply", f"sub handler {{ from_json('{LAMBDA}') }}", "no", 401, COOKIES),
    perl("status-by-name", "sub handler { status 'service_unavailable'; 'later' }", "later", 503),
    perl("handler-sub", "sub handler { my ($request) = @_; return $request->query_parameters->get('name') }", "Zoë"),
    perl("code-reference", "use strict;\nreturn sub { shift->body };", '{"n": 2}'),
    perl("package", "package My::Fn;\nsub handler { $loose = 'Zoë' }\n1;\n__END__\nsub handler { die }", "Zoë"),
    perl("data-section", "my $text = <DATA>;\nsub handler { $text }\n__DATA__\ndata", "data"),
    perl("characters", "use utf8; sub handler { 'Zoë ☃' }", "Zoë ☃"),
    perl("empty-signature", "use v5.26; use feature 'signatures'; no warnings; sub handler () { 'none' }", "none"),
    perl("status-keyword", "sub { status 404; 'no' }", "no", 404),
    perl("server-package", "package App::Fission::Perl; sub { status(404); 'no' }", "no", 404),
    perl(
        "envelope",
        "sub handler { +{status => 404, body => {a => 'ë'}, headers => {'X-Mark' => 7}} }",
        {"a": "ë"},
        404,
        MARKED,
    ),
    perl("json", "sub handler { +{status => 'ok', body => 1} }", {"status": "ok", "body": 1}),
    perl("bytes", 'sub { content_type "image/png"; "\\xFF\\0" }', b"\xff\0", headers={"content-type": "image/png"}),
    perl("mixed-text", "sub { ['ë', query_parameters->get('name'), 1] }", ["ë", "Zoë", 1]),
    perl("dies", "\nsub handler { die 'the cause' }", None, 500, log="the cause at main.pl line 2"),
    perl("variables", windows("my $g = $ENV{GREETING} . <<END;\n!\nEND\nsub handler { $g }\n"), GREETING + "!\n"),
    perl("json-type", "sub handler { +{a => 1} }", {"a": 1}, headers={"content-type": "application/json"}),
    perl(
        "modules-and-data",
        {
            "hello.pl": "use My::Words;\nsub handler { open my $f, '<', 'é.txt'; My::Words::first() . <$f> }",
            "lib/My/Words.pm": "package My::Words;\nsub first { 'one ' }\n1;\n__END__\n",
            "é.txt": "two",
        },
        "one two",
    ),
    perl("utf-16", utf16("sub other { 'Zoë' }\n"), "Zoë", entrypoint="other"),
]

MANUAL = (Path(__file__).parents[2] / "docs/languages.md").read_text(encoding="utf-8")
DOCUMENTED = [
    Form(language(name).name, "documented", code, {"hello": "Zoë"}, builds=name == "go")
    for name, code in re.findall(r"^```(python|js|go|php|ruby|perl)\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
]

TYPED = [
    form(f"type-{kind}", handler % text, text, headers={"content-type": f"text/{kind}; charset=utf-8"})
    for form, handler in [(php, "<?php function handler() { return '%s'; }"), (ruby, "def handler = '%s'")]
    for kind, text in [("plain", "Zoë"), ("html", " <p>Zoë")]
]

FORMS = [*PYTHON, *NODE, *GO, *PHP, *RUBY, *PERL, *TYPED, *DOCUMENTED]
