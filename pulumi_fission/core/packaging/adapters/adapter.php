<?php
// Runs inside Fission's PHP image: exports the variables, loads the handler, and translates each call.

require_once __DIR__ . '/' . basename(__FILE__, '.runtime.php') . '.front.php';
require_once __DIR__ . '/' . basename(__FILE__, '.runtime.php') . '.failure.php';
require_once __DIR__ . '/' . basename(__FILE__, '.runtime.php') . '.time_limit.php';

function fission_adapter(array $context): void
{
    FissionAdapter::serve($context);
}

final class FissionAdapter
{
    private const ENVELOPE_KEYS = ['body', 'status', 'statusCode', 'headers', 'isBase64Encoded'];
    // These count only beside `statusCode`, so that data with a key of the same name stays data.
    private const LAMBDA_KEYS = ['cookies', 'multiValueHeaders', 'statusDescription'];
    private const PARAMETER_PREFIX = 'x-fission-params-';
    private const AUTOLOAD = __DIR__ . '/vendor/autoload.php';
    private const RETRY_SECONDS = 10;

    private static ?array $settings = null;
    private static ?ReflectionFunction $handler = null;
    private static FissionAdapterFront $front;
    private static FissionAdapterTimeLimit $timeLimit;
    private static ?string $cause = null;
    private static float $retryAt = INF;

    public static function serve(array $context): void
    {
        ['request' => $request, 'response' => $response] = $context;
        $token = $request->getHeaderLine(FissionAdapterFront::PROBE_HEADER);
        self::fillSuperglobals($request);
        if (!self::$settings || ($token === '' && hrtime(true) / 1e9 >= self::$retryAt)) {
            self::$settings ??= self::start();
            // The file's top level sees these, and must neither read a probe's token nor write into its answer.
            $request = $request->withoutHeader(FissionAdapterFront::PROBE_HEADER);
            self::load(['request' => $request, 'response' => new ($response::class)()] + $context);
        }
        if ($token !== '') {
            self::reply($response, self::$front->answerProbe($token, self::$cause), '');
        } elseif (self::$cause !== null) {
            $headers = FissionAdapterFront::PLAIN_TEXT;
            self::reply($response, ['status' => 500, 'headers' => $headers, 'body' => FissionAdapterFailure::NOT_LOADED], '');
        } else {
            self::answer($context);
        }
    }

    // What this file does as a program of its own: see FissionAdapterFailure::tryInSubprocess.
    public static function tryLoading(): void
    {
        self::$settings = self::start();
        $context = array_fill_keys(['request', 'response', 'logger'], new stdClass());
        FissionAdapterFailure::reportEnding(fn () => self::loadFiles($context), self::$settings['file']);
    }

    private static function answer(array $context): void
    {
        @http_response_code(200);
        $level = ob_get_level();
        ob_start();
        try {
            $result = self::$timeLimit->within(fn () => self::call($context));
            self::reply($context['response'], $result, self::output($level));
        } catch (FissionAdapterTimedOut $error) {
            self::log(self::output($level));
            self::reply($context['response'], ['status' => 504, 'body' => $error->getMessage()], '');
        } catch (Throwable $error) {
            self::log(self::output($level) . $error . "\n");
            self::reply($context['response'], ['status' => 500, 'body' => 'Internal server error'], '');
        }
    }

    private static function start(): array
    {
        $secrets = getenv('FISSION_SECRETS_DIR') ?: '/secrets';
        chdir(__DIR__);
        ini_set('display_errors', 'stderr'); // warnings belong in the log, not in the answer
        foreach (glob("$secrets/*/*/*") ?: [] as $file) {
            $name = basename($file);
            if (!preg_match('/^[A-Za-z_][A-Za-z0-9_]*$/D', $name)) {
                continue;
            }
            $value = is_file($file) ? @file_get_contents($file) : false;
            if ($value === false || str_contains($value, "\0")) {
                self::log("cannot set the variable $name\n");
                continue;
            }
            putenv("$name=$value");
            $_ENV[$name] = $_SERVER[$name] = $value;
        }
        $settings = json_decode(file_get_contents(__DIR__ . '/' . basename(__FILE__, '.runtime.php') . '.json'), true);
        self::$front = new FissionAdapterFront($settings, $secrets);
        self::$timeLimit = new FissionAdapterTimeLimit(self::$front->timeout);
        return $settings;
    }

