#include "php/zend/ini_entries.h"

namespace velocity {

zend_ini_entry* find_ini_entry(std::string_view name) {
  return static_cast<zend_ini_entry*>(
      zend_hash_str_find_ptr(EG(ini_directives), name.data(), name.size()));
}

std::string_view ini_text(std::string_view name) {
  const zend_ini_entry* entry = find_ini_entry(name);
  return entry == nullptr || entry->value == nullptr ? "" : view_of(entry->value);
}

bool is_ini_on(std::string_view name) {
  const zend_ini_entry* entry = find_ini_entry(name);
  return entry != nullptr && entry->value != nullptr && zend_ini_parse_bool(entry->value);
}

}  // namespace velocity
