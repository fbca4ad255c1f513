#include "php/ini/local_ini.h"

#include <functional>
#include <map>
#include <string>

#include "php/ini/server_name.h"

namespace velocity {
namespace {

// Beyond this many directories with scripts, the cache starts again.
constexpr std::size_t kCachedDirectoriesMax = 4096;

// What the .user.ini files set for the scripts of one directory.
struct UserIni {
  UserIni() { zend_hash_init(&values, 0, nullptr, config_zval_dtor, true); }
  UserIni(const UserIni&) = delete;
  UserIni& operator=(const UserIni&) = delete;
  ~UserIni() { zend_hash_destroy(&values); }

  HashTable values{};
  double expiry_seconds = 0;
};

// Like PHP's own caches this is rooted in static memory, so it always agrees with the heap.
UserIni& cached_user_ini(std::string_view directory) {
  static std::map<std::string, UserIni, std::less<>> cache;
  if (const auto found = cache.find(directory); found != cache.end()) return found->second;
  if (cache.size() == kCachedDirectoriesMax) cache.clear();
  return cache[std::string{directory}];
}

void apply_host_section(std::string_view name) {
  PathBuffer lower;
  const std::size_t bytes = std::min(name.size(), lower.size() - 1);
  php_ini_activate_per_host_config(zend_str_tolower_copy(lower.data(), name.data(), bytes), bytes);
}

void apply_path_sections(std::string_view directory) {
  PathBuffer path;
  php_ini_activate_per_dir_config(terminated_copy(directory, path), directory.size());
}

// With the rights of a .user.ini, so PHP refuses an admin value and a wider open_basedir.
void apply_htaccess_values(std::string_view packed) {
  while (const auto field = take_field(packed)) {
    zend_string* name = zend_string_init(field->name.data(), field->name.size(), false);
    zend_alter_ini_entry_chars(name, field->value.data(), field->value.size(), PHP_INI_PERDIR,
                               PHP_INI_STAGE_HTACCESS);
    zend_string_release(name);
  }
}

void apply_user_ini(std::string_view directory, std::size_t root_bytes) {
  UserIni& ini = cached_user_ini(directory);
  const double now = sapi_get_request_time();
  if (now >= ini.expiry_seconds) {
    zend_hash_clean(&ini.values);
    for (std::size_t slash = root_bytes; slash < directory.size();
         slash = directory.find('/', slash + 1)) {
      PathBuffer path;
      php_parse_user_ini_file(terminated_copy(directory.substr(0, slash), path),
                              PG(user_ini_filename), &ini.values);
    }
    ini.expiry_seconds = now + static_cast<double>(PG(user_ini_cache_ttl));
  }
  php_ini_activate_config(&ini.values, PHP_INI_PERDIR, PHP_INI_STAGE_HTACCESS);
}

}  // namespace

void apply_local_ini(const Request& request) {
  if (has_own_host_sections()) apply_host_section(server_name(request.message));
  apply_directory_ini(script_directory(request), request.message.script_root().size(),
                      request.message.ini_values);
}

void apply_directory_ini(std::string_view directory, std::size_t root_bytes,
                         std::string_view htaccess_values) {
  if (php_ini_has_per_dir_config() != 0) apply_path_sections(directory);
  apply_htaccess_values(htaccess_values);
  if (PG(user_ini_filename) != nullptr && *PG(user_ini_filename) != '\0') {
    apply_user_ini(directory, root_bytes);
  }
}

}  // namespace velocity