    private static function load(array $context): void
    {
        $level = ob_get_level();
        ob_start();
        $runsCode = self::$settings['symbol'] || is_file(self::AUTOLOAD);
        $ending = $runsCode ? FissionAdapterFailure::tryInSubprocess(__FILE__) : null;
        // Once the files have run in the server, to run them again would declare their functions twice, which ends it.
        self::$retryAt = $ending === null ? INF : hrtime(true) / 1e9 + self::RETRY_SECONDS;
        try {
            $ending === null ? self::loadFiles($context) : throw new FissionAdapterLoadError($ending);
            $cause = null;
        } catch (Throwable $error) {
            $cause = FissionAdapterFailure::causeOf($error, self::$settings);
        }
        self::log(self::output($level));
        if ($cause !== null && $cause !== self::$cause) {
            self::log("The function could not be loaded:\n$cause");
        }
        self::$cause = $cause;
    }

    private static function loadFiles(array $context): void
    {
        ['file' => $file, 'symbol' => $symbol] = self::$settings;
        if (is_file(self::AUTOLOAD)) {
            (static fn () => require_once self::AUTOLOAD)();
        }
        if ($symbol) {
            self::run(__DIR__ . "/$file", $context);
            self::$handler = self::find($symbol) ?? throw new FissionAdapterLoadError("$file has no function named $symbol");
            return;
        }
        try {
            token_get_all(file_get_contents(__DIR__ . "/$file"), TOKEN_PARSE); // A script runs only for a request.
        } catch (CompileError $error) {
            throw new FissionAdapterLoadError($error::class . ": {$error->getMessage()} in $file:{$error->getLine()}");
        }
    }

    private static function call(array $context)
    {
        if (!self::$handler) {
            $result = self::run(__DIR__ . '/' . self::$settings['file'], $context);
            self::$handler = self::find('handler'); // A file that the script loads may declare one.
            if (!self::$handler) {
                return $result === 1 ? null : $result;
            }
            self::log(ob_get_contents());
            ob_clean();
        }
        return self::$handler->invokeArgs(self::arguments($context));
    }

    // Runs a file as if at the top level: functions can reach its variables with `global`.
    private static function run()
    {
        extract(func_get_arg(1));
        try {
            return require func_get_arg(0);
        } finally {
            foreach (array_diff_key(get_defined_vars(), func_get_arg(1)) as $name => $value) {
                $GLOBALS[$name] = $value;
            }
        }
    }

    private static function find(string $symbol): ?ReflectionFunction
    {
        if (function_exists($symbol)) {
            return new ReflectionFunction($symbol);
        }
        foreach (array_reverse(get_defined_functions()['user']) as $name) {
            if (str_ends_with($name, '\\' . strtolower($symbol))) {
                return new ReflectionFunction($name);
            }
        }
        return null;
    }

    private static function arguments(array $context): array
    {
        $parameters = self::$handler->getParameters();
        $event = $parameters ? self::event($context['request']) : [];
        $arguments = [];
        foreach ($parameters as $place => $parameter) {
            $type = $parameter->getType() instanceof ReflectionNamedType ? $parameter->getType()->getName() : '';
            $typed = array_filter($context, fn ($each) => is_a($each, $type));
            $name = ['req' => 'request', 'res' => 'response'][$parameter->name] ?? $parameter->name;
            if ($typed) {
                $arguments[] = reset($typed);
            } elseif (count($parameters) === 1) {
                $arguments[] = $context + $event;
            } elseif (isset($context[$name]) && $type !== 'array') {
                $arguments[] = $context[$name];
            } elseif ($place === 0) {
                $arguments[] = self::$handler->getNumberOfRequiredParameters() > 1 ? $event : $context + $event;
            } elseif ($place === 1 && (!$parameter->isOptional() || $name === 'context')) {
                $arguments[] = $context;
            } else {
                break;
            }
        }
        return $parameters ? $arguments : [$context];
    }

    private static function event($request): array
    {
        $headers = $params = [];
        foreach ($request->getHeaders() as $name => $values) {
            $name = strtolower($name);
            $headers[$name] = implode(', ', $values);
            if (str_starts_with($name, self::PARAMETER_PREFIX)) {
                $params[substr($name, strlen(self::PARAMETER_PREFIX))] = $headers[$name];
            }
        }
        foreach (self::$settings['variables'] ?? [] as $name) {
            if (isset($params[strtolower($name)])) {
                $params[$name] = $params[strtolower($name)];
            }
        }
        $repeated = [];
        foreach (array_filter(explode('&', $request->getUri()->getQuery()), 'strlen') as $pair) {
            [$key, $value] = array_map('urldecode', explode('=', $pair, 2) + [1 => '']);
            $repeated[$key][] = $value;
        }
        unset($params['fissionslash']); // the optional slash that ends a route with match_prefix
        $stream = $request->getBody();
        $body = (string) $stream;
        if (method_exists($stream, 'isSeekable') && $stream->isSeekable()) {
            $stream->rewind();
        }
        return [
            'method' => $request->getMethod(),
            'path' => $request->getUri()->getPath(),
            'query' => $request->getQueryParams(),
            'multiValueQueryStringParameters' => $repeated,
            'params' => $params,
            'headers' => $headers,
            'body' => $body,
            'json' => json_decode($body, true),
        ];
    }

