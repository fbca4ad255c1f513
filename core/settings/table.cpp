#include "core/settings/table.h"

#include <cctype>
#include <type_traits>

#include "core/base/text.h"
#include "core/settings/kinds.h"

namespace velocity::settings {
namespace {

template <class Field, class Type>
void store(Field& field, Type value) {
  if constexpr (std::is_same_v<Type, Pairs::Type>) {
    value.merge(field);  // So that one -d does not discard the file's other values.
  }
  field = static_cast<Field>(std::move(value));
}

template <class Kind, class Field>
std::string show(const Field& field) {
  if constexpr (requires { field.has_value(); }) {
    return field ? Kind::show(*field) : "";
  } else {
    return Kind::show(field);
  }
}

template <class Field, class Kind>
Setting row(Field Settings::*field, Kind kind, const Description& description) {
  const auto assign = [field, kind](const Value& value, const std::string& base,
                                    Settings& settings) -> Result<> {
    auto checked = kind.read(value, base);
    if (!checked) return fail(checked.error());
    store(settings.*field, std::move(*checked));
    return {};
  };
  return {description, kind.placeholder, kind.allowed(), assign,
          [field](const Settings& settings) { return show<Kind>(settings.*field); }};
}

constexpr Path kDirectory{Path::Must::kBeDirectory};
constexpr Path kFile{Path::Must::kExist};
constexpr Text kAccount{"NAME", "a name or a number"};
constexpr Pairs kIniValues{.true_text = "1", .false_text = "0"};

std::vector<Setting> sources() {
  return {
      row(&Settings::config_file, kFile, {.flag = "--config", .help = "A JSON file of settings."}),
      row(&Settings::conf_dir, kDirectory,
          {.flag = "--conf-dir",
           .help = "Where the envvars file lies.",
           .default_phrase = "beside the --config file"}),
  };
}

std::vector<Setting> serving() {
  return {
      row(&Settings::root, kDirectory,
          {.key = "W.root",
           .flag = "--root",
           .help = "The document root. It may be a link.",
           .default_phrase = "./public, else ./web"}),
      row(&Settings::host, IpAddress{},
          {.key = "W.host", .flag = "--host", .help = "The address to listen on."}),
      row(&Settings::port, Number{.most = 65535},
          {.key = "W.port", .flag = "--port", .help = "The port; 0 picks a free one."}),
      row(&Settings::reuse_port, Switch{},
          {.key = "W.reusePort",
           .flag = "--reuse-port",
           .help = "Share the port with other servers too."}),
      row(&Settings::follow_symlinks, Symlinks{},
          {.key = "W.followSymlinks",
           .help = "Where a link may lead, besides the root. Any other link gets 403."}),
  };
}

std::vector<Setting> processes() {
  return {
      row(&Settings::instances, NumberOrCores{{.least = 1, .most = kInstancesMax}},
          {.key = "W.instances",
           .flag = "--instances",
           .help = "Event loops; auto is one for each usable core."}),
      row(&Settings::workers, Number{.least = 1, .most = kWorkersMax},
          {.key = "W.workers", .flag = "--workers", .help = "PHP workers for each instance."}),
      row(&Settings::user, kAccount,
          {.key = "W.user",
           .flag = "--user",
           .help = "Whom instances and workers run as.",
           .default_phrase = "the root's owner",
           .other_variables = {"VC_RUN_USER", "QBIX_RUN_USER"}}),
      row(&Settings::group, kAccount,
          {.key = "W.group",
           .flag = "--group",
           .help = "Their group.",
           .default_phrase = "a named user's own, else the root's",
           .other_variables = {"VC_RUN_GROUP", "QBIX_RUN_GROUP"}}),
      row(&Settings::allow_root_workers, Switch{},
          {.key = "W.allowRootWorkers",
           .flag = "--allow-root-workers",
           .help = "Accept root as that user or group."}),
      row(&Settings::stop_timeout, Seconds{},
          {.key = "W.stopTimeout", .help = "How long running requests may take after SIGTERM."}),
  };
}

std::vector<Setting> limits() {
  return {
      row(&Settings::max_connections, Number{},
          {.key = "W.maxConnections",
           .help = "Connections for each instance. Beyond it an idle one makes room, or the "
                   "newcomer gets 503."}),
      row(&Settings::keep_alive_max, Number{},
          {.key = "W.keepAlive.max", .help = "Requests on one connection."}),
      row(&Settings::keep_alive_timeout, Seconds{},
          {.key = "W.keepAlive.timeout", .help = "How long an idle connection stays open."}),
      row(&Settings::read_timeout, Seconds{},
          {.key = "W.timeout.read", .help = "How long a client may stall while sending."}),
      row(&Settings::write_timeout, Seconds{},
          {.key = "W.timeout.write", .help = "How long a client may stall while receiving."}),
      row(&Settings::max_body_mb, Number{},
          {.key = "W.maxBodySize",
           .help = "The largest request body in MB; beyond it 413. Below it PHP's limits apply.",
           .default_phrase = "1024, or post_max_size if higher"}),
      row(&Settings::spool_dir, kDirectory,
          {.key = "W.spool.dir",
           .help = "Where large bodies and the responses to slow readers wait."}),
      row(&Settings::spool_memory_mb, Number{},
          {.key = "W.spool.memory", .help = "MB that an instance spools in memory before files."}),
      row(&Settings::spool_max_mb, Number{},
          {.key = "W.spool.max",
           .help = "MB that an instance spools. Beyond it uploads get 503 and workers pause."}),
  };
}

std::vector<Setting> php() {
  return {
      row(&Settings::php_ini, kFile,
          {.key = "W.php.ini",
           .flag = "--php-ini",
           .help = "The php.ini to use.",
           .default_phrase = "PHP's own search, PHPRC included"}),
      row(&Settings::php_values, kIniValues,
          {.key = "W.php.values",
           .flag = "--define",
           .short_flag = "-d",
           .help = "Ini values, over those of php.ini. Repeat the flag for more."}),
      row(&Settings::php_admin_values, kIniValues,
          {.key = "W.php.adminValues", .help = "Ini values that scripts cannot change."}),
      row(&Settings::env, Pairs{},
          {.key = "W.env", .help = "Variables for $_SERVER and getenv()."}),
      row(&Settings::debug, Switch{},
          {.key = "W.debug",
           .flag = "--debug",
           .help = "Show uncaught errors, with their trace, in the response."}),
  };
}

}  // namespace

const std::vector<Section>& sections() {
  static const std::vector<Section> kSections{
      {"Sources", sources()}, {"Serving", serving()}, {"Processes", processes()},
      {"Limits", limits()},   {"PHP", php()},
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

std::string full_key(std::string_view key) {
  if (!equals_ignoring_case(key.substr(0, key.find('.')), "W")) return std::string{key};
  return fmt::format("Q.webserver{}", key.substr(1));
}

std::string Setting::name() const { return key.empty() ? std::string{flag} : full_key(key); }

std::string Setting::variable() const {
  if (flag.empty()) return "";
  std::string name = "VELOCITY";
  for (const char c : flag.substr(1)) name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

std::string Setting::default_text() const {
  const std::string text = default_phrase.empty() ? show(Settings{}) : std::string{default_phrase};
  return text.empty() ? "none" : text;
}

}  // namespace velocity::settings
