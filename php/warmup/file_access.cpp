#include "php/warmup/file_access.h"

#include <array>
#include <optional>

#include "php/warmup/call_hook.h"
#include "php/warmup/frames.h"

extern "C" {
#include <ext/spl/spl_directory.h>
}

namespace velocity {
namespace {

// The functions that look at a path without opening it.
constexpr auto kFileQuestions = std::to_array<std::pair<FileAspect, std::string_view>>({
    {FileAspect::kPresence,
     "file_exists is_file is_dir is_link is_readable is_writ*able is_executable filetype fileperms "
     "realpath readlink SplFileInfo::is* SplFileInfo::getRealPath SplFileInfo::getType"},
    {FileAspect::kContent,
     "stat lstat filesize file?time fileinode SplFileInfo::getSize SplFileInfo::get?Time"},
    {FileAspect::kMatches, "glob GlobIterator::__construct"},
});

// Set once, in the zygote.
struct FileAccess {
  FileListener listener{};
  const php_stream_wrapper_ops* plain = nullptr;
  php_stream_wrapper_ops observed{};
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
                   : tell(file_access.listener.on_write, path, false))) {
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
  file_access.listener.on_write(from, true);
  file_access.listener.on_write(to, false);
  return file_access.plain->rename(wrapper, from, to, options, context);
}

int unlink_observed(php_stream_wrapper* wrapper, const char* path, int options,
                    php_stream_context* context) {
  file_access.listener.on_write(path, true);
  return file_access.plain->unlink(wrapper, path, options, context);
}

int make_directory_observed(php_stream_wrapper* wrapper, const char* path, int mode, int options,
                            php_stream_context* context) {
  file_access.listener.on_write(path, false);
  return file_access.plain->stream_mkdir(wrapper, path, mode, options, context);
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
  hook_calls([](const zend_function& function) { return aspect_asked_by(function).has_value(); },
             hear_question);
}

void replace_file_listener(FileListener listener) { file_access.listener = listener; }

}  // namespace velocity
