#include "instances/server/site/protected_files.h"

#include <array>

#include "core/compression/policy.h"
#include "core/http/path.h"
#include "instances/server/exchange/answers.h"

namespace velocity {
namespace {

// nginx keeps these and no others, and applications rely on it.
bool is_kept_from_script(const Field& field) {
  constexpr std::array kKept{"Set-Cookie", "Content-Disposition", "Cache-Control", "Expires"};
  return std::ranges::any_of(
      kKept, [&](const char* name) { return equals_ignoring_case(field.name, name); });
}

int status_for(int error) {
  if (error == ENOENT) return 404;
  return error == EACCES ? 403 : 503;
}

}  // namespace

ProtectedFiles::ProtectedFiles(const std::map<std::string, std::string>& mappings,
                               const FileSource& source, FileCache::Budget& budget,
                               Compression& compression)
    : now_{source.now} {
  for (const auto& [prefix, directory] : mappings)
    mappings_.emplace_front(prefix, directory, source, budget, compression);
}

bool ProtectedFiles::answer_for(Exchange& exchange, const ResponseHead& head) {
  if (head.accel_redirect.empty()) return false;
  const auto found = find(head.accel_redirect, exchange);
  if (!found) {
    const int status = status_for(found.error().code);
    if (failure_lines_.allows(now_)) {
      log::warning("{} for X-Accel-Redirect: {}: {}{}", status, head.accel_redirect,
                   found.error().message, request_tag(exchange.id()));
    }
    answer_status(exchange, status);
    return true;
  }
  StaticFile file = **found;
  std::vector<Field> kept;
  for (const Field& field : head.fields) {
    if (equals_ignoring_case(field.name, "Content-Type")) file.media_type = field.value;
    if (is_kept_from_script(field)) kept.push_back(field);
  }
  file.is_compressible &= is_compressible_type(file.media_type);
  send_file(exchange, file, kept);
  return true;
}

Result<const StaticFile*> ProtectedFiles::find(std::string_view target, Exchange& asker) {
  if (!target.starts_with('/') || !normalise_path(target, path_)) {
    return fail(Error{"it is not a well-formed path", ENOENT});
  }
  const auto mapping = std::ranges::find_if(
      mappings_, [&](const Mapping& one) { return path_.starts_with(one.prefix); });
  if (mapping == mappings_.end())
    return fail(Error{"it matches none of Q.webserver.accel.mappings", ENOENT});

  const std::string_view path = std::string_view{path_}.substr(mapping->prefix.size() - 1);
  const FileKind kind = mapping->files.kind_of(path);
  mapping->files.log_complaint(asker);
  if (kind == FileKind::kMissing) return fail(Error{"there is no such file", ENOENT});
  if (kind == FileKind::kUnavailable) return fail(Error{"it cannot be opened now", EAGAIN});
  if (kind != FileKind::kFile || !mapping->files.file(path).content) {
    return fail(Error{"it is no file that may be sent", EACCES});
  }
  return &mapping->files.file_for(path, asker.request());
}

}  // namespace velocity
