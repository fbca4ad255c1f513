<?php

// Purges the cache when WordPress changes what a visitor could see. A block or a widget can show any
// post, term or option on any page, so most changes purge the whole site. The work lies in passing
// over those that come all the time and show nowhere.

namespace Velocity\WordPress;

final class Changes
{
    // For a page that may depend on any post's meta. With "-ID", on that post's.
    public const META_TAG = 'wp-meta';

    private const OPCACHE_LAG_SECONDS = 3;  // Above the usual opcache.revalidate_freq.

    private const SITE_HOOKS = [
        'created_term', 'edited_term', 'delete_term',
        'added_term_meta', 'updated_term_meta', 'deleted_term_meta',
        'profile_update', 'deleted_user', 'clean_site_cache',
        'deleted_plugin', 'deleted_theme',
        'wp_ajax_edit-theme-plugin-file', 'load-theme-editor.php', 'load-plugin-editor.php',
        'woocommerce_product_set_stock', 'woocommerce_product_set_stock_status',
        'woocommerce_variation_set_stock', 'woocommerce_variation_set_stock_status',
    ];
    private const OPTION_HOOKS = [
        'added_option', 'updated_option', 'deleted_option',
        'add_site_option', 'update_site_option', 'delete_site_option',
    ];

    private const UNSEEN_STATUSES = ['new', 'auto-draft', 'draft', 'pending', 'trash'];
    private const UNSEEN_TYPES =
        '/^(revision|oembed_cache|customize_changeset|user_request|scheduled-action|shop_order.*)$/';
    private const UNSEEN_META = '/^_(edit_lock|edit_last|pingme|encloseme|oembed_.*)$/';
    private const UNSEEN_OPTIONS = '(_site)?_transient_[^\']*|cron|[\w.-]*[._]lock|action_scheduler_[\w-]*'
        . '|recently_(edited|activated)|auto_(core_)?update\w*|recovery_\w*|admin_email_lifespan'
        . '|can_compress_scripts|https_detection_errors|user_count|akismet_spam_count';
    private const CONTENT_TABLES = '/^(\d+_)?(posts|postmeta|comments|commentmeta|terms|termmeta'
        . '|term_taxonomy|term_relationships|options)$/';
    private const UNSEEN_TABLES = '/actionscheduler|sessions?$|(?<!b|cata|dia)logs?$/';
    private const WRITE = '/^\s*(?:INSERT|REPLACE|UPDATE|DELETE|TRUNCATE)'
        . '(?:\s+(?:LOW_PRIORITY|IGNORE|INTO|FROM|TABLE))*\s+`?(\w+)/i';

    /** @var array<string, true> The lists of tags that have been purged, and '' for the site. */
    private static array $purged = [];
    private static bool $awaitsWrite = false;
    private static int $newCodeRunsAt = 0;

    public static function watch(): void
    {
        $hooks = [
            ...array_fill_keys(self::SITE_HOOKS, static fn () => self::purge()),
            ...array_fill_keys(self::OPTION_HOOKS, self::onOption(...)),
            'upgrader_process_complete' => self::onUpgrade(...),
            'transition_post_status' => self::onPostStatus(...),
            'clean_post_cache' => static fn (mixed $id, mixed $post = null) => self::onPost($post),
            'set_object_terms' => static fn (mixed $id) => self::onPost($id),
            'deleted_term_relationships' => static fn (mixed $id) => self::onPost($id),
            'transition_comment_status' => self::onCommentStatus(...),
            'wp_insert_comment' => self::onComment(...),
            'edit_comment' => self::onComment(...),
        ];
        foreach (['added', 'updated', 'deleted'] as $verb) {
            $hooks["{$verb}_post_meta"] = self::onPostMeta(...);
            $hooks["{$verb}_comment_meta"] = static fn (mixed $ids, mixed $comment) => self::onComment($comment);
        }
        foreach ($hooks as $hook => $callback) {
            add_action($hook, $callback, PHP_INT_MIN, 3);
        }
        add_filter('query', self::onQuery(...), PHP_INT_MAX);
    }

    public static function havePurged(): bool
    {
        return self::$purged !== [];
    }

    // At once, since a command may run for hours. And again at the end, since a page that is made
    // meanwhile may see half of the change, or an object cache that has yet to hear of it.
    private static function purge(string $tags = ''): void
    {
        if (self::$purged === []) {
            register_shutdown_function(static fn () => register_shutdown_function(self::purgeAtEnd(...)));
        }
        self::$purged[$tags] = true;
        velocity_cache_purge(tag: $tags ?: null);
    }

    private static function purgeAgain(): bool
    {
        return velocity_cache_purge(tag: isset(self::$purged['']) ? null : array_keys(self::$purged));
    }

    private static function purgeAtEnd(): void
    {
        if (self::purgeAgain() && self::$newCodeRunsAt > time()) {
            sleep(max(0, self::$newCodeRunsAt - time()));
            self::purgeAgain();
        }
    }

