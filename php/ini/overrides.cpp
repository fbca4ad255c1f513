#include "php/ini/overrides.h"

#include <array>

#include "core/base/ini_text.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "php/zend/ini_entries.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

constexpr std::string_view kDisableFunctions = "disable_functions";

constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kIniDefaults{
    {{"display_errors", "0"}, {"log_errors", "1"}}};

void warn_if_ineffective(const std::string& name, std::string_view value) {
  if (name == "extension" || name == "zend_extension") return;
  const zend_ini_entry* entry = find_ini_entry(name);
  if (entry == nullptr) {
    return log::warning("PHP has no ini setting named {}; is its extension loaded?", name);
  }
  const zval* given = cfg_get_entry(name.data(), name.size());
  if (given == nullptr || Z_TYPE_P(given) != IS_STRING || entry->value == nullptr ||
      view_of(entry->value) != view_of(Z_STR_P(given))) {
    log::warning("PHP refused the ini value {}={}", name, value);
  }
}

Result<> ban(std::string_view list_name, const std::string& list) {
  if (list_name == kDisableFunctions) {
    zend_disable_functions(list.c_str());
  } else {
    for (std::string_view rest = list; !rest.empty();) {
      for (std::string_view names = take_until(rest, ','); !names.empty();) {
        const std::string_view name = take_until(names, ' ');
        if (name.empty()) continue;
        if (auto disabled = disable_class(name); !disabled) return disabled;
      }
    }
  }
  if (zend_ini_entry* entry = find_ini_entry(list_name)) entry->value = make_permanent_string(list);
  return {};
}

}  // namespace

void set_ini_defaults(HashTable* configuration) {
  for (const auto& [name, text] : kIniDefaults) {
    zval value;
    ZVAL_NEW_STR(&value, zend_string_init(text.data(), text.size(), true));
    zend_hash_str_update(configuration, name.data(), name.size(), &value);
  }
}

Result<std::string> format_ini_overrides(const ZygoteConfig& config) {
  auto values = config.ini_values;
  if (config.debug) values.try_emplace("display_errors", "1");
  for (const auto& [name, value] : config.ini_admin_values) {
    if (!is_ban_list(name)) values[name] = value;
  }
  // After this time OPcache would kill whoever keeps it from restarting, as a warm state must.
  if (config.warmup) values["opcache.force_restart_timeout"] = "0";
  std::string text;
  for (const auto& [name, value] : values) {
    if (!is_ini_name(name)) return fail("\"{}\" is no name of an ini setting", name);
    text += fmt::format("{}={}\n", name, format_ini_value(value));
  }
  return text;
}

Result<> settle_ini_overrides(const ZygoteConfig& config) {
  for (const auto& [name, value] : config.ini_values) {
    if (!config.ini_admin_values.contains(name)) warn_if_ineffective(name, value);
  }
  for (const auto& [name, value] : config.ini_admin_values) {
    if (is_ban_list(name)) {
      if (auto banned = ban(name, value); !banned) return banned;
    } else {
      warn_if_ineffective(name, value);
    }
    if (zend_ini_entry* entry = find_ini_entry(name)) entry->modifiable = ZEND_INI_SYSTEM;
  }
  return {};
}

std::string format_ini_defaults() {
  std::string text;
  for (const auto& [name, value] : kIniDefaults) text += fmt::format("{}={}\n", name, value);
  return text;
}

std::string format_admin_values(const ZygoteConfig& config) {
  std::string text;
  for (const auto& [name, value] : config.ini_admin_values) {
    if (!is_ban_list(name)) text += fmt::format("{}={}\n", name, format_ini_value(value));
  }
  return text;
}

std::string format_ban_lists(const ZygoteConfig& config) {
  std::string text;
  for (const auto& [name, added] : config.ini_admin_values) {
    if (!is_ban_list(name)) continue;
    const zval* listed = cfg_get_entry(name.data(), name.size());
    const bool has_list = listed != nullptr && Z_TYPE_P(listed) == IS_STRING;
    const std::string list = fmt::format("{},{}", has_list ? Z_STRVAL_P(listed) : "", added);
    text += fmt::format("{}={}\n", name, quote_ini_text(list));
  }
  return text;
}

}  // namespace velocity
