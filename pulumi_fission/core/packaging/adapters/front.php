<?php
// The revision header of every answer, and the answer to a deployer's probe.

final class FissionAdapterFront
{
    public const PROBE_HEADER = 'X-Fission-App-Probe';
    public const REVISION_HEADER = 'X-App-Revision';
    public const PLAIN_TEXT = ['Content-Type' => 'text/plain; charset=utf-8'];
    private const PROBE_STATUS = 226;

    public readonly string $revision;
    public readonly int $timeout;
    private readonly array $secretNames;

    public function __construct(private readonly array $settings, string $secrets)
    {
        $folders = glob("$secrets/*/*", GLOB_ONLYDIR) ?: [];
        $this->revision = $this->readSetting('revision', '/^[!-~]+$/D', $folders);
        $this->timeout = (int) $this->readSetting('timeout', '/^[0-9]+$/D', $folders);
        $names = array_map('basename', $folders);
        sort($names, SORT_STRING);
        $this->secretNames = $names;
    }

    // A setting that the code was packaged with, unless a mounted Secret has a newer value.
    private function readSetting(string $name, string $pattern, array $folders): string
    {
        $setting = $this->settings[$name];
        foreach ($folders as $folder) {
            $file = "$folder/" . $this->settings["{$name}_key"];
            $value = is_file($file) ? trim(file_get_contents($file)) : '';
            $setting = preg_match($pattern, $value) ? $value : $setting;
        }
        return $setting;
    }

    public function answerProbe(string $token, ?string $cause): array
    {
        $report = implode(' ', [$cause === null ? 'loaded' : 'failed', ...$this->secretNames]) . "\n$cause";
        return [
            'status' => self::PROBE_STATUS,
            // Closing makes the router let go of a pod that is being replaced.
            'headers' => self::PLAIN_TEXT + ['Cache-Control' => 'no-store', 'Connection' => 'close'],
            'body' => hash_equals($this->settings['token_sha256'], hash('sha256', $token)) ? $report : '',
        ];
    }
}
