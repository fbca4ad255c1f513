#include "instances/supervisor/certificate.h"

#include "core/base/log.h"
#include "core/system/files.h"
#include "instances/supervisor/guarded_path.h"
#include "tls/context.h"
#include "tls/self_signed.h"

namespace velocity {
namespace {

constexpr std::size_t kPemBytesMax = kMiB;

Result<tls::Pem> read_pem(const std::string& path) {
  const auto read = [](const PinnedFile& file) -> Result<std::string> {
    if (!S_ISREG(file.status.st_mode)) return fail("it is not a regular file");
    if (std::cmp_greater(file.status.st_size, kPemBytesMax)) return fail("it is larger than 1 MB");
    return read_file(file.path());
  };
  auto text = open_guarded_file(path).and_then(read);
  if (text) return tls::Pem{path, std::move(*text)};
  const auto& [message, code] = text.error();
  return fail("cannot read {}: {}", path,
              code == 0 || code == ELOOP ? message : std::strerror(code));
}

std::string stamp_file(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "none";
  return fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

Result<Certificate> Certificate::load(const std::string& cert_file, const std::string& key_file) {
  Certificate certificate;
  certificate.credential_ = {{cert_file}, {key_file.empty() ? cert_file : key_file}};
  certificate.stamp_in_use_ = certificate.stamp_files();
  if (auto read = certificate.read_files(); !read) return fail(read.error());
  return certificate;
}

Result<Certificate> Certificate::self_signed(const std::vector<std::string>& names,
                                             const Certificate* predecessor) {
  const bool is_kept = predecessor != nullptr && predecessor->is_self_signed() &&
                       tls::check(predecessor->credential_, std::time(nullptr));
  auto credential = is_kept ? predecessor->credential_ : tls::make_self_signed(names);
  if (!credential) return fail(credential.error());
  Certificate certificate;
  certificate.credential_ = std::move(*credential);
  return certificate;
}

std::string Certificate::stamp_files() const {
  return stamp_file(credential_.chain.file) + ' ' + stamp_file(credential_.key.file);
}

Result<> Certificate::read_files() {
  auto chain = read_pem(credential_.chain.file);
  if (!chain) return fail(chain.error());
  auto key = read_pem(credential_.key.file);
  if (!key) return fail(key.error());
  tls::Credential credential{std::move(*chain), std::move(*key)};
  const auto expires = tls::check(credential, std::time(nullptr));
  if (!expires) return fail(expires.error());
  // What OpenSSL's policy refuses, such as a SHA-1 signature, must never reach an instance.
  if (const auto tried = tls::Context::create({.hosts = {{{}, credential}}}, {}); !tried) {
    return fail(tried.error());
  }
  credential_ = std::move(credential);
  expires_ = *expires;
  expiry_was_reported_ = false;
  return {};
}

bool Certificate::refresh() {
  if (is_self_signed()) return false;
  report_expiry();
  const std::string stamp = stamp_files();
  const bool stands_still = stamp == std::exchange(stamp_last_seen_, stamp);
  if (stamp == stamp_in_use_ || !stands_still) return false;

  // Refused files are tried again, since time or a directory's permissions can cure them.
  if (const auto read = read_files(); !read) {
    if (stamp != std::exchange(stamp_refused_, stamp)) {
      log::error("the old certificate stays in use: {}", read.error().message);
    }
    return false;
  }
  stamp_in_use_ = stamp;
  stamp_refused_.clear();
  log::info("Renewed the certificate from {}, valid until {}", credential_.chain.file,
            tls::describe_time(expires_));
  return true;
}

void Certificate::report_expiry() {
  if (std::time(nullptr) <= expires_ || std::exchange(expiry_was_reported_, true)) return;
  log::error("the certificate in {} expired on {}, and is still in use", credential_.chain.file,
             tls::describe_time(expires_));
}

}  // namespace velocity
