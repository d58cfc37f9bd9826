<?php
// Ends a call that outlives the function's timeout. Fission's router only stops waiting, and goes on using the pod.

// Thrown in a late call. `catch (Exception)` does not catch it, and `finally` runs.
final class FissionAdapterTimedOut extends Error
{
}

final class FissionAdapterTimeLimit
{
    private const REPEAT_SECONDS = 1;

    private readonly Closure $onAlarm;
    private bool $isRunning = false;

    // With 0 seconds there is no limit.
    public function __construct(private readonly int $seconds)
    {
        $this->onAlarm = $this->interrupt(...);
        // A signal does not end a read from a socket: PHP waits again.
        if ($seconds && $seconds < (int) ini_get('default_socket_timeout')) {
            ini_set('default_socket_timeout', (string) $seconds);
        }
    }

    // Not with `set_time_limit`, which ends the server, and does not count the time spent waiting.
    public function within(Closure $call)
    {
        if (!$this->seconds || !function_exists('pcntl_alarm') || !$this->takeAlarm()) {
            return $call();
        }
        $this->isRunning = true;
        $due = hrtime(true) / 1e9 + $this->seconds;
        pcntl_alarm($this->seconds);
        try {
            return $call();
        } finally {
            $this->isRunning = false;
            $left = pcntl_alarm(0);
            $isOurs = abs($due - hrtime(true) / 1e9 - $left) <= 1;
            if ($left && !$isOurs && pcntl_signal_get_handler(SIGALRM) !== $this->onAlarm) {
                pcntl_alarm($left); // The code has set an alarm of its own.
            }
        }
    }

    // A process has one alarm. While the user's code has a handler for it, it is theirs.
    private function takeAlarm(): bool
    {
        $handler = pcntl_signal_get_handler(SIGALRM);
        if (is_int($handler)) {
            pcntl_signal(SIGALRM, $handler = $this->onAlarm, false);
        }
        if ($handler !== $this->onAlarm) {
            return false;
        }
        pcntl_async_signals(true);
        return true;
    }

    private function interrupt(): void
    {
        if (!$this->isRunning) {
            return;
        }
        $place = '';
        foreach (debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            if (isset($frame['file']) && str_starts_with($frame['file'], substr(__FILE__, 0, -strlen('time_limit.php')))) {
                break;
            }
            $place .= isset($frame['file']) ? "\t" . str_replace(__DIR__ . '/', '', $frame['file']) . ":{$frame['line']}\n" : '';
        }
        $late = "A call ran past the function's timeout of $this->seconds s, and is being ended.";
        file_put_contents('php://stderr', "$late It was at:\n$place");
        pcntl_alarm(self::REPEAT_SECONDS);
        throw new FissionAdapterTimedOut("The call ran past the function's timeout.");
    }
}
