#include "php/warmup/learned_files.h"

#include <string_view>
#include <unordered_set>

#include "php/sapi/api.h"
#include "php/warmup/warm_state.h"

namespace velocity {
namespace {

// Set once, in the zygote. The table is in PHP's heap, so each request begins with all of it.
HashTable* unincluded_files = nullptr;
decltype(zend_compile_file) compile_unlearned = nullptr;
// Resolving the path of every include would slow requests down.
std::unordered_set<std::string_view> learned_base_names;

std::string_view base_name_of(const zend_string* path) {
  return view_of(path).substr(view_of(path).rfind('/') + 1);
}

zend_op_array* compile_unless_learned(zend_file_handle* file, int type) {
  // PHP has opened the file for include_once, which never gets here with a learned one.
  if (!has_warm_state() || file->opened_path != nullptr ||
      !learned_base_names.contains(base_name_of(file->filename))) {
    return compile_unlearned(file, type);
  }
  zend_string* path = zend_resolve_path(file->filename);
  const bool is_learned =
      zend_hash_del(unincluded_files, path != nullptr ? path : file->filename) == SUCCESS;
  if (path != nullptr) zend_string_release(path);
  if (!is_learned) return compile_unlearned(file, type);

  zend_string* source = zend_string_init(ZEND_STRL("return 1;"), false);
  zend_op_array* code =
      zend_compile_string(source, ZSTR_VAL(file->filename), ZEND_COMPILE_POSITION_AFTER_OPEN_TAG);
  zend_string_release(source);
  return code;
}

}  // namespace

void excuse_includes_from(std::uint32_t first_file) {
  if (EG(included_files).nNumUsed <= first_file) return;
  unincluded_files = zend_new_array(0);
  zend_string* path = nullptr;
  ZEND_HASH_MAP_REVERSE_FOREACH_STR_KEY(&EG(included_files), path) {
    if (_idx <= first_file) break;
    zend_hash_add_empty_element(unincluded_files, path);
    learned_base_names.insert(base_name_of(path));
  }
  ZEND_HASH_FOREACH_END();
  compile_unlearned = std::exchange(zend_compile_file, compile_unless_learned);
}

}  // namespace velocity
