<?php
// The PSR-7 messages that handlers get, under the names that they have in Fission's image, so that type hints hold.
// The interfaces are empty, so that a package's own implementations of any PSR version fit them.

namespace Psr\Log {
    interface LoggerInterface {}
}

namespace Psr\Http\Message {
    interface MessageInterface {}
    interface RequestInterface extends MessageInterface {}
    interface ServerRequestInterface extends RequestInterface {}
    interface ResponseInterface extends MessageInterface {}
    interface StreamInterface {}
    interface UriInterface {}
    interface UploadedFileInterface {}
}

namespace FissionLocal {
    use Psr\Http\Message\StreamInterface;

    trait Immutable
    {
        private function with(string $property, mixed $value): static
        {
            $copy = clone $this;
            $copy->$property = $value;
            return $copy;
        }
    }

    final class Uri implements \Psr\Http\Message\UriInterface
    {
        private array $parts;

        public function __construct(private string $text) { $this->parts = parse_url($text) ?: []; }
        public function __toString() { return $this->text; }
        public function getScheme() { return $this->parts['scheme'] ?? ''; }
        public function getHost() { return $this->parts['host'] ?? ''; }
        public function getPort() { return $this->parts['port'] ?? null; }
        public function getAuthority() { return rtrim("{$this->getHost()}:{$this->getPort()}", ':'); }
        public function getUserInfo() { return ''; }
        public function getPath() { return $this->parts['path'] ?? ''; }
        public function getQuery() { return $this->parts['query'] ?? ''; }
        public function getFragment() { return $this->parts['fragment'] ?? ''; }
    }

    final class UploadedFile implements \Psr\Http\Message\UploadedFileInterface
    {
        public function __construct(private StreamInterface $stream, private string $name, private ?string $type) {}
        public function getStream() { return $this->stream; }
        public function getSize() { return $this->stream->getSize(); }
        public function getError() { return UPLOAD_ERR_OK; }
        public function getClientFilename() { return $this->name; }
        public function getClientMediaType() { return $this->type; }
    }
}

namespace React\Http\Io {
    use Psr\Http\Message\StreamInterface;

    class BufferedBody implements StreamInterface
    {
        private int $position = 0;

        public function __construct(private string $buffer) {}
        public function __toString() { $this->rewind(); return $this->getContents(); }
        public function close() { [$this->buffer, $this->position] = ['', 0]; }
        public function detach() { $this->close(); }
        public function getSize() { return strlen($this->buffer); }
        public function tell() { return $this->position; }
        public function eof() { return $this->position >= $this->getSize(); }
        public function isSeekable() { return true; }
        public function isWritable() { return true; }
        public function isReadable() { return true; }
        public function rewind() { $this->position = 0; }
        public function getContents() { return $this->read($this->getSize()); }
        public function getMetadata($key = null) { return $key === null ? [] : null; }

        public function seek($offset, $whence = SEEK_SET)
        {
            $from = [SEEK_SET => 0, SEEK_CUR => $this->position, SEEK_END => $this->getSize()];
            $this->position = $from[$whence] + $offset;
        }

        public function read($length)
        {
            $part = substr($this->buffer, $this->position, $length);
            $this->position += strlen($part);
            return $part;
        }

        public function write($text)
        {
            $length = strlen($text);
            $this->buffer = substr_replace(str_pad($this->buffer, $this->position, "\0"), $text, $this->position, $length);
            $this->position += $length;
            return $length;
        }
    }

    abstract class AbstractMessage implements \Psr\Http\Message\MessageInterface
    {
        use \FissionLocal\Immutable;

        private array $headers = [];

        protected function __construct(private string $protocolVersion, array $headers, private StreamInterface $body)
        {
            foreach ($headers as $name => $values) {
                $this->headers = $this->withAddedHeader($name, $values)->headers;
            }
        }

        public function getProtocolVersion() { return $this->protocolVersion; }
        public function withProtocolVersion($version) { return $this->with('protocolVersion', $version); }
        public function getBody() { return $this->body; }
        public function withBody(StreamInterface $body) { return $this->with('body', $body); }
        public function getHeaders() { return $this->headers; }
        public function hasHeader($name) { return $this->getHeader($name) !== []; }
        public function getHeader($name) { return array_change_key_case($this->headers)[strtolower($name)] ?? []; }
        public function getHeaderLine($name) { return implode(', ', $this->getHeader($name)); }

