<?php
// The revision header of every answer, and the answer to a deployer's probe.

final class FissionAdapterFront
{
    public const PROBE_HEADER = 'X-Fission-App-Probe';
    public const REVISION_HEADER = 'X-App-Revision';
    public const PLAIN_TEXT = ['Content-Type' => 'text/plain; charset=utf-8'];
    private const PROBE_STATUS = 226;

    public readonly string $revision;
    private readonly array $secretNames;

    public function __construct(private readonly array $settings, string $secrets)
    {
        $folders = glob("$secrets/*/*", GLOB_ONLYDIR) ?: [];
        $revision = $settings['revision'];
        foreach ($folders as $folder) {
            $file = "$folder/{$settings['revision_key']}";
            $value = is_file($file) ? trim(file_get_contents($file)) : '';
            $revision = preg_match('/^[!-~]+$/D', $value) ? $value : $revision;
        }
        $names = array_map('basename', $folders);
        sort($names, SORT_STRING);
        [$this->revision, $this->secretNames] = [$revision, $names];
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
