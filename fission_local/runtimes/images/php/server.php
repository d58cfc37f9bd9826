<?php
// Behaves as the server of Fission's php-env image: one process, one request at a time, only the path "/".

namespace FissionLocal;

use React\Http\Message\Response;
use React\Http\Message\ServerRequest;

require __DIR__ . '/messages.php';
require __DIR__ . '/http.php';

final class Logger implements \Psr\Log\LoggerInterface
{
    private const LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

    public function log($level, $message, array $context = []): void
    {
        $line = sprintf("[%s] Function.%s: %s %s []\n", date('c'), strtoupper($level), $message, json_encode($context));
        fwrite(STDOUT, $line);
    }

    public function __call(string $level, array $arguments): void
    {
        if (!in_array($level, self::LEVELS, true)) {
            throw new \Error("Call to undefined method Logger::$level()");
        }
        $this->log($level, ...$arguments);
    }
}

final class Pod
{
    private ?string $file = null;
    private ?string $function = null;
    private array $syntaxErrors = [];

    public function __construct(private Logger $logger)
    {
    }

    public function __invoke(ServerRequest $request): Response
    {
        $path = $request->getUri()->getPath();
        try {
            return match (true) {
                $path === '/' => $this->call($request),
                $request->getMethod() !== 'POST' => new Response(404, [], 'Not found'),
                $path === '/specialize' => $this->specialize(getenv('USERFUNCVOL') . '/user', '::handler'),
                $path === '/v2/specialize' => $this->specializeFrom(json_decode((string) $request->getBody(), true)),
                default => new Response(404, [], 'Not found'),
            };
        } catch (\Throwable $error) {
            $this->logger->error("Unhandled request error: $error");
            return new Response(500, ['Content-Type' => 'text/plain'], 'Error 500: Internal Server Error');
        }
    }

    private function specializeFrom(mixed $asked): Response
    {
        if (empty($asked['filepath']) || empty($asked['functionName'])) {
            return new Response(400, [], 'Invalid specialize request: filepath and functionName required');
        }
        return $this->specialize($asked['filepath'], $asked['functionName']);
    }

    /** Nothing is loaded yet, so a wrong file name or a syntax error shows only on a call. */
    private function specialize(string $path, string $entrypoint): Response
    {
        [$file, $this->function] = explode('::', $entrypoint) + [1 => null];
        $this->file = is_dir($path) ? "$path/$file" : $path;
        return new Response(201);
    }

    private function call(ServerRequest $request): Response
    {
        if ($this->file === null) {
            return $this->failure('Generic container: no requests supported');
        }
        if (!file_exists($this->file)) {
            return $this->failure("$this->file not found");
        }
        ob_start();
        try {
            // Without a function name the file runs again on every call, and dies if it declares anything.
            load($this->file, $this->function === null, $request, $this->logger);
        } catch (\ParseError $error) {
            $this->syntaxErrors[$this->file] = "$this->file - {$error->getMessage()} on line {$error->getLine()}";
        } finally {
            $printed = ob_get_clean();
        }
        if (isset($this->syntaxErrors[$this->file])) {
            return $this->failure($this->syntaxErrors[$this->file]);
        }
        if ($this->function === null) {
            return new Response(200, [], $printed);
        }
        if (!function_exists($this->function)) {
            return $this->failure("Handler function '$this->function' not found");
        }
        // What the handler returns or prints is lost: only what it writes into this response is sent.
        $response = new Response();
        ($this->function)(['request' => $request, 'response' => $response, 'logger' => $this->logger]);
        return $response;
    }

    private function failure(string $reason): Response
    {
        $this->logger->error($reason);
        return new Response(500, [], $reason);
    }
}

/** The file's top level sees $request and $logger, and its variables are not global. */
function load(string $codePath, bool $again, ServerRequest $request, Logger $logger): void
{
    $again ? require $codePath : require_once $codePath;
}

serve((int) getenv('RUNTIME_PORT'), new Pod(new Logger()));
