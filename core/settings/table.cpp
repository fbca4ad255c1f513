#include "core/settings/table.h"

#include <cctype>

#include "core/base/text.h"
#include "core/settings/background_rows.h"
#include "core/settings/cache_rows.h"
#include "core/settings/cluster_rows.h"
#include "core/settings/compression_rows.h"
#include "core/settings/domains.h"
#include "core/settings/hosts.h"
#include "core/settings/listen.h"
#include "core/settings/log_rows.h"
#include "core/settings/presets.h"
#include "core/settings/proxies.h"
#include "core/settings/push_rows.h"
#include "core/settings/routing_rows.h"
#include "core/settings/row.h"

namespace velocity::settings {
namespace {

constexpr Text kAccount{"NAME", "a name or a number"};
constexpr Pairs kIniValues{.true_text = "1", .false_text = "0"};

std::vector<Setting> sources() {
  return {
      row(&ServerSettings::config_file, kFile,
          {.flag = "--config", .help = "A JSON file of settings, or Exponential's velocity.ini."}),
      row(&ServerSettings::conf_dir, kDirectory,
          {.flag = "--conf-dir",
           .help = "Where the envvars file lies.",
           .default_phrase = "beside the --config file"}),
  };
}

std::vector<Setting> serving() {
  return {
      row(&DirectorySettings::root, kDirectory,
          {.key = "W.root",
           .flag = "--root",
           .help = "The document root. It may be a link.",
           .default_phrase = "./public, else ./web"}),
      row(&SiteSettings::preset, PresetName{},
          {.key = "W.preset", .flag = "--preset", .help = "Safe rules for that application."}),
      row(&ListenSettings::host, IpAddress{},
          {.key = "W.host", .flag = "--host", .help = "The address to listen on."}),
      row(&ListenSettings::port, Number{.most = 65535},
          {.key = "W.port", .flag = "--port", .help = "The port; 0 picks a free one."}),
      row(&ListenSettings::listen, ListenList{},
          {.key = "W.listen",
           .flag = "--listen",
           .help = "Several addresses in place of the host, each with a port or without. Repeat "
                   "the flag for more.",
           .flags_add_up = true}),
      row(&ListenSettings::socket, Path{},
          {.key = "W.socket",
           .flag = "--socket",
           .help = "A Unix socket to listen on, in place of the address and port."}),
      row(&ListenSettings::socket_mode, FileMode{},
          {.key = "W.socketMode", .flag = "--socket-mode", .help = "That socket's permissions."}),
      row(&ListenSettings::reuse_port, Switch{},
          {.key = "W.reusePort",
           .flag = "--reuse-port",
           .help = "Share the port with other servers too."}),
      row(&DirectorySettings::follow_symlinks, Symlinks{},
          {.key = "W.followSymlinks",
           .help = "Where any link may lead, besides the root. false refuses root's own links too.",
           .default_phrase = "only links that root alone controls lead out"}),
      row(&DirectorySettings::accel_mappings, PrefixMap{},
          {.key = "W.accel.mappings",
           .help = "Where the files lie that scripts name in X-Accel-Redirect."}),
  };
}

std::vector<Setting> https() {
  return {
      row(&ListenSettings::https_port, Number{.most = 65535},
          {.key = "Q.web.https.port",
           .flag = "--https-port",
           .help = "The HTTPS port; 0 picks a free one."}),
      row(&TlsSettings::cert_file, Path{},
          {.key = "Q.web.https.cert",
           .flag = "--cert",
           .help = "The certificate and its chain, in PEM.",
           .default_phrase = "a self-signed one"}),
      row(&TlsSettings::key_file, Path{},
          {.key = "Q.web.https.key",
           .flag = "--key",
           .help = "Its private key, in PEM.",
           .default_phrase = "in the certificate's file"}),
      row(&Scopes::hosts, Hosts{},
          {.key = "W.hosts",
           .help = "Host names that have a certificate, a site or an application of their own."}),
      row(&ServerSettings::hosts_dir, kDirectory,
          {.key = "W.hostsDir",
           .help = "A directory of more hosts, each in a file such as shop.example.json."}),
      row(&TlsSettings::ktls, KernelTlsUse{},
          {.key = "Q.web.https.ktls",
           .help = "Whether the kernel encrypts; on refuses to start without it."}),
      row(&ConnectionSettings::http2, Switch{},
          {.key = "Q.web.http2.enabled", .help = "HTTP/2, over TLS and by prior knowledge."}),
  };
}

std::vector<Setting> processes() {
  return {
      row(&InstanceSettings::instances, NumberOrCores{{.least = 1, .most = kInstancesMax}},
          {.key = "W.instances",
           .flag = "--instances",
           .help = "Event loops; auto is one for each usable core."}),
      row(&InstanceSettings::pin, Cpus{},
          {.key = "W.pin",
           .flag = "--pin",
           .help = "Give each instance and its workers their own CPUs; --pin=0-3,8 names them."}),
      row(&InstanceSettings::event_loop, LoopName{},
          {.key = "W.eventLoop",
           .flag = "--event-loop",
           .help = "auto takes io_uring where it is allowed, and else epoll.",
           .other_variables = {"QBIX_EVENT_LOOP"}}),
      row(&UserSettings::user, kAccount,
          {.key = "W.user",
           .flag = "--user",
           .help = "Whom PHP runs as.",
           .default_phrase = "the root's owner; www-data or nobody if that is root",
           .other_variables = {"VC_RUN_USER", "QBIX_RUN_USER"}}),
      row(&UserSettings::group, kAccount,
          {.key = "W.group",
           .flag = "--group",
           .help = "The group that PHP runs as.",
           .default_phrase = "a named user's own, else the root's",
           .other_variables = {"VC_RUN_GROUP", "QBIX_RUN_GROUP"}}),
      row(&ServerSettings::allow_root_workers, Switch{},
          {.key = "W.allowRootWorkers",
           .flag = "--allow-root-workers",
           .help = "Accept root as that user or group, also as the root's owner."}),
      row(&DirectorySettings::writable, ListOf<Path>{},
          {.key = "W.writable", .help = "Directories that are handed to that user at the start."}),
      row(&DirectorySettings::app_cache_dir, Path{},
          {.key = "Q.web.appCache.dir", .help = "One more directory for the list in writable."}),
  };
}

std::vector<Setting> operation() {
  return {
      row(&ServerSettings::pid_file, Path{},
          {.key = "W.pidFile",
           .flag = "--pid",
           .help = "The pid file, which names the server to start, stop, reload and status."}),
      row(&ApplicationSettings::health_path, UrlPath{},
          {.key = "W.health.path",
           .help = "What new code must answer with 2xx before a reload switches to it."}),
      row(&StopSettings::stop_delay, Seconds{},
          {.key = "W.stopDelay",
           .help = "How long to go on serving after SIGTERM, with /Q/health at 503."}),
      row(&StopSettings::stop_timeout, Seconds{},
          {.key = "W.stopTimeout",
           .help = "How long running requests may take after that and, if set, after a reload."}),
  };
}

// The tokens have no flag, which ps would show.
std::vector<Setting> diagnostics() {
  return {
      row(&TokenSettings::token, Secret{},
          {.key = "Q.dashboard.token",
           .help = "Opens the panel and the other routes below /Q/.",
           .default_phrase = "a random one, which velocity token prints",
           .own_variable = kTokenVariable}),
      row(&TokenSettings::metrics_token, Secret{},
          {.key = "Q.dashboard.metricsToken", .help = "Opens /Q/metrics alone."}),
      row(&ListenSettings::admin_listen, AddressAndPort{},
          {.key = "W.admin.listen", .help = "Takes all of /Q/ off the public ports, to here."}),
      row(&PhpSettings::slow_log, Seconds{},
          {.key = "W.slowLog", .help = "Log the PHP backtrace of a request that runs this long."}),
      row(&ServerSettings::probe, ProbeName{},
          {.key = "W.probe",
           .help = "How memory and sockets are watched; auto takes eBPF where it is allowed."}),
  };
}

std::vector<Setting> pool() {
  return {
      row(&PoolSettings::workers, Number{.least = 1, .most = kWorkersMax},
          {.key = "W.workers",
           .flag = "--workers",
           .help = "PHP workers for each instance.",
           .default_phrase = "by memory and cores"}),
      row(&PoolSettings::spare_workers, Number{.most = kWorkersMax},
          {.key = "W.spareWorkers",
           .help = "Above 0, only this many start, and the rest are forked on demand.",
           .default_phrase = "0, or 1 with several applications"}),
      row(&ApplicationSettings::idle_timeout, Seconds{},
          {.key = "W.idleTimeout",
           .help = "How long an application may go without a PHP request before it sleeps.",
           .default_phrase = "600; never for the only one, or one with a warm-up"}),
      row(&PoolSettings::idle_worker_timeout, Seconds{},
          {.key = "W.idleWorkerTimeout", .help = "How long a worker beyond the spares may idle."}),
      row(&PoolSettings::max_requests, Number{},
          {.key = "W.maxRequests",
           .help = "Requests after which a worker is replaced.",
           .default_phrase = "1000, but not within 10 s of its start; 0 with a warm-up"}),
      row(&PoolSettings::request_timeout, Seconds{},
          {.key = "W.requestTimeout",
           .help = "How long a script may run on the wall clock; beyond it 504. Unless this is "
                   "set, a script that raises its own limit, or still sends, runs on."}),
      row(&PhpSettings::worker_memory_ceiling_mb, Number{},
          {.key = "W.workerMemoryCeiling",
           .help = "A worker whose heap a request leaves above this many MB is replaced.",
           .default_phrase = "256, or 3/4 of memory_limit if lower"}),
      row(&PoolSettings::max_pending, Number{},
          {.key = "W.maxPending",
           .help = "Requests that may wait for a worker in each instance; beyond it 503.",
           .default_phrase = "4 times maxConnections"}),
      row(&PoolSettings::queue_timeout, Seconds{},
          {.key = "W.queueTimeout",
           .help = "How long a request may wait for a worker; beyond it 503."}),
      row(&PoolSettings::zygote, Switch{},
          {.key = "W.zygote",
           .help = "If false, each worker has an OPcache and a warm-up of its own."}),
  };
}

std::vector<Setting> modes() {
  return {
      row(&WarmupSettings::warmup, WarmupScript{},
          {.key = "W.warmup",
           .flag = "--warmup",
           .help = "Runs once, and leaves the state in which every request begins: a script, or "
                   "auto, laravel, symfony, composer, wordpress or none."}),
      row(&WarmupSettings::warmup_trust, ListOf<Text>{{.phrase = "a class's name"}, ','},
          {.key = "W.warmupTrust",
           .help = "Providers and bundles that are safe to run once, whatever they read."}),
      row(&WarmupSettings::preload, kFile,
          {.key = "W.preload", .help = "A script that runs just before the warm-up."}),
      row(&WarmupSettings::warmup_as_user, Switch{},
          {.key = "W.warmupAsUser", .help = "If false, the warm-up and preload run as root."}),
      row(&WarmupSettings::warmup_timeout, Seconds{},
          {.key = "W.warmupTimeout", .help = "How long the warm-up and preload may take."}),
      row(&WarmupSettings::warmup_learn, Switch{},
          {.key = "W.warmupLearn",
           .help = "Also warm the classes and regular expressions that requests load.",
           .default_phrase = "true for a ready warm-up"}),
      row(&PoolSettings::fork_per_request, Switch{},
          {.key = "W.forkPerRequest", .help = "Give each request a new process."}),
      row(&PhpSettings::keep_connections, Switch{},
          {.key = "W.keepConnections",
           .flag = "--keep-connections",
           .help = "Reset and reuse all connections to MySQL, MariaDB, PostgreSQL and Redis, and "
                   "not only persistent ones."}),
      row(&PhpSettings::keep_globals, ListOf<Text>{{.phrase = "a variable's name"}, ','},
          {.key = "W.keepGlobals",
           .flag = "--keep-globals",
           .help = "Globals that are copied to the same worker's next request."}),
      row(&PhpSettings::stat_ttl, Seconds{.most = 10},
          {.key = "Q.compat.statTtl", .help = "How long a worker keeps facts about files."}),
      row(&SiteSettings::cgi_patterns, ListOf<Expression>{},
          {.key = "W.cgi.patterns", .help = "Paths whose scripts run in a php-cgi process."}),
      row(&PhpSettings::cgi_binary, Text{.phrase = "a program's name or path"},
          {.key = "W.cgi.binary", .help = "The php-cgi that runs cgi.patterns."}),
  };
}

std::vector<Setting> limits() {
  return {
      row(&ConnectionSettings::max_connections, Number{},
          {.key = "W.maxConnections",
           .help = "Connections for each instance. Beyond it an idle one makes room, or the "
                   "newcomer gets 503."}),
      row(&ConnectionSettings::max_subscribers, Number{},
          {.key = "W.maxSubscribers",
           .help = "Event streams and WebSockets for each instance, beside its connections, as far "
                   "as the limit on open files allows. Beyond it 503."}),
      row(&ConnectionSettings::keep_alive_max, Number{},
          {.key = "W.keepAlive.max", .help = "Requests on one connection."}),
      row(&ConnectionSettings::keep_alive_timeout, Seconds{},
          {.key = "W.keepAlive.timeout", .help = "How long an idle connection stays open."}),
      row(&ConnectionSettings::read_timeout, Seconds{},
          {.key = "W.timeout.read", .help = "How long a client may stall while sending."}),
      row(&ConnectionSettings::write_timeout, Seconds{},
          {.key = "W.timeout.write", .help = "How long a client may stall while receiving."}),
      row(&ConnectionSettings::max_body_mb, Number{},
          {.key = "W.maxBodySize",
           .help = "The largest request body in MB; beyond it 413. Below it PHP's limits apply.",
           .default_phrase = "1024, or post_max_size if higher"}),
      row(&SpoolSettings::spool_dir, kDirectory,
          {.key = "W.spool.dir",
           .help = "Where large bodies and the responses to slow readers wait."}),
      row(&SpoolSettings::spool_memory_mb, Number{},
          {.key = "W.spool.memory", .help = "MB that an instance spools in memory before files."}),
      row(&SpoolSettings::spool_max_mb, Number{},
          {.key = "W.spool.max",
           .help = "MB that an instance spools. Beyond it uploads get 503 and workers pause."}),
  };
}

std::vector<Setting> php() {
  return {
      row(&PhpSettings::php_version, PhpSeries{},
          {.key = "W.php.version",
           .help = "Which of the installed builds of velocity-php runs it.",
           .default_phrase = "the one that came with the server"}),
      row(&PhpSettings::php_ini, kFile,
          {.key = "W.php.ini",
           .flag = "--php-ini",
           .help = "The php.ini to use.",
           .default_phrase = "PHP's own search, PHPRC included"}),
      row(&PhpSettings::php_values, kIniValues,
          {.key = "W.php.values",
           .flag = "--define",
           .short_flag = "-d",
           .help = "Ini values, over those of php.ini. Repeat the flag for more."}),
      row(&PhpSettings::php_admin_values, kIniValues,
          {.key = "W.php.adminValues", .help = "Ini values that scripts cannot change."}),
      row(&PhpSettings::env, Pairs{},
          {.key = "W.env", .help = "Variables for $_SERVER and getenv()."}),
      row(&PhpSettings::debug, Switch{},
          {.key = "W.debug",
           .flag = "--debug",
           .help = "Show uncaught errors, with their trace, in the response."}),
  };
}

}  // namespace

const std::vector<Section>& sections() {
  static const std::vector<Section> kSections{
      {"Sources", sources()},
      {"Serving", serving()},
      {"Routing", routing_rows()},
      {"HTTPS", https()},
      {"Automatic certificates", domain_rows()},
      {"Compression", compression_rows()},
      {"Processes", processes()},
      {"Operation", operation()},
      {"Pool", pool()},
      {"Limits", limits()},
      {"PHP", php()},
      {"Modes", modes()},
      {"Response cache", cache_rows()},
      {"Push", push_rows()},
      {"Proxies", proxy_rows()},
      {"Cluster", cluster_rows()},
      {"Logs", log_rows()},
      {"Diagnostics", diagnostics()},
      {"Background work", background_rows()},
  };
  return kSections;
}

const std::vector<const Setting*>& all_settings() {
  static const auto kAll = [] {
    std::vector<const Setting*> all;
    for (const Section& section : sections()) {
      for (const Setting& setting : section.settings) all.push_back(&setting);
    }
    return all;
  }();
  return kAll;
}

Result<> assign(const Assignment& assignment, Scopes& scopes) {
  const auto& [setting, value, origin, base] = assignment;
  if (const Result<> assigned = setting->assign(value, base, scopes); !assigned) {
    return fail("{}: {}", origin.place, assigned.error().message);
  }
  scopes.origins_in(setting->scope).origins[setting->name()] = origin;
  return {};
}

std::string full_key(std::string_view key) {
  if (!equals_ignoring_case(key.substr(0, key.find('.')), "W")) return std::string{key};
  return fmt::format("Q.webserver{}", key.substr(1));
}

std::string Setting::name() const { return key.empty() ? std::string{flag} : full_key(key); }

std::string_view Setting::host_key() const {
  for (const std::string_view prefix : {"W.", "Q.web.", "Q."}) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return key;
}

std::string Setting::variable() const {
  if (flag.empty()) return std::string{own_variable};
  std::string name = "VELOCITY";
  for (const char c : flag.substr(1)) name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

std::string Setting::default_text() const {
  const std::string text = default_phrase.empty() ? show(Scopes{}) : std::string{default_phrase};
  return text.empty() ? "none" : text;
}

}  // namespace velocity::settings
