<?php
// A small HTTP/1.1 server, with the request parsing of ReactPHP's default middleware.

namespace FissionLocal;

use React\Http\Io\BufferedBody;
use React\Http\Message\Response;
use React\Http\Message\ServerRequest;

// ReactPHP hands a larger body to the function as an empty one, without an error.
const BODY_LIMIT = 65536;

function readBody($client, ServerRequest $request): string
{
    if (strtolower($request->getHeaderLine('Expect')) === '100-continue') {
        fwrite($client, "HTTP/1.1 100 Continue\r\n\r\n");
    }
    if (strtolower($request->getHeaderLine('Transfer-Encoding')) !== 'chunked') {
        $length = (int) $request->getHeaderLine('Content-Length');
        return $length > 0 ? stream_get_contents($client, $length) : '';
    }
    $body = '';
    while (($size = intval((string) fgets($client), 16)) > 0) {
        $body .= stream_get_contents($client, $size);
        fgets($client);
    }
    while (trim((string) fgets($client)) !== '') {
    }
    return $body;
}

function withForm(ServerRequest $request, string $body): ServerRequest
{
    $type = $request->getHeaderLine('Content-Type');
    if (stripos($type, 'application/x-www-form-urlencoded') === 0) {
        parse_str($body, $fields);
        return $request->withParsedBody($fields);
    }
    if (!preg_match('~^multipart/form-data.*boundary="?([^";]+)~i', $type, $boundary)) {
        return $request;
    }
    $pairs = $files = [];
    foreach (explode("\r\n--$boundary[1]", "\r\n$body") as $part) {
        [$head, $content] = explode("\r\n\r\n", $part, 2) + [1 => ''];
        if (!preg_match('/\bname="([^"]*)"/', $head, $name)) {
            continue;
        }
        if (preg_match('/\bfilename="([^"]*)"/', $head, $file)) {
            preg_match('/^content-type:\s*(\S+)/im', $head, $media);
            $files[$name[1]] = new UploadedFile(new BufferedBody($content), $file[1], $media[1] ?? null);
        } else {
            $pairs[] = urlencode($name[1]) . '=' . urlencode($content);
        }
    }
    parse_str(implode('&', $pairs), $fields);
    return $request->withParsedBody($fields ?: null)->withUploadedFiles($files);
}

function readRequest($client): ?ServerRequest
{
    if (!preg_match('~^(\S+) (/\S*) HTTP/(1\.[01])~', (string) fgets($client), $start)) {
        return null;
    }
    $headers = [];
    while (preg_match('/^([^:]+):(.*)/', (string) fgets($client), $field)) {
        $headers[$field[1]][] = trim($field[2]);
    }
    $host = array_change_key_case($headers)['host'][0] ?? '127.0.0.1';
    $server = ['REQUEST_TIME' => time(), 'REQUEST_TIME_FLOAT' => microtime(true), 'REMOTE_ADDR' => '127.0.0.1'];
    $request = new ServerRequest($start[1], "http://$host$start[2]", $headers, '', $start[3], $server);
    $body = readBody($client, $request);
    $body = strlen($body) > BODY_LIMIT ? '' : $body;
    return withForm($request->withBody(new BufferedBody($body)), $body);
}

/** Answers one request, and says whether the connection stays open. */
function serveOne($client, callable $application): bool
{
    $request = readRequest($client);
    if ($request === null) {
        return false;
    }
    $response = $application($request);
    foreach ($response->getHeaders() as $name => $values) {
        if (preg_match('/[\r\n:]/', $name) || preg_match('/[\r\n]/', implode($values))) {
            $response = new Response(500, [], 'Error 500: Internal Server Error');
        }
    }
    $status = $response->getStatusCode();
    $body = in_array($status, [204, 304], true) ? '' : (string) $response->getBody();
    $response = $response->withHeader('Content-Length', strlen($body))->withoutHeader('Transfer-Encoding');
    $head = "HTTP/1.1 $status {$response->getReasonPhrase()}\r\n";
    foreach ($response->getHeaders() as $name => $values) {
        foreach ($values as $value) {
            $head .= "$name: $value\r\n";
        }
    }
    $sent = @fwrite($client, "$head\r\n" . ($request->getMethod() === 'HEAD' ? '' : $body));
    $closing = strtolower($request->getHeaderLine('Connection')) === 'close';
    return $sent && !$closing && $request->getProtocolVersion() === '1.1';
}

function serve(int $port, callable $application): never
{
    $options = stream_context_create(['socket' => ['backlog' => 1024, 'tcp_nodelay' => true]]);
    $listener = stream_socket_server("tcp://127.0.0.1:$port", context: $options) or exit(1);
    $open = [(int) $listener => $listener];
    while (true) {
        [$ready, $none] = [$open, null];
        stream_select($ready, $none, $none, null);
        foreach ($ready as $id => $stream) {
            if ($stream === $listener) {
                if ($client = stream_socket_accept($listener)) {
                    $open[(int) $client] = $client;
                }
            } elseif (!serveOne($stream, $application)) {
                fclose($stream);
                unset($open[$id]);
            }
        }
    }
}
