"""Code for each language, and the calls that ask a pod to load other code in its place."""

import http.client
import json
from urllib.parse import urlsplit

MINE = {
    "python": "def main():\n    return 'mine'\n",
    "nodejs": "module.exports = async () => 'mine';\n",
    "go": 'func Handler(w http.ResponseWriter, r *http.Request) { w.Write([]byte("mine")) }\n',
    "php": "<?php function handler($call) { return 'mine' . implode(array_keys($call['params'])); }\n",
    "ruby": "def handler\n  'mine'\nend\n",
    "perl": "sub handler { 'mine' }\n",
}
# The file, its text, and the functionName. Go and Perl refuse before they look at the file.
OTHER = {
    "python": ("other.py", "def other():\n    return 'other'\n", "other"),
    "nodejs": ("other.js", "module.exports = async () => ({status: 200, body: 'other'});\n", ""),
    "go": ("other.so", "", "Handler"),
    "php": ("other.php", "<?php echo 'other';\n", "other.php"),
    "ruby": ("other.rb", "def other\n  'other'\nend\n", "other"),
    "perl": ("other.pl", "sub { 'other' }\n", ""),
}
SPELLINGS = (
    "/v2/specialize",
    "/specialize",
    "/v2/specialize/",
    "/v2/specialize/more",
    "/v2/specialize?a=b",
    "/v2/specialize;a",
    "//v2//specialize",
    "//host/v2/specialize",
    "/V2/Specialize",
    "/%762/%73pecialize",
    "/v2%2Fspecialize",
    "/v2%252Fspecialize",
    "/./v2/specialize",
    "/a/../v2/specialize",
    "/a/%2e%2e/v2/specialize",
)


def ask_to_load_other(url, language, folder, spellings=SPELLINGS):
    """Calls every spelling beneath `url`, with POST and with GET. Returns {(method, spelling): status}."""
    name, text, function_name = OTHER[language]
    (folder / name).write_text(text)
    body = json.dumps({"filepath": str(folder / name), "functionName": function_name})
    place, statuses = urlsplit(str(url)), {}
    for method in ("POST", "GET"):
        for spelling in spellings:
            # httpx would tidy the path.
            connection = http.client.HTTPConnection(place.netloc, timeout=120)
            connection.request(method, place.path.rstrip("/") + spelling, body, {"Content-Type": "application/json"})
            statuses[method, spelling] = connection.getresponse().status
            connection.close()
    return statuses
