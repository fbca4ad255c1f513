#include "php/warmup/tracing/opcache_bypass.h"

#include <sys/mman.h>

#include <array>
#include <map>
#include <set>
#include <utility>

#include "core/base/units.h"
#include "php/rewind/mappings.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

// Code counts against memory_limit when it is not in OPcache.
constexpr std::size_t kCodeBytesMax = 1024 * kMiB;

// Set once, in the throwaway process.
std::map<std::string_view, const zend_op_array*> preloaded_code;
decltype(zend_compile_file) compile_uncached = nullptr;

// Scripts that ask still find it on, and so take the path that they will take in a request.
void switch_off_opcache() {
  if (zend_ini_entry* enable = find_ini_entry("opcache.enable")) {
    enable->on_modify(enable, ZSTR_CHAR('0'), enable->mh_arg1, enable->mh_arg2, enable->mh_arg3,
                      ZEND_INI_STAGE_RUNTIME);
  }
}

std::set<zend_string*> files_with_preloaded_declarations() {
  std::set<zend_string*> files;
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_PTR(EG(class_table), entry) {
    const auto& type = *static_cast<zend_class_entry*>(entry);
    if ((type.ce_flags & ZEND_ACC_PRELOADED) != 0) files.insert(type.info.user.filename);
  }
  ZEND_HASH_FOREACH_END();
  ZEND_HASH_MAP_FOREACH_PTR(EG(function_table), entry) {
    const auto& function = *static_cast<zend_function*>(entry);
    if (function.type == ZEND_USER_FUNCTION &&
        (function.common.fn_flags & ZEND_ACC_PRELOADED) != 0) {
      files.insert(function.op_array.filename);
    }
  }
  ZEND_HASH_FOREACH_END();
  return files;
}

const zend_op_array* fetch_from_opcache(zend_string* path) {
  const bool was_included = zend_hash_exists(&EG(included_files), path);
  zend_file_handle file;
  zend_stream_init_filename_ex(&file, path);
  const zend_op_array* code = zend_compile_file(&file, ZEND_REQUIRE);
  zend_destroy_file_handle(&file);
  if (!was_included) zend_hash_del(&EG(included_files), path);
  return code;
}

// Compiling a preloaded file again would declare its classes and functions a second time.
zend_op_array* compile_unless_preloaded(zend_file_handle* file, int type) {
  zend_string* path =
      file->opened_path != nullptr ? file->opened_path : zend_resolve_path(file->filename);
  const auto found = path == nullptr ? preloaded_code.end() : preloaded_code.find(view_of(path));
  if (found == preloaded_code.end()) return compile_uncached(file, type);
  zend_hash_add_empty_element(&EG(included_files), path);
  return new (emalloc(sizeof(zend_op_array))) zend_op_array{*found->second};
}

}  // namespace

std::vector<const zend_op_array*> bypass_opcache() {
  std::vector<const zend_op_array*> preloaded;
  for (zend_string* path : files_with_preloaded_declarations()) {
    // That of eval() is no file.
    if (::access(ZSTR_VAL(path), R_OK) != 0) continue;
    const zend_op_array* code = fetch_from_opcache(path);
    if (code != nullptr) preloaded.push_back(preloaded_code[view_of(path)] = code);
  }
  switch_off_opcache();
  if (!preloaded.empty())
    compile_uncached = std::exchange(zend_compile_file, compile_unless_preloaded);
  if (PG(memory_limit) > 0) zend_set_memory_limit(PG(memory_limit) + kCodeBytesMax);
  return preloaded;
}

void make_private(std::span<zend_op> code) {
  static std::set<char*> copied;
  char* begin = reinterpret_cast<char*>(code.data());
  char* page = begin - reinterpret_cast<std::uintptr_t>(begin) % kPageBytes;
  for (; page < begin + code.size_bytes(); page += kPageBytes) {
    if (!copied.insert(page).second) continue;
    std::array<char, kPageBytes> content;
    std::memcpy(content.data(), page, kPageBytes);
    if (::mmap(page, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
               -1, 0) == MAP_FAILED) {
      ::_exit(EXIT_FAILURE);
    }
    std::memcpy(page, content.data(), kPageBytes);
  }
}

}  // namespace velocity
