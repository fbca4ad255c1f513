<?php

// Tells the cache whether the page that WordPress is making may be kept, and for how long. A plugin
// can object in its last line, so the page is held back until then. One that leaves earlier is not
// kept.

namespace Velocity\WordPress;

final class Page
{
    private const TTL_SECONDS = 10 * 3600;
    private const OVERDUE_CRON_SECONDS = 60;
    private const BYTES_MAX = 8 << 20;  // The cache keeps no larger page.
    private const PIECE_BYTES = 256 << 10;  // PHP allocates that much at once.
    private const POST_TAGS_MAX = 500;
    private const TELLING_BYTES_MIN = 7;  // As the shortest IPv4 address.

    private ?string $held = '';  // Null once output has left.
    // Null until WordPress has finished. Then false for what a theme has not made, such as an
    // answer of the REST API, which is kept only if its own headers say so.
    private ?bool $isThemed = null;
    private bool $isPersonal = false;
    private int $noncesChangeAt = PHP_INT_MAX;
    private int $cronIsDueAt = PHP_INT_MAX;
    /** @var array<string, true> */
    private array $tags = [];
    /** @var array<string, true> The filters that have run, of those that are watched. */
    private array $filters = [];

    public function __construct()
    {
        header('Velocity-Ttl: 0');
        ob_start($this->onOutput(...), self::PIECE_BYTES);
        add_action('shutdown', $this->onShutdown(...), PHP_INT_MIN, 0);
        add_filter('nonce_life', $this->onNonce(...), PHP_INT_MAX);
        add_filter('get_post_metadata', $this->onPostMeta(...), PHP_INT_MAX, 2);
        foreach (['template_include', 'get_meta_sql', 'wp_is_mobile', 'woocommerce_geolocate_ip'] as $name) {
            add_filter($name, function (mixed $value) use ($name): mixed {
                $this->filters[$name] = true;
                return $value;
            });
        }
    }

    // A nonce changes twice in its life. A page that ends then leaves its reader the other half,
    // as a fresh one may.
    private function onNonce(mixed $life): mixed
    {
        $half = max(1, (float) $life / 2);
        $this->noncesChangeAt = (int) min($this->noncesChangeAt, ceil(time() / $half) * $half);
        return $life;
    }

    private function onPostMeta(mixed $value, mixed $id): mixed
    {
        $this->tags[Changes::META_TAG . '-' . (int) $id] = true;
        return $value;
    }

    private function onShutdown(): void
    {
        if (!did_action('wp_loaded')) {
            return;
        }
        $isRouted = did_action('template_redirect') > 0;
        $this->isThemed = isset($this->filters['template_include'])
            || ($isRouted && (is_feed() || is_robots() || get_query_var('sitemap')));
        $this->isPersonal = is_user_logged_in() || isset($_GET['moderation-hash'])
            || isset($this->filters['woocommerce_geolocate_ip'])
            || ($isRouted && (is_preview() || (is_singular() && (get_queried_object()->post_password ?? '') !== '')));

        // WP-Cron runs only when a request reaches WordPress.
        $next = defined('DISABLE_WP_CRON') && DISABLE_WP_CRON ? null : array_key_first(_get_cron_array() ?: []);
        if (is_int($next)) {
            $this->cronIsDueAt = $next > time() ? $next : time() + self::OVERDUE_CRON_SECONDS;
        }
    }

    private function onOutput(string $output, int $phase): string
    {
        if ($this->held === null) {
            return $output;
        }
        $this->held .= $output;
        if ($phase & PHP_OUTPUT_HANDLER_CLEAN) {
            return $this->held = '';
        }
        if (!($phase & (PHP_OUTPUT_HANDLER_FLUSH | PHP_OUTPUT_HANDLER_FINAL)) && strlen($this->held) < self::BYTES_MAX) {
            return '';
        }
        if ($phase & PHP_OUTPUT_HANDLER_FINAL && $this->isThemed !== null && !headers_sent()) {
            $this->mark();
        }
        [$output, $this->held] = [$this->held, null];
        return $output;
    }

    // Tracking plugins print the visitor's address, or a cookie that the cache takes for harmless.
    private function quotesVisitor(): bool
    {
        foreach ([$_SERVER['REMOTE_ADDR'] ?? '', ...array_values($_COOKIE)] as $value) {
            if (is_string($value) && strlen($value) >= self::TELLING_BYTES_MIN
                && !str_contains($_SERVER['HTTP_HOST'] ?? '', $value) && str_contains($this->held, $value)) {
                return true;
            }
        }
        return false;
    }

    private function mark(): void
    {
        // One that purges as it is made, such as by counting its views, would never last.
        $isForbidden = $this->isPersonal || (defined('DONOTCACHEPAGE') && DONOTCACHEPAGE) || Changes::havePurged()
            || $this->quotesVisitor()
            || (function_exists('session_status') && session_status() === PHP_SESSION_ACTIVE);
        if ($isForbidden || (!$this->isThemed && $this->noncesChangeAt !== PHP_INT_MAX)) {
            header('Velocity-Ttl: 0');
            return;
        }

        $ttl = max(0, min(self::TTL_SECONDS, min($this->noncesChangeAt, $this->cronIsDueAt) - time()));
        $this->isThemed ? header("Velocity-Ttl: $ttl") : header_remove('Velocity-Ttl');
        $readsAnyMeta = isset($this->filters['get_meta_sql']) || count($this->tags) > self::POST_TAGS_MAX;
        header('Cache-Tag: ' . ($readsAnyMeta ? Changes::META_TAG : implode(',', array_keys($this->tags))), false);
        if (isset($this->filters['wp_is_mobile'])) {
            header('Vary: User-Agent, Sec-CH-UA-Mobile', false);
        }
    }
}

// A login's requests go around the cache, so their output need not be held back.
if (defined('WP_USE_THEMES') && WP_USE_THEMES && !headers_sent() && function_exists('ob_start')
    && !preg_grep('/^wordpress_logged_in_/', array_keys($_COOKIE))) {
    new Page();
}
