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

void replace_ini_text(std::string_view name, std::string_view text) {
  zend_ini_entry* entry = find_ini_entry(name);
  entry->value = make_permanent_string(text);
  entry->on_modify(entry, entry->value, entry->mh_arg1, entry->mh_arg2, entry->mh_arg3,
                   ZEND_INI_STAGE_STARTUP);
}

}  // namespace velocity
