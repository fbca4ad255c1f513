#include "instances/server/site/htaccess_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <ctime>

#include "core/base/text.h"
#include "core/htaccess/parser/compile.h"
#include "core/system/files.h"
#include "instances/server/site/links.h"
#include "instances/server/site/whole_file.h"

namespace velocity {
namespace {

constexpr std::size_t kGroupFileBytesMax = kMiB;

// The length of the deepest directory that holds both.
std::size_t shared_directory_bytes(std::string_view file, const std::string& root) {
  const std::string closed = root + '/';
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(file, closed).in1 - file.begin());
  return file.substr(0, same).rfind('/');
}

// Password files usually lie beside the root, so a site's own are those that no root is nearer to.
bool is_nearer_to_another_root(std::string_view file, const ReleasePaths& paths) {
  const std::size_t own = shared_directory_bytes(file, paths.root);
  return paths.all_roots && std::ranges::any_of(*paths.all_roots, [&](const std::string& root) {
           return shared_directory_bytes(file, root) > own;
         });
}

Error with_words(Error error) {
  if (error.message.empty()) error.message = std::strerror(error.code);
  return error;
}

}  // namespace

std::shared_ptr<const htaccess::Config> HtaccessFiles::config_in(std::string_view directory) {
  auto found = entries_.find(directory);
  if (found != entries_.end() && found->second.epoch == epoch()) {
    const auto& config = found->second.config;
    if (!config || !config->is_unavailable) return config;  // A shortage may have passed.
  }
  make_room();
  Entry& entry = entries_[std::string{directory}];
  refresh(directory, entry);
  return entry.config;
}

void HtaccessFiles::refresh(std::string_view directory, Entry& entry) {
  auto text = read_text(directory);
  const bool is_recent = std::exchange(entry.epoch, epoch()) + 1 == epoch();
  if (text && *text && !entry.text.empty()) {
    if (**text == entry.text) return;
    // A file that is being saved is empty for a moment, which must not open its directory.
    if ((*text)->empty() && is_recent) return entry.text.clear();
  }

  if (entry.config) bytes_ -= entry.config->bytes;
  entry.text = text ? std::move(*text).value_or("") : "";
  const std::string with_slash = fmt::format("{}/", directory);
  if (!text) {
    entry.config = htaccess::refusing_config(with_slash, text.error());
  } else {
    entry.config = entry.text.empty() ? nullptr : htaccess::compile(entry.text, with_slash);
  }
  if (entry.config) bytes_ += entry.config->bytes;
}

// First those that cost little to find again.
void HtaccessFiles::make_room() {
  if (entries_.size() >= kDirectoriesMax) {
    std::erase_if(entries_, [](const auto& entry) { return !entry.second.config; });
    if (entries_.size() < kDirectoriesMax / 2 && bytes_ <= kBytesMax) return;
  } else if (bytes_ <= kBytesMax) {
    return;
  }
  entries_.clear();
  bytes_ = 0;
}

Result<std::optional<std::string>> HtaccessFiles::read_text(std::string_view directory) {
  const SiteFiles::Place place = files_.locate(directory);
  const std::string path = fmt::format("{}{}/{}", place.directory, place.path, htaccess::kFileName);
  const Result<Fd> handle = source_.directories.open(path);
  if (!handle) {
    const int code = handle.error().code;
    if (code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG) return std::nullopt;
    return fail(with_words(handle.error()));
  }
  return path_of(handle->borrow())
      .and_then([&](const std::string& real_path) {
        return check_link(place.directory, source_.follow_symlinks, path, real_path);
      })
      .and_then(
          [&] { return read_whole_file(*handle, htaccess::kFileBytesMax, source_.directories); })
      .map([](std::string text) { return std::optional{std::move(text)}; });
}

std::size_t HtaccessFiles::alias_bytes(std::string_view path) {
  return path.size() - files_.locate(path).path.size();
}

htaccess::FileFacts HtaccessFiles::facts_of(std::string_view path) {
  const std::string full = full_path(path);
  const std::size_t name_start = full.rfind('/') + 1;
  const Result<Fd> parent = source_.directories.open(full.substr(0, name_start));
  struct stat own {};
  if (!parent || ::fstatat(parent->borrow(), &full[name_start], &own, AT_SYMLINK_NOFOLLOW) != 0) {
    return {};
  }
  const bool is_link = S_ISLNK(own.st_mode);
  struct stat target = own;
  if (is_link) {
    const Result<Fd> handle = source_.directories.open(full);
    const bool is_known =
        handle && kind_of(path) != FileKind::kForbidden && ::fstat(handle->borrow(), &target) == 0;
    if (!is_known) return {.is_link = true, .has_owner_of_link = false};
  }
  return {.bytes = static_cast<std::uint64_t>(target.st_size),
          .is_executable = (target.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0,
          .is_link = is_link,
          .has_owner_of_link = target.st_uid == own.st_uid};
}

std::string_view HtaccessFiles::media_type_of(std::string_view extension) {
  const std::string_view type = source_.media_types.of(fmt::format(".{}", extension));
  return type == source_.media_types.of("") ? "" : type;
}

Result<std::string_view> HtaccessFiles::read_group_file(const std::string& name) {
  if (group_file_.name != name || group_file_.epoch != epoch()) {
    const auto read = [&](const std::string& path) {
      return source_.directories.open(path)
          .and_then([&](const Fd& handle) {
            return read_whole_file(handle, kGroupFileBytesMax, source_.directories);
          })
          .map_error([&](const Error& error) {
            return Error{fmt::format("cannot use {}: {}", path, with_words(error).message)};
          });
    };
    group_file_ = {name, epoch(), find_named_file(name).and_then(read)};
  }
  if (!group_file_.value) return fail(group_file_.value.error());
  return without_byte_order_mark(*group_file_.value);
}

Result<std::string> HtaccessFiles::locate_named_file(const std::string& name) {
  if (named_file_.name != name || named_file_.epoch != epoch()) {
    named_file_ = {name, epoch(), find_named_file(name)};
  }
  return named_file_.value;
}

Result<std::string> HtaccessFiles::find_named_file(const std::string& name) {
  const std::string path = name.starts_with('.') ? full_path(name.substr(1)) : name;
  auto real_path = source_.directories.open(path).and_then(
      [](const Fd& handle) { return path_of(handle.borrow()); });
  if (!real_path) return fail("cannot use {}: {}", path, with_words(real_path.error()).message);
  if (is_nearer_to_another_root(*real_path, paths_)) {
    return fail("cannot use {}: it lies with another application", path);
  }
  return real_path;
}

std::string HtaccessFiles::full_path(std::string_view path) {
  const SiteFiles::Place place = files_.locate(path);
  return fmt::format("{}{}", place.directory, place.path);
}

std::string HtaccessFiles::with_full_path(std::string_view message) {
  return message.starts_with('/') ? full_path(message) : std::string{message};
}

Duration processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace velocity
