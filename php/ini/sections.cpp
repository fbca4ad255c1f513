#include "php/ini/sections.h"

#include <map>

#include "core/base/ini_text.h"
#include "php/zend/api.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

template <class Visitor>
void for_each_named(HashTable* table, int type, Visitor visit) {
  zend_string* name = nullptr;
  zval* value = nullptr;
  ZEND_HASH_FOREACH_STR_KEY_VAL(table, name, value) {
    if (name != nullptr && Z_TYPE_P(value) == type) visit(view_of(name), value);
  }
  ZEND_HASH_FOREACH_END();
}

// PHP keeps a section just as it keeps `list[] = 1`: as an array under its bare name.
template <class Visitor>
void for_each_section(Visitor visit) {
  for_each_named(
      php_ini_get_configuration_hash(), IS_ARRAY, [&](std::string_view name, zval* array) {
        bool is_section = zend_hash_num_elements(Z_ARRVAL_P(array)) == 0;
        for_each_named(Z_ARRVAL_P(array), IS_STRING, [&](std::string_view key, zval* /*value*/) {
          is_section = is_section || find_ini_entry(key) != nullptr;
        });
        if (is_section && !name.empty()) visit(name, Z_ARRVAL_P(array));
      });
}

bool is_at_or_below(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

// Empty if the section needs no repeat.
std::string real_section_path(std::string_view path, const ZygoteConfig& config) {
  const std::string& named = config.named_root;
  if (named.empty() || named == config.root) return "";
  if (is_at_or_below(path, named)) return config.root + std::string{path.substr(named.size())};
  return is_at_or_below(named, path) && !is_at_or_below(config.root, path) ? config.root : "";
}

HashTable* find_or_add_section(const std::string& path) {
  zval* section = cfg_get_entry(path.data(), path.size());
  if (section != nullptr && Z_TYPE_P(section) == IS_ARRAY) return Z_ARRVAL_P(section);
  zval made;
  ZVAL_NEW_PERSISTENT_ARR(&made);
  zend_hash_init(Z_ARRVAL(made), 0, nullptr, config_zval_dtor, true);
  zend_hash_str_update(php_ini_get_configuration_hash(), path.data(), path.size(), &made);
  return Z_ARRVAL(made);
}

// Returns it as a line of ini text.
std::string set_in_section(HashTable* section, std::string_view name, std::string_view text) {
  std::string line = fmt::format("{}={}\n", name, quote_ini_text(text));
  zval value;
  ZVAL_NEW_STR(&value, zend_string_init(text.data(), text.size(), true));
  zend_hash_str_update(section, name.data(), name.size(), &value);
  return line;
}

}  // namespace

std::vector<std::string> host_section_names() {
  std::vector<std::string> names;
  if (php_ini_has_per_host_config() == 0) return names;
  for_each_section([&](std::string_view name, HashTable* /*values*/) {
    if (!name.starts_with('/')) names.emplace_back(name);
  });
  return names;
}

bool would_pass_for_host_section(std::string_view host) {
  if (php_ini_has_per_host_config() == 0) return false;
  std::string lower{host};
  zend_str_tolower(lower.data(), lower.size());
  return cfg_get_entry(lower.data(), lower.size()) != nullptr;
}

std::string copy_within_sections(std::string_view from, std::string_view to) {
  std::string text;
  for_each_section([&](std::string_view name, HashTable* values) {
    const zval* value = zend_hash_str_find(values, from.data(), from.size());
    if (value == nullptr || Z_TYPE_P(value) != IS_STRING ||
        zend_hash_str_exists(values, to.data(), to.size())) {
      return;
    }
    text += fmt::format("[{}={}]\n", name.starts_with('/') ? "PATH" : "HOST", quote_ini_text(name));
    text += set_in_section(values, to, view_of(Z_STR_P(value)));
  });
  return text;
}

std::string repeat_path_sections_for_real_root(const ZygoteConfig& config) {
  std::map<std::string, HashTable*> sections;  // A directory comes before those below it.
  for_each_section([&](std::string_view name, HashTable* values) {
    if (name.starts_with('/')) sections.emplace(name, values);
  });

  std::string text;
  for (const auto& [path, values] : sections) {
    const std::string real_path = real_section_path(path, config);
    if (real_path.empty()) continue;
    HashTable* repeat = find_or_add_section(real_path);
    text += fmt::format("[PATH={}]\n", quote_ini_text(real_path));
    for_each_named(values, IS_STRING, [&](std::string_view name, zval* value) {
      text += set_in_section(repeat, name, view_of(Z_STR_P(value)));
    });
  }
  return text;
}

}  // namespace velocity
