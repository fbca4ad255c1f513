#include "php/sapi/engine.h"

#include "core/base/log.h"
#include "php/cache/destination.h"
#include "php/cache/purge_function.h"
#include "php/cache/wordpress.h"
#include "php/cgi/launch.h"
#include "php/connections/drivers/drivers.h"
#include "php/ini/overrides.h"
#include "php/ini/private_files.h"
#include "php/ini/sections.h"
#include "php/overrides/large_output.h"
#include "php/overrides/own_time_limit.h"
#include "php/overrides/process_control.h"
#include "php/overrides/stat_cache.h"
#include "php/request/interrupts.h"
#include "php/request/timeout_handler.h"
#include "php/sapi/extension.h"
#include "php/sapi/hooks.h"
#include "php/variables/variables.h"
#include "php/zend/api.h"
#include "php/zend/ini_entries.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

// PHP keeps pointers to these.
struct StartupTexts {
  std::string binary = VELOCITY_PHP_BINARY;
  std::string ini_path;
  std::string ini_entries;
};

// Set once, in the zygote.
struct Modes {
  bool fork_per_request = false;
  Duration stat_ttl{};
  Duration slow_log{};
  const std::atomic<bool>* may_interrupt = nullptr;  // Null without a slow log.
} modes;

Duration duration_of(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{seconds});
}

// Empty when PHP found no php.ini.
std::string_view opened_ini_path() {
  const zval* path = cfg_get_entry(ZEND_STRL("cfg_file_path"));
  return path == nullptr ? "" : view_of(Z_STR_P(path));
}

Result<> start_modules(const ZygoteConfig& config) {
  if (!config.ini_path.empty() && ::access(config.ini_path.c_str(), R_OK) != 0) {
    return fail_errno("cannot read the php.ini {}", config.ini_path);
  }
  auto entries = format_ini_overrides(config);
  if (!entries) return fail(entries.error());
  static StartupTexts texts{.ini_path = config.ini_path, .ini_entries = std::move(*entries)};

  static sapi_module_struct sapi = make_sapi();
  zend_signal_startup();
  sapi_startup(&sapi);
  sapi.executable_location = texts.binary.data();  // Becomes PHP_BINARY.
  sapi.php_ini_path_override = texts.ini_path.empty() ? nullptr : texts.ini_path.data();
  sapi.php_ini_ignore_cwd = 1;
  sapi.ini_defaults = set_ini_defaults;
  sapi.ini_entries = texts.ini_entries.data();
  if (php_module_startup(&sapi, &extension()) != SUCCESS) {
    return fail("PHP did not start; its reason is in the lines above");
  }
  if (!config.ini_path.empty() && opened_ini_path().empty()) {
    return fail("found no php.ini at {}", config.ini_path);
  }
  return {};
}

Result<> set_environment(const ZygoteConfig& config) {
  auto variables = config.environment;
  variables.try_emplace("USER", config.identity.user);
  variables.try_emplace("HOME", config.identity.home);
  for (const auto& [name, value] : variables) {
    if (::setenv(name.c_str(), value.c_str(), 1) != 0) {
      return fail_errno("cannot set the environment variable \"{}\"", name);
    }
  }
  return {};
}

void warn_without_opcache() {
  const zend_ini_entry* enable = find_ini_entry("opcache.enable");
  if (enable == nullptr) {
    log::warning("OPcache is not loaded, so every request compiles its scripts; install it");
  } else if (!zend_ini_parse_bool(enable->value)) {
    log::warning("OPcache is off, so every request compiles its scripts; set opcache.enable=1");
  }
}

void prepare_purges(const ZygoteConfig& config) {
  use_worker_address(config.script_socket_address);
  const auto is_wordpress = [](const ZygoteSite& site) { return site.preset == "wordpress"; };
  if (config.has_cache && std::ranges::any_of(config.sites, is_wordpress))
    await_wordpress(WordPressRole::kPurgesAndMarksPages);
}

Result<> prepare_modes(const ZygoteConfig& config) {
  modes = {.fork_per_request = config.fork_per_request,
           .stat_ttl = duration_of(config.stat_ttl_seconds),
           .slow_log = duration_of(config.slow_log_seconds)};
  if (modes.slow_log > Duration::zero()) {
    const auto harmless = watch_whether_interrupts_are_harmless();
    if (!harmless) return fail(harmless.error());
    modes.may_interrupt = *harmless;
  }
  if (!config.fork_per_request) hook_database_drivers(config.keep_connections);
  if (modes.stat_ttl > Duration::zero()) install_stat_cache();
  if (auto kept = prepare_kept_globals(config); !kept) return kept;
  auto changes = keep_files_private(config);
  if (!changes) return fail(changes.error());
  changes->sections += repeat_path_sections_for_real_root(config);
  if (auto cgi = prepare_cgi_launch(config, *changes); !cgi) return cgi;
  prepare_heap_watch(config);
  return {};
}

}  // namespace

Result<control::ZygoteReady> start_engine(const ZygoteConfig& config) {
  if (auto same = check_php_series(); !same) return fail(same.error());
  install_timeout_handler();
  if (auto started = start_modules(config); !started) return fail(started.error());
  if (auto settled = settle_ini_overrides(config); !settled) return fail(settled.error());
  warn_without_opcache();
  if (auto set = set_environment(config); !set) return fail(set.error());
  prepare_variables(config);
  contain_process_control();
  watch_own_time_limit();
  bypass_buffer_for_large_output();
  prepare_purges(config);
  if (auto set = prepare_modes(config); !set) return fail(set.error());

  using Ready = control::ZygoteReady;
  const Ready ready{decltype(Ready::php_version){PHP_VERSION},
                    decltype(Ready::ini_path){opened_ini_path()},
                    static_cast<std::uint64_t>(std::max<zend_long>(SG(post_max_size), 0))};
  if (::chdir("/") != 0) return fail_errno("cannot enter /");
  return ready;
}

Result<WorkerState> make_worker_state() {
  auto globals = KeptGlobals::make();
  if (!globals) return fail(globals.error());
  auto file_facts = FileFacts::make(modes.stat_ttl);
  if (!file_facts) return fail(file_facts.error());
  const Result<Watchdog*> watchdog = modes.slow_log > Duration::zero()
                                         ? Watchdog::start(modes.slow_log, *modes.may_interrupt)
                                         : nullptr;
  if (!watchdog) return fail(watchdog.error());
  return WorkerState{std::move(*globals), std::move(*file_facts), {}, {}, *watchdog};
}

bool serves_one_request() { return modes.fork_per_request; }

void close_persistent_connections() {
  if (zend_hash_num_elements(&EG(persistent_list)) == 0) return;
  zend_try { zend_hash_graceful_reverse_destroy(&EG(persistent_list)); }
  zend_end_try();
}

}  // namespace velocity
