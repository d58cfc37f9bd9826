"""In a pod, a call that outlives the function's timeout is ended, and later calls are answered."""

import re
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import httpx
import pytest

from pulumi_fission.core.packaging import TIMEOUT_KEY
from tests.packaging.probe_helpers import STAMP, load
from tests.runtimes.pods import lay_out, running
from tests.support import eventually

pytestmark = pytest.mark.slow

LATE = "A call ran past the function's timeout of 1 s"

# The query says what each does. With `later`, it does work that outlasts the timeout after it has answered.
PYTHON_WORK = """
import signal, sys, time
signal.signal(signal.SIGALRM, lambda *_: print("own alarm", file=sys.stderr))
def work(how):
    if how == "alarm": signal.setitimer(signal.ITIMER_REAL, 0.1)
    while how == "spin": pass  # spin
    if how == "sleep": time.sleep(600)  # sleep
    return "answered"
def later():
    time.sleep(1.5)
    print("work done", file=sys.stderr)
"""
PYTHON = f"""{PYTHON_WORK}
import flask
def parts():
    yield "first"
    time.sleep(600)  # stream
async def blocking(): time.sleep(600)
async def answering(): return "answered"
def main():
    how = flask.request.query_string.decode()
    if how == "stream": return parts()
    if how == "blocked-loop": return blocking()
    if how == "": return answering()
    reply = flask.Response(work(how))
    if how == "later": reply.call_on_close(later)
    return reply
"""
WSGI = f"""{PYTHON_WORK}
def app(environ, start_response):
    text = work(environ["QUERY_STRING"])
    start_response("200 OK", [])
    return [text.encode()]
"""
ASGI = f"""{PYTHON_WORK}
import asyncio
async def app(scope, receive, send):
    assert scope["type"] == "http"
    how = scope["query_string"].decode()
    if how == "wait": await asyncio.Event().wait()  # wait
    text = work(how)
    await send({{"type": "http.response.start", "status": 200}})
    await send({{"type": "http.response.body", "body": text.encode()}})
    if how == "later": await asyncio.to_thread(later)
"""
NODE = """
process.on("uncaughtException", () => process.exit(1));
module.exports = async ({ request: { query }, response }) => {
  if ("spin" in query) await new Promise(() => setTimeout(() => { for (;;); }));  // spin
  if ("child" in query) require("child_process").execSync("exec sleep 600");  // child
  if ("wait" in query) await new Promise(() => {});
  response.send("answered");
  if ("later" in query) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
    console.error("work done");
  }
};
"""
RUBY_WORK = """
def work(how)
  nil while how == 'spin'  # spin
  IO.pipe.then { |pipe| pipe.first.read } if how == 'read'  # read
  'answered'
rescue => e
  retry
end
"""
RUBY = f"{RUBY_WORK}def handler(context) = work(context.request.query_string)\n"
RACK = f"{RUBY_WORK}run ->(env) {{ [200, {{}}, [work(env['QUERY_STRING'])]] }}\n"
PHP = """<?php
function handler($context) {
    while (isset($_GET['spin']));  // spin
    if (isset($_GET['sleep'])) sleep(600);  // sleep
    if (isset($_GET['alarm'])) {
        pcntl_signal(SIGALRM, fn () => fwrite(STDERR, "own alarm\\n"));
        posix_kill(getmypid(), SIGALRM);
    }
    return 'answered';
}
"""
PERL = """
sub handler {
    my $how = join '', keys %{ $_[0]->query_parameters };
    1 while $how eq 'spin';  # spin
    if ($how eq 'read') { pipe my $in, my $out; readline $in }  # read
    if ($how eq 'alarm') { $SIG{ALRM} = sub { warn "own alarm\\n" }; Time::HiRes::alarm(0.1) }
    return 'answered';
}
"""
# The language, its file, the code, the ways in which it hangs, and what must be left alone.
SERVERS = {
    "python": ("python", "main.py", PYTHON, "spin stream blocked-loop", "alarm later"),
    "wsgi": ("python", "app.py", WSGI, "spin sleep", ""),
    "asgi": ("python", "app.py", ASGI, "sleep wait", "later"),
    "nodejs": ("nodejs", "main.js", NODE, "spin child wait", "later"),
    "ruby": ("ruby", "handler.rb", RUBY, "spin", ""),
    "rack": ("ruby", "config.ru", RACK, "read", ""),
    "php": ("php", "main.php", PHP, "spin sleep", "alarm"),
    "perl": ("perl", "main.pl", PERL, "spin read", "alarm"),
}


def hang(pod, how):
    """The adapter answers 504, or drops the connection. A thread that is blocked does neither."""
    with suppress(httpx.RemoteProtocolError, httpx.ReadError, httpx.ReadTimeout):
        assert pod.get(f"/?{how}", timeout=1.5).status_code == 504


