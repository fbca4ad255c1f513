#include "instances/server/site/document_root.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <climits>

#include "core/base/log.h"
#include "core/http/date.h"
#include "core/routing/names.h"
#include "instances/server/site/links.h"

namespace velocity {
namespace {

tl::unexpected<Error> refuse(std::string reason) { return fail(Error{std::move(reason), EACCES}); }

Result<StaticFile> load(const char* handle_link, const struct stat& status) {
  // O_NONBLOCK, or another process's lease on the file would stall the loop.
  Fd file{::open(handle_link, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file) return fail_errno("cannot open it for reading");

  auto content = std::make_shared<FileContent>();
  auto size = static_cast<std::uint64_t>(status.st_size);
  if (size > kFileInMemoryBytesMax) {
    content->file = std::move(file);
  } else {
    content->bytes.resize(size);
    const ssize_t bytes_read = ::read(file.borrow(), content->bytes.data(), size);
    if (bytes_read < 0) return fail_errno("cannot read it");
    size = bytes_read;  // It may have shrunk meanwhile.
    content->bytes.resize(size);
  }
  return StaticFile{.content = std::move(content),
                    .size = size,
                    .modified = status.st_mtime,
                    .etag = fmt::format("\"{:x}-{:x}\"", status.st_mtime, size),
                    .last_modified = format_http_date(status.st_mtime),
                    .stamp = FileStamp{status}};
}

}  // namespace

FoundFile DocumentRoot::open(std::string_view path) {
  full_path_.assign(root_).append(path);
  auto found = open_confined(path);
  if (found) return std::move(*found);

  const auto& [message, code] = found.error();
  if (code == EACCES || code == EPERM || code == ELOOP) {
    if (refusal_lines_.allows(source_.now)) {
      complaint_ = fmt::format("403 for {}: {}", full_path_, message);
      complaint_level_ = log::Level::kWarning;
    }
    return {FileKind::kForbidden};
  }
  if (failure_lines_.allows(source_.now)) {
    complaint_ = fmt::format("503 for {}: {}", full_path_, message);
    complaint_level_ = log::Level::kError;
  }
  return {FileKind::kUnavailable};
}

StaticFile DocumentRoot::open_if_allowed(std::string_view path) {
  full_path_.assign(root_).append(path);
  return open_confined(path).value_or(FoundFile{}).file;
}

void DocumentRoot::log_complaint(std::string_view request_id) {
  log::write(complaint_level_, std::exchange(complaint_, {}) + request_tag(request_id));
}

Result<FoundFile> DocumentRoot::open_confined(std::string_view path) {
  const Result<Fd> opened = source_.directories.open(full_path_);
  if (!opened) {
    const int code = opened.error().code;
    if (code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG) return FoundFile{};
    return fail(opened.error());
  }
  const Fd& handle = *opened;

  const std::string link = fmt::format("/proc/self/fd/{}", handle.borrow());
  std::array<char, PATH_MAX> buffer{};
  const ssize_t length = ::readlink(link.c_str(), buffer.data(), buffer.size());
  if (length < 0) return fail_errno("cannot read {}", link);
  const std::string_view real_path{buffer.data(), static_cast<std::size_t>(length)};
  if (auto led = check_link(root_, source_.follow_symlinks, full_path_, real_path); !led)
    return fail(led.error());

  struct stat status {};
  if (::fstat(handle.borrow(), &status) != 0) return fail_errno("cannot examine it");
  if (S_ISDIR(status.st_mode)) return FoundFile{FileKind::kDirectory};
  if (!S_ISREG(status.st_mode)) return refuse("it is neither a regular file nor a directory");
  if (is_script_name(path)) return FoundFile{FileKind::kFile};
  if (auto named = check_link_to_source(path, real_path); !named) return fail(named.error());

  auto file = load(link.c_str(), status);
  if (!file && file.error().code == EACCES && source_.directories.isolates()) {
    return refuse("the server's own user needs chmod g+r, with the group of the application");
  }
  if (!file) return fail(file.error());
  file->media_type = source_.media_types.of(path);
  return FoundFile{FileKind::kFile, std::move(*file)};
}

}  // namespace velocity
