#include "instances/supervisor/certificates/store.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "core/http/syntax.h"
#include "core/protocol/challenge_json.h"
#include "core/system/files.h"
#include "tls/acme.h"

namespace velocity {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RenewalSchedule, begins, ends, window_start, window_end, picked,
                                   next_question, failures, error, failed_at, paused_until,
                                   barred_until, challenge)

namespace {

constexpr std::string_view kStoreVersion = "1";
constexpr std::size_t kFolderNameBytesMax = 200;

// Such as "acme-v02.api.letsencrypt.org_directory".
std::string folder_for(std::string_view url) {
  std::string name{url.substr(url.find("//") + 2, kFolderNameBytesMax)};
  std::ranges::replace_if(
      name, [](char c) { return !is_letter(c) && !is_digit(c) && !is_one_of(c, ".-"); }, '_');
  return name;
}

}  // namespace

CertificateStore::CertificateStore(const std::filesystem::path& parent,
                                   std::string_view directory_url)
    : path_{parent / folder_for(directory_url)} {}

// Anew for each use, so that a directory that was removed comes back.
Result<Fd> CertificateStore::open() const {
  const auto pinned = open_guarded_directory(path_, IfMissing::kCreate);
  if (!pinned) return fail("cannot use {}: {}", path_.native(), pinned.error().message);
  if (pinned->status.st_uid != ::geteuid()) {
    return fail("{} belongs to another user than the one who started the server", path_.native());
  }
  Fd directory{::openat(pinned->fd.borrow(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  const bool is_private = (pinned->status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  if (!directory || (!is_private && ::fchmod(directory.borrow(), S_IRWXU) != 0)) {
    return fail_errno("cannot use {}", path_.native());
  }
  return directory;
}

Result<std::string> CertificateStore::read(const std::string& file) const {
  const Result<Fd> directory = open();
  if (!directory) return fail(directory.error());
  const Fd opened{
      ::openat(directory->borrow(), file.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  if (!opened) return fail_errno("cannot read {}", (path_ / file).native());
  return read_all(opened.borrow());
}

Result<> CertificateStore::write(const std::string& file, std::string_view bytes,
                                 IfPresent if_present) const {
  const Result<Fd> opened = open();
  if (!opened) return fail(opened.error());
  const int directory = opened->borrow();
  const std::string draft = fmt::format(".draft-{}", ::getpid());
  ::unlinkat(directory, draft.c_str(), 0);
  const Fd out{::openat(directory, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};

  const auto put_in_place = [&] {
    if (if_present == IfPresent::kReplace) {
      return ::renameat(directory, draft.c_str(), directory, file.c_str()) == 0;
    }
    return ::linkat(directory, draft.c_str(), directory, file.c_str(), 0) == 0 || errno == EEXIST;
  };
  Result<> written;
  if (!out || !write_all(out.borrow(), bytes) || ::fsync(out.borrow()) != 0 || !put_in_place()) {
    written = fail_errno("cannot write {}", (path_ / file).native());
  }
  ::unlinkat(directory, draft.c_str(), 0);
  ::fsync(directory);
  return written;
}

// Of two servers that share the directory, both end up with what the first wrote.
Result<std::string> CertificateStore::read_or_write(const std::string& file,
                                                    std::string_view first_content) const {
  Result<std::string> found = read(file);
  if (found || found.error().code != ENOENT) return found;
  return write(file, first_content, IfPresent::kKeep).and_then([&] { return read(file); });
}

Result<tls::Pem> CertificateStore::open_account() const {
  const Result<std::string> version = read_or_write("version", fmt::format("{}\n", kStoreVersion));
  if (!version) return fail(version.error());
  if (trim(*version, " \r\n\xEF\xBB\xBF") != kStoreVersion) {
    return fail("{} is not in format {}, so another version of Velocity has written it",
                path_.native(), kStoreVersion);
  }

  const std::string file = "account.key";
  auto text = tls::make_key().and_then([&](const auto& key) { return read_or_write(file, key); });
  if (!text) return fail(text.error());
  tls::Pem key{path_ / file, std::move(*text)};
  if (const auto usable = tls::public_jwk(key); !usable) return fail(usable.error());
  return key;
}

std::string CertificateStore::certificate_path(const std::string& name) const {
  return path_ / (name + ".pem");
}

Result<tls::Pem> CertificateStore::read_certificate(const std::string& name) const {
  return read(name + ".pem").map([&](std::string text) {
    return tls::Pem{certificate_path(name), std::move(text)};
  });
}

Result<> CertificateStore::write_certificate(const std::string& name, std::string_view pem) const {
  return write(name + ".pem", pem, IfPresent::kReplace);
}

std::optional<RenewalSchedule> CertificateStore::read_schedule(const std::string& name) const try {
  return nlohmann::json::parse(read(name + ".json").value_or("")).get<RenewalSchedule>();
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

Result<> CertificateStore::write_schedule(const std::string& name,
                                          const RenewalSchedule& schedule) const {
  const std::string text =
      nlohmann::json(schedule).dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  return write(name + ".json", text + '\n', IfPresent::kReplace);
}

}  // namespace velocity
