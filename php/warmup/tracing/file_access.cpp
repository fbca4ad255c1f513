#include "php/warmup/tracing/file_access.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>

#include "php/warmup/tracing/call_hook.h"
#include "php/zend/frames.h"

extern "C" {
#include <ext/spl/spl_directory.h>
}

namespace velocity {
namespace {

// The functions that look at a path without opening it.
constexpr auto kFileQuestions = std::to_array<std::pair<FileAspect, std::string_view>>({
    {FileAspect::kPresence,
     "file_exists is_file is_dir is_link is_readable is_writ*able is_executable filetype fileperms "
     "SplFileInfo::is* SplFileInfo::getType"},
    {FileAspect::kTarget, "realpath readlink SplFileInfo::getRealPath"},
    {FileAspect::kContent,
     "stat lstat filesize file?time fileinode SplFileInfo::getSize SplFileInfo::get?Time"},
    {FileAspect::kMatches, "glob GlobIterator::__construct"},
});

// These change a path without PHP's streams. Each has the argument that names it.
struct Changer {
  std::string_view name;
  std::uint32_t argument;
  FileChange change;
  zif_handler handler = nullptr;
};

// Set once, in the zygote.
struct FileAccess {
  FileListener listener{};
  const php_stream_wrapper_ops* plain = nullptr;
  php_stream_wrapper_ops observed{};
  std::array<Changer, 5> changers{{{"touch", 1, FileChange::kWrite},
                                   {"link", 2, FileChange::kWrite},
                                   {"move_uploaded_file", 2, FileChange::kWrite},
                                   {"symlink", 2, FileChange::kMove},
                                   {"rmdir", 1, FileChange::kRemoval}}};
} file_access;

std::optional<FileAspect> aspect_asked_by(const zend_function& function) {
  const std::string name = name_of(function);
  for (const auto& [aspect, names] : kFileQuestions) {
    if (is_listed(name, names)) return aspect;
  }
  return std::nullopt;
}

void hear_question(zend_execute_data* call) {
  const auto aspect = aspect_asked_by(*call->func);
  if (!aspect) return;
  std::string_view path = text_argument(call, 1);
  if (call->func->common.scope == spl_ce_SplFileInfo) {
    const auto* info = reinterpret_cast<const spl_filesystem_object*>(
        reinterpret_cast<const char*>(Z_OBJ(call->This)) - offsetof(spl_filesystem_object, std));
    if (info->file_name != nullptr) path = view_of(info->file_name);
  }
  if (path.starts_with("file://")) path.remove_prefix(std::strlen("file://"));
  if (path.empty() || path.find("://") != std::string_view::npos) return;
  file_access.listener.on_read(path.data(), *aspect);
}

// False when the listener objects.
template <class... Arguments>
bool tell(void (*listener)(Arguments...), Arguments... arguments) {
  const zend_object* before = EG(exception);
  listener(arguments...);
  return EG(exception) == before;
}

php_stream* open_observed(php_stream_wrapper* wrapper, const char* path, const char* mode,
                          int options, zend_string** opened_path,
                          php_stream_context* context STREAMS_DC) {
  const bool only_reads = mode[0] == 'r' && std::strchr(mode, '+') == nullptr;
  if (!(only_reads ? tell(file_access.listener.on_read, path, FileAspect::kContent)
                   : tell(file_access.listener.on_write, path, FileChange::kWrite))) {
    return nullptr;
  }
  return file_access.plain->stream_opener(wrapper, path, mode, options, opened_path,
                                          context STREAMS_REL_CC);
}

php_stream* list_observed(php_stream_wrapper* wrapper, const char* path, const char* mode,
                          int options, zend_string** opened_path,
                          php_stream_context* context STREAMS_DC) {
  file_access.listener.on_read(path, FileAspect::kListing);
  return file_access.plain->dir_opener(wrapper, path, mode, options, opened_path,
                                       context STREAMS_REL_CC);
}

int rename_observed(php_stream_wrapper* wrapper, const char* from, const char* to, int options,
                    php_stream_context* context) {
  std::error_code ignored;
  const bool moves_many = std::filesystem::is_directory(from, ignored);
  file_access.listener.on_write(from, moves_many ? FileChange::kMove : FileChange::kRemoval);
  file_access.listener.on_write(to, moves_many ? FileChange::kMove : FileChange::kWrite);
  return file_access.plain->rename(wrapper, from, to, options, context);
}

int unlink_observed(php_stream_wrapper* wrapper, const char* path, int options,
                    php_stream_context* context) {
  file_access.listener.on_write(path, FileChange::kRemoval);
  return file_access.plain->unlink(wrapper, path, options, context);
}

int make_directory_observed(php_stream_wrapper* wrapper, const char* path, int mode, int options,
                            php_stream_context* context) {
  file_access.listener.on_write(path, FileChange::kWrite);
  // With `recursive`, its missing parents appear too.
  for (std::filesystem::path parent = std::filesystem::path{path}.parent_path();
       EG(exception) == nullptr && parent.has_relative_path() &&
       ::access(parent.c_str(), F_OK) != 0;
       parent = parent.parent_path()) {
    file_access.listener.on_write(parent.c_str(), FileChange::kWrite);
  }
  return file_access.plain->stream_mkdir(wrapper, path, mode, options, context);
}

void change_observed(INTERNAL_FUNCTION_PARAMETERS) {
  const Changer& changer = *std::ranges::find(
      file_access.changers, view_of(EX(func)->common.function_name), &Changer::name);
  const std::string_view path = text_argument(execute_data, changer.argument);
  if (path.empty() || tell(file_access.listener.on_write, path.data(), changer.change)) {
    changer.handler(execute_data, return_value);
  }
}

}  // namespace

void observe_file_access(FileListener listener) {
  FileAccess& self = file_access;
  self.listener = listener;
  self.plain = std::exchange(php_plain_files_wrapper.wops, &self.observed);
  self.observed = *self.plain;
  self.observed.stream_opener = open_observed;
  self.observed.dir_opener = list_observed;
  self.observed.rename = rename_observed;
  self.observed.unlink = unlink_observed;
  self.observed.stream_mkdir = make_directory_observed;
  // Not by intercept(), which the stat cache uses for the same functions.
  for (Changer& changer : self.changers) {
    auto* function = static_cast<zend_internal_function*>(
        zend_hash_str_find_ptr(CG(function_table), changer.name.data(), changer.name.size()));
    if (function != nullptr) changer.handler = std::exchange(function->handler, change_observed);
  }
  hook_calls([](const zend_function& function) { return aspect_asked_by(function).has_value(); },
             hear_question);
}

void replace_file_listener(FileListener listener) { file_access.listener = listener; }

}  // namespace velocity