    // A command cannot tell the workers' OPcache, which goes on with the old files for a moment.
    private static function onUpgrade(): void
    {
        self::purge();
        if (PHP_SAPI === 'cli') {
            self::$newCodeRunsAt = time() + self::OPCACHE_LAG_SECONDS;
        }
    }

    private static function purgeIfSeen(bool $isSeen, string $kind, string $name, string $tags = ''): bool
    {
        $purges = (bool) apply_filters('velocity_cache_should_purge', $isSeen, $kind, $name);
        if ($purges) {
            self::purge($tags);
        }
        return $purges;
    }

    private static function onOption(mixed $name): void
    {
        self::purgeIfSeen(!preg_match('/^(' . self::UNSEEN_OPTIONS . ')$/', "$name"), 'option', "$name");
    }

    private static function onPostStatus(mixed $new, mixed $old = null, mixed $post = null): void
    {
        self::onPost($post, $old);
    }

    private static function onPost(mixed $post, mixed $oldStatus = 'new'): void
    {
        $post = $post ? get_post($post) : null;
        self::purgeIfSeen(self::isSeen($post, $oldStatus), 'post', $post->post_type ?? '');
    }

    // A scheduled post counts, since pages must expire in time for WP-Cron to publish it.
    private static function isSeen(?object $post, mixed $oldStatus = 'new'): bool
    {
        return $post === null || (!preg_match(self::UNSEEN_TYPES, $post->post_type)
            && array_diff([$post->post_status, $oldStatus], self::UNSEEN_STATUSES) !== []);
    }

    // Visitors count views and likes there, and that must not keep the whole site out of the cache.
    private static function onPostMeta(mixed $ids, mixed $id, mixed $key): void
    {
        $isSeen = !preg_match(self::UNSEEN_META, "$key") && self::isSeen($id ? get_post($id) : null);
        $isByVisitor = $id && PHP_SAPI !== 'cli' && !wp_doing_cron() && !self::isByEditor();
        $tags = $isByVisitor ? self::META_TAG . ',' . self::META_TAG . "-$id" : '';
        self::purgeIfSeen($isSeen, 'post_meta', "$key", $tags);
    }

    private static function onCommentStatus(mixed $new, mixed $old = null, mixed $comment = null): void
    {
        self::onComment($comment, $old);
    }

    private static function onComment(mixed $comment, mixed $oldStatus = null): void
    {
        $comment = get_comment($comment);
        $isSeen = $comment === null || (($comment->comment_approved === '1' || $oldStatus === 'approved')
            && self::isSeen(get_post($comment->comment_post_ID)));
        self::purgeIfSeen($isSeen, 'comment', $comment->comment_type ?? '');
    }

    // For what plugins and commands write themselves. WordPress has no hook after a statement, so
    // the next statement, or the end, has to do.
    private static function onQuery(mixed $sql): mixed
    {
        if (self::$awaitsWrite) {
            self::$awaitsWrite = false;
            self::purgeAgain();
        }
        if (is_string($sql) && preg_match(self::WRITE, $sql, $match) && !self::isByCore()) {
            self::$awaitsWrite = self::purgeIfSeen(self::isSeenWrite($match[1], $sql), 'table', $match[1]);
        } elseif (is_string($sql) && preg_match('/^\s*COMMIT\b/i', $sql)) {
            self::$awaitsWrite = self::havePurged();
        }
        return $sql;
    }

    private static function isSeenWrite(string $table, string $sql): bool
    {
        $name = substr($table, strlen($GLOBALS['wpdb']->base_prefix));
        if (preg_match(self::CONTENT_TABLES, $name)) {
            return !str_ends_with($name, 'options')
                || !preg_match("/'(" . self::UNSEEN_OPTIONS . ")'/", str_replace('\\', '', $sql));
        }
        // Plugins note each visit in tables of their own, so those count only when a person edits.
        $isEdit = PHP_SAPI === 'cli' ? !wp_doing_cron() : self::isByEditor()
            && ($_SERVER['REQUEST_METHOD'] !== 'GET' || isset($_GET['_wpnonce']))
            && ($_POST['action'] ?? '') !== 'heartbeat';
        return $isEdit && !preg_match(self::UNSEEN_TABLES, $name);
    }

    // Then one of the other hooks tells of it.
    private static function isByCore(): bool
    {
        $caller = '';
        foreach (debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 12) as $frame) {
            if (is_a($frame['class'] ?? '', 'wpdb', true)) {
                $caller = $frame['file'] ?? '';
            } elseif ($caller !== '') {
                break;
            }
        }
        return str_contains($caller, '/wp-includes/');
    }

    private static function isByEditor(): bool
    {
        return did_action('set_current_user') && current_user_can('edit_posts');
    }
}

Changes::watch();
