<?php
// Traces calls, for which PHP has no hook of its own. Each file that is included from now on is
// rewritten as it is read, so that it ticks at every statement and as each function starts.
// No line moves.

namespace Stackproof;

require_once __DIR__ . '/backtrace.php';

final class Tracer
{
    /** @var callable It gets the frames, and the first and the last line of a function that starts. */
    private static $listener;
    private static bool $is_listening = false;

    /** The script has to be required next, from the top of a file, whose own frame is left out. */
    public static function install(): void
    {
        extension_loaded('tokenizer') || dl('tokenizer');
        register_tick_function([self::class, 'note']);
        RewrittenFile::install();
    }

    public static function start(callable $listener): void
    {
        self::$listener = $listener;
        self::$is_listening = true;
    }

    public static function stop(): void
    {
        self::$is_listening = false;
    }

    public static function note(int ...$lines)
    {
        if (self::$is_listening) {
            self::$is_listening = false;
            (self::$listener)(array_slice(backtrace(), 1), $lines);
            self::$is_listening = true;
        }
    }

    public static function rewrite(string $source): string
    {
        $texts = [];
        $line = 1;
        $depth = 0;
        // For each depth of brackets, the keyword and the line of a function whose body is to come.
        $heads = [];
        // For each depth of braces in a body, where its note stands and the function's first line.
        $bodies = [];
        $previous = null;
        $is_declared = false;
        foreach (token_get_all($source) as $token) {
            [$kind, $text] = is_array($token) ? $token : [$token, $token];
            $line += substr_count($text, "\n");
            [$head, $first] = $heads[$depth] ?? [null, 0];
            if ($kind === T_OPEN_TAG && !$is_declared) {
                $text = '<?php declare(ticks=1);' . substr($text, 5);
                $is_declared = true;
            } elseif (in_array($kind, [T_FUNCTION, T_FN]) && !in_array($previous, [T_USE, T_DOUBLE_COLON, T_FUNCTION])) {
                $heads[$depth] = [$kind, $line];
            } elseif ($kind === T_DOUBLE_ARROW && $head === T_FN) {
                $text .= ' \\' . self::class . "::note($first, $line) ??";
                unset($heads[$depth]);
            } elseif ($kind === '{' && $head === T_FUNCTION) {
                $bodies[$depth] = [count($texts), $first];
                unset($heads[$depth]);
            } elseif ($kind === ';') {
                unset($heads[$depth]);
            }
            if ($kind !== T_ENCAPSED_AND_WHITESPACE && $kind !== T_INLINE_HTML) {
                $depth += in_array($text, ['(', '[', '{', '${', '#[']) - in_array($text, [')', ']', '}']);
            }
            if ($kind === '}' && isset($bodies[$depth])) {
                [$index, $first] = $bodies[$depth];
                $texts[$index] .= '\\' . self::class . "::note($first, $line);";
                unset($bodies[$depth]);
            }
            $previous = $kind === T_WHITESPACE ? $previous : $kind;
            $texts[] = $text;
        }
        return implode($texts);
    }
}

/** Stands in for PHP's own access to files, and hands all but the reading of code on to that. */
final class RewrittenFile
{
    private const FOR_INCLUDE = 128;

    /** @var resource|null */
    public $context;
    /** @var resource|false */
    private $handle;

    public static function install(): void
    {
        stream_wrapper_unregister('file');
        stream_wrapper_register('file', self::class);
    }

    private static function plainly(string $function, ...$arguments)
    {
        stream_wrapper_restore('file');
        $result = @$function(...$arguments);
        self::install();
        return $result;
    }

    public function stream_open(string $path, string $mode, int $options, ?string &$opened): bool
    {
        $this->handle = self::plainly('fopen', $path, $mode, (bool) ($options & STREAM_USE_PATH));
        if ($this->handle && $options & self::FOR_INCLUDE) {
            $opened = realpath($path) ?: $path;
            $source = stream_get_contents($this->handle);
            $this->handle = fopen('php://memory', 'w+');
            fwrite($this->handle, Tracer::rewrite($source));
            rewind($this->handle);
        }
        return (bool) $this->handle;
    }

    public function dir_opendir(string $path): bool
    {
        return (bool) $this->handle = self::plainly('opendir', $path);
    }

    public function url_stat(string $path, int $flags)
    {
        $exists = self::plainly('file_exists', $path) || self::plainly('is_link', $path);
        return $exists ? self::plainly($flags & STREAM_URL_STAT_LINK ? 'lstat' : 'stat', $path) : false;
    }

    public function stream_metadata(string $path, int $option, $value): bool
    {
        $function = [STREAM_META_TOUCH => 'touch', STREAM_META_ACCESS => 'chmod'][$option] ?? null;
        return $function && self::plainly($function, $path, ...(array) $value);
    }

    public function stream_read(int $count) { return fread($this->handle, $count); }
    public function stream_write(string $bytes): int { return (int) fwrite($this->handle, $bytes); }
    public function stream_eof(): bool { return feof($this->handle); }
    public function stream_stat() { return fstat($this->handle); }
    public function stream_seek(int $offset, int $whence): bool { return fseek($this->handle, $offset, $whence) === 0; }
    public function stream_tell() { return ftell($this->handle); }
    public function stream_flush(): bool { return fflush($this->handle); }
    public function stream_lock(int $operation): bool { return !$operation || flock($this->handle, $operation); }
    public function stream_truncate(int $size): bool { return ftruncate($this->handle, $size); }
    public function stream_cast() { return $this->handle; }
    public function stream_set_option(): bool { return false; }
    public function dir_readdir() { return readdir($this->handle); }
    public function dir_rewinddir(): bool { return !rewinddir($this->handle); }
    public function mkdir(string $path, int $mode, int $options): bool { return self::plainly('mkdir', $path, $mode, (bool) ($options & 1)); }
    public function rmdir(string $path): bool { return self::plainly('rmdir', $path); }
    public function rename(string $from, string $to): bool { return self::plainly('rename', $from, $to); }
    public function unlink(string $path): bool { return self::plainly('unlink', $path); }
}