    private static function fillSuperglobals($request): void
    {
        $_GET = $request->getQueryParams();
        $_POST = (array) $request->getParsedBody();
        $_COOKIE = $request->getCookieParams();
        $_REQUEST = $_POST + $_GET;
        $_SERVER['REQUEST_METHOD'] = $request->getMethod();
    }

    private static function isEnvelope($result): bool
    {
        if (!is_array($result)) {
            return false;
        }
        if (array_diff(array_keys($result), self::ENVELOPE_KEYS, isset($result['statusCode']) ? self::LAMBDA_KEYS : [])) {
            return false;
        }
        $status = self::status($result);
        $hasStatus = is_int($status) && $status >= 200 && $status <= 599;
        return is_array($result['headers'] ?? [])
            && ($hasStatus || ($status === null && array_key_exists('body', $result)));
    }

    private static function status(array $envelope)
    {
        $code = $envelope['statusCode'] ?? null;
        return $envelope['status'] ?? (is_string($code) && preg_match('/^\d{3}$/D', $code) ? (int) $code : $code);
    }

    private static function reply($response, $result, string $output): void
    {
        $stream = $response->getBody();
        if (is_object($result) && method_exists($result, 'getStatusCode') && method_exists($result, 'getBody')) {
            $result = [
                'status' => $result->getStatusCode(),
                'headers' => $result->getHeaders(),
                'body' => $result->getBody() === $stream ? null : (string) $result->getBody(),
            ];
        } elseif (!self::isEnvelope($result)) {
            $result = ['body' => $result];
        }
        $body = $result['body'] ?? null;
        $headers = $result['headers'] ?? [];
        $hasWritten = (string) $stream !== '';
        if ($hasWritten || $body !== null) {
            self::log($output); // with another answer, what it printed is logging
        } else {
            $body = $output;
        }
        if (!$hasWritten) {
            if (!empty($result['isBase64Encoded'])) {
                $body = base64_decode($body);
            } elseif (!is_string($body) && ($body instanceof JsonSerializable || !$body instanceof Stringable)) {
                $flags = JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_INVALID_UTF8_SUBSTITUTE;
                $body = json_encode($body, $flags | JSON_THROW_ON_ERROR);
                $headers = ['Content-Type' => 'application/json'] + $headers;
            }
            $stream->write((string) $body);
        }
        $status = self::status($result) ?? (http_response_code() ?: 200);
        $several = (array) ($result['multiValueHeaders'] ?? []);
        $cookies = array_map('strval', (array) ($result['cookies'] ?? []));
        $changed = $response->withStatus($status);
        foreach ($result['headers'] ?? [] as $name => $value) {
            $headers[$name] = $value;
        }
        foreach (array_replace($headers, $several) as $name => $value) {
            $changed = $changed->withHeader((string) $name, array_map('strval', (array) $value));
        }
        if (!$changed->getHeaderLine('Content-Type') && $type = self::typeOfText((string) $stream)) {
            $changed = $changed->withHeader('Content-Type', $type);
        }
        $changed = $changed->withHeader(FissionAdapterFront::REVISION_HEADER, self::$front->revision);
        self::overwrite($response, $cookies ? $changed->withAddedHeader('Set-Cookie', $cookies) : $changed);
    }

    // The server sends no type of its own. Bytes that are not text are left without one.
    private static function typeOfText(string $body): ?string
    {
        if ($body === '' || str_contains($body, "\0") || !preg_match('//u', $body)) {
            return null;
        }
        $kind = preg_match('/\A\s*<(\?xml)?/', $body, $start) ? (isset($start[1]) ? 'xml' : 'html') : 'plain';
        return "text/$kind; charset=utf-8";
    }

    // The server sends the very object that it passed in, and that object is immutable.
    private static function overwrite(object $target, object $source): void
    {
        for ($class = new ReflectionObject($target); $class; $class = $class->getParentClass()) {
            foreach ($class->getProperties() as $property) {
                if (!$property->isStatic() && $property->isInitialized($source)) {
                    $property->setValue($target, $property->getValue($source));
                }
            }
        }
    }

    private static function output(int $level): string
    {
        for ($output = ''; ob_get_level() > $level;) {
            $output = ob_get_clean() . $output;
        }
        return $output;
    }

    private static function log(string $text): void
    {
        if ($text !== '') {
            file_put_contents('php://stderr', rtrim($text, "\n") . "\n");
        }
    }
}

if (get_included_files()[0] === __FILE__) {
    FissionAdapter::tryLoading();
}
