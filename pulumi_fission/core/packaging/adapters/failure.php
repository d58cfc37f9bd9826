<?php
// Describes why the user's code could not be loaded, for the deployer and the log.

// An error whose message is reported as it is, with no traceback.
final class FissionAdapterLoadError extends Exception
{
}

final class FissionAdapterFailure
{
    public const NOT_LOADED = 'The function could not be loaded. See its log.';
    private const MAX_CAUSE_BYTES = 16 * 1024;
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR;

    public static function causeOf(Throwable $error, array $settings): string
    {
        $text = $error instanceof FissionAdapterLoadError ? $error->getMessage() : self::describe($error);
        $text = str_replace(__DIR__ . '/', '', rtrim($text) . "\n");
        $text = str_replace($settings['file'], $settings['copy_of'] ?? $settings['file'], $text);
        // JSON is the one way to valid UTF-8 that needs no extension.
        return json_decode(json_encode(substr($text, -self::MAX_CAUSE_BYTES), JSON_INVALID_UTF8_IGNORE));
    }

    // Nothing can catch `exit` or a fatal error, and either would end the server. So the code is first loaded by
    // `$script` in a process of its own. Gives what ended that process, if anything did.
    public static function tryInSubprocess(string $script): ?string
    {
        $streams = [['file', '/dev/null', 'r'], ['file', '/dev/null', 'w'], ['file', '/dev/null', 'w'], ['pipe', 'w']];
        $process = function_exists('proc_open') ? @proc_open([PHP_BINARY, $script], $streams, $pipes) : false;
        if (!$process) {
            return null;
        }
        $ending = json_decode((string) fgets($pipes[3]));
        proc_terminate($process, 9);
        proc_close($process);
        return $ending;
    }

    // Runs in the process that `tryInSubprocess` starts.
    public static function reportEnding(callable $load, string $file): void
    {
        $hasReturned = false;
        register_shutdown_function(function () use (&$hasReturned, $file) {
            $error = error_get_last();
            $ending = match (true) {
                $hasReturned => null,
                (bool) (($error['type'] ?? 0) & self::FATAL) => "Fatal error: {$error['message']} in {$error['file']}:{$error['line']}",
                default => "exit or die was called while $file was loading\n" . ob_get_contents(),
            };
            file_put_contents('php://fd/3', json_encode($ending, JSON_INVALID_UTF8_IGNORE) . "\n");
            exit; // before the code's own shutdown functions
        });
        ob_start();
        try {
            $load();
        } catch (Throwable) {
            // The server can catch this itself, and it may come only from the lack of the server's classes.
        }
        $hasReturned = true;
    }

    // As PHP prints it, but without arguments, and only down to the adapter's frames.
    private static function describe(Throwable $error): string
    {
        $text = $error::class . ": {$error->getMessage()} in {$error->getFile()}:{$error->getLine()}\n";
        foreach ($error->getTrace() as $depth => $frame) {
            if (($frame['file'] ?? '') === str_replace('.failure.php', '.runtime.php', __FILE__)) {
                break;
            }
            $place = isset($frame['file']) ? "{$frame['file']}({$frame['line']})" : '[internal function]';
            $text .= "#$depth $place: " . ($frame['class'] ?? '') . ($frame['type'] ?? '') . "{$frame['function']}()\n";
        }
        return $error->getPrevious() ? self::describe($error->getPrevious()) . "\nNext $text" : $text;
    }
}