        public function withoutHeader($name)
        {
            return $this->with('headers', array_diff_ukey($this->headers, [$name => true], 'strcasecmp'));
        }

        public function withHeader($name, $value)
        {
            $values = array_map('strval', is_array($value) ? array_values($value) : [$value]);
            return $this->with('headers', $this->withoutHeader($name)->headers + [$name => $values]);
        }

        public function withAddedHeader($name, $value)
        {
            return $this->withHeader($name, [...$this->getHeader($name), ...(array) $value]);
        }
    }
}

namespace React\Http\Message {
    use React\Http\Io\AbstractMessage;
    use React\Http\Io\BufferedBody;

    final class Response extends AbstractMessage implements \Psr\Http\Message\ResponseInterface
    {
        private $statusCode;
        private $reasonPhrase;

        public function __construct($status = 200, array $headers = [], $body = '', $version = '1.1', $reason = null)
        {
            parent::__construct($version, $headers, is_string($body) ? new BufferedBody($body) : $body);
            [$this->statusCode, $this->reasonPhrase] = [(int) $status, (string) $reason];
        }

        public static function html($text) { return self::typed('text/html; charset=utf-8', $text); }
        public static function plaintext($text) { return self::typed('text/plain; charset=utf-8', $text); }
        public static function xml($text) { return self::typed('application/xml', $text); }

        public static function json($data)
        {
            $style = JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_PRESERVE_ZERO_FRACTION;
            return self::typed('application/json', json_encode($data, $style | JSON_THROW_ON_ERROR) . "\n");
        }

        private static function typed($type, $text) { return new self(200, ['Content-Type' => $type], $text); }
        public function getStatusCode() { return $this->statusCode; }
        public function getReasonPhrase() { return $this->reasonPhrase; }

        public function withStatus($code, $reason = '')
        {
            $copy = clone $this;
            [$copy->statusCode, $copy->reasonPhrase] = [(int) $code, (string) $reason];
            return $copy;
        }
    }

    final class ServerRequest extends AbstractMessage implements \Psr\Http\Message\ServerRequestInterface
    {
        use \FissionLocal\Immutable;

        private $uri;
        private $query;
        private $cookies = [];
        private $attributes = [];
        private $files = [];
        private $parsedBody = null;

        public function __construct(private $method, $url, array $headers, $body, $version, private array $server)
        {
            parent::__construct($version, $headers, new BufferedBody($body));
            $this->uri = new \FissionLocal\Uri($url);
            parse_str($this->uri->getQuery(), $this->query);
            preg_match_all('/([^=;\s]+)=([^;]*)/', $this->getHeaderLine('Cookie'), $pairs);
            $this->cookies = array_combine($pairs[1], array_map('urldecode', $pairs[2]));
        }

        public function getMethod() { return $this->method; }
        public function withMethod($method) { return $this->with('method', $method); }
        public function getUri() { return $this->uri; }
        public function withUri($uri, $preserveHost = false) { return $this->with('uri', $uri); }
        public function getRequestTarget() { return rtrim("{$this->uri->getPath()}?{$this->uri->getQuery()}", '?'); }
        public function getServerParams() { return $this->server; }
        public function getQueryParams() { return $this->query; }
        public function withQueryParams(array $query) { return $this->with('query', $query); }
        public function getCookieParams() { return $this->cookies; }
        public function withCookieParams(array $cookies) { return $this->with('cookies', $cookies); }
        public function getUploadedFiles() { return $this->files; }
        public function withUploadedFiles(array $files) { return $this->with('files', $files); }
        public function getParsedBody() { return $this->parsedBody; }
        public function withParsedBody($data) { return $this->with('parsedBody', $data); }
        public function getAttributes() { return $this->attributes; }
        public function getAttribute($name, $default = null) { return $this->attributes[$name] ?? $default; }
        public function withAttribute($name, $value) { return $this->with('attributes', [$name => $value] + $this->attributes); }
        public function withoutAttribute($name) { return $this->with('attributes', array_diff_key($this->attributes, [$name => 1])); }
    }
}