@pytest.mark.parametrize("server", SERVERS)
def test_a_hung_call_is_ended_and_other_work_is_not(server, tmp_path):
    name, file, code, hangs, spared = SERVERS[server]
    lay_out(tmp_path / "secrets/default/limit", {TIMEOUT_KEY: "1"})
    with running(name, tmp_path) as pod:
        # With one thread, a blocked one must be replaced.
        options = {"stamp": replace(STAMP, timeout=600), "edits": [("THREADS = 32", "THREADS = 1")]}
        load(pod, name, {file: code}, "app:app" if file == "app.py" else None, **options)
        for count, how in enumerate(hangs.split(), 1):
            hang(pod, how)
            assert pod.get("/").text == "answered", pod.log
            eventually(lambda count=count: pod.log.count(LATE) == count)
            for number, line in enumerate(code.splitlines(), 1):
                if line.endswith((f"# {how}", f"// {how}")):
                    assert re.search(rf'\b{file}(:|", line | line ){number}\b', pod.log.rpartition(LATE)[2]), pod.log
        for how in spared.split():
            assert pod.get(f"/?{how}").text == "answered"
            eventually(lambda how=how: {"alarm": "own alarm", "later": "work done"}[how] in pod.log)
        assert pod.log.count(LATE) == len(hangs.split())


def test_a_call_within_its_time_goes_on_beside_one_that_is_ended(tmp_path):
    code = ASGI.replace("    text =", '    if how == "slow": await asyncio.sleep(1.5)\n    text =')
    with running("python", tmp_path) as pod, ThreadPoolExecutor() as pool:
        load(pod, "python", {"app.py": code}, "app:app", stamp=replace(STAMP, timeout=3))
        hung = pool.submit(pod.get, "/?wait")
        while not hung.done():
            assert pod.get("/?slow").text == "answered"
        assert hung.result().status_code == 504


def test_a_plain_def_of_fastapi_is_ended_in_its_thread(tmp_path):
    code = f"""import sys
sys.path.append({sysconfig.get_path("purelib")!r})
import fastapi
app = fastapi.FastAPI()
@app.middleware("http")
async def middleware(request, call_next): return await call_next(request)
def spin():
    while True: pass
@app.get("/")
def index():
    try: spin()
    finally: print("ended", "in its thread")
"""
    with running("python", tmp_path) as pod:
        load(pod, "python", {"app.py": code}, "app:app", stamp=replace(STAMP, timeout=1))
        assert pod.get("/").status_code == 504
        eventually(lambda: "ended in its thread" in pod.log)
        assert 'File "app.py", line 8, in spin' in pod.log


def test_ruby_lives_on_when_a_late_call_returns_just_as_it_is_being_ended(tmp_path):
    code = """def handler(context)
  return 'answered' if context.request.query_string.empty?
  logged = Queue.new
  STDERR.define_singleton_method(:write) { |*texts| logged << 'late'; sleep 0.2; super(*texts) }
  logged.pop
end
"""
    with running("ruby", tmp_path) as pod:
        load(pod, "ruby", {"handler.rb": code}, stamp=replace(STAMP, timeout=1))
        assert pod.get("/?late").status_code == 504
        time.sleep(2)  # A call that is still on record is interrupted again after a second.
        assert pod.log.count(LATE) == 1
        assert pod.get("/").text == "answered"


def test_python_lives_on_when_a_stream_is_read_long_after_its_time(tmp_path):
    code = """import flask, time
def parts():
    yield b"x" * 2**25  # more than the sockets hold
    time.sleep(0.5)
    yield b"late"
def main():
    return parts() if flask.request.query_string else "answered"
"""
    with running("python", tmp_path) as pod:
        load(pod, "python", {"main.py": code}, stamp=replace(STAMP, timeout=1))
        with httpx.stream("GET", pod.get("/").url, params={"stream": ""}, timeout=30) as reply:
            time.sleep(4.5)  # past the time at which a stuck server exits
            with pytest.raises(httpx.TransportError):
                reply.read()
        assert pod.get("/").text == "answered", pod.log


def test_python_exits_to_be_restarted_if_nothing_ends_the_call(tmp_path):
    # A C function that holds the interpreter's lock, so that no other thread runs.
    code = "import ctypes\ndef main():\n    ctypes.PyDLL(None).sleep(600)\n"
    with running("python", tmp_path) as pod:
        edits = [("EXIT_AFTER_SECONDS = 3", "EXIT_AFTER_SECONDS = 0")]
        load(pod, "python", {"main.py": code}, stamp=replace(STAMP, timeout=1), edits=edits)
        hang(pod, "")
        assert pod.process.wait(30) == 1
        assert 'main.py", line 3 in main' in pod.log
    assert (tmp_path / "userfunc/state.json").exists()
