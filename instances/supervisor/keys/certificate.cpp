#include "instances/supervisor/keys/certificate.h"

#include "core/base/log.h"
#include "core/system/files.h"
#include "instances/supervisor/files/guarded_path.h"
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
  for (tls::Pem* pem : {&certificate.credential_.chain, &certificate.credential_.key}) {
    auto read = read_pem(pem->file);
    if (!read) return fail(read.error());
    *pem = std::move(*read);
  }
  const auto validity = tls::read_validity(certificate.credential_);
  if (!validity) return fail(validity.error());
  certificate.validity_ = *validity;
  certificate.expiry_was_reported_ = std::time(nullptr) > validity->ends;  // By the caller.
  // What OpenSSL's policy refuses, such as a SHA-1 signature, must never reach an instance.
  const auto tried = tls::Context::create({.hosts = {{{}, certificate.credential_}}}, {});
  if (!tried) return fail(tried.error());
  return certificate;
}

Result<Certificate> Certificate::self_signed(const std::vector<std::string>& names,
                                             const Certificate* predecessor) {
  if (predecessor != nullptr && predecessor->is_self_signed() && predecessor->names == names &&
      predecessor->check_dates()) {
    return *predecessor;
  }
  auto credential = tls::make_self_signed(names);
  const auto validity = credential.and_then(tls::read_validity);
  if (!validity) return fail(validity.error());
  Certificate certificate;
  certificate.credential_ = std::move(*credential);
  certificate.validity_ = *validity;
  return certificate;
}

Result<> Certificate::check_dates() const {
  const std::string& file = credential_.chain.file;
  const std::time_t now = std::time(nullptr);
  if (now > validity_.ends) {
    return fail("the certificate in {} expired on {}", file, tls::describe_time(validity_.ends));
  }
  if (now < validity_.begins) {
    return fail("the certificate in {} is not yet valid, until {}", file,
                tls::describe_time(validity_.begins));
  }
  return {};
}

std::string Certificate::stamp_files() const {
  return stamp_file(credential_.chain.file) + ' ' + stamp_file(credential_.key.file);
}

Result<> Certificate::renew() {
  auto renewed = load(credential_.chain.file, credential_.key.file);
  if (auto good = renewed.and_then(&Certificate::check_dates); !good) return good;
  renewed->names = std::move(names);
  *this = std::move(*renewed);
  return {};
}

bool Certificate::refresh() {
  if (is_self_signed()) return false;
  report_expiry();
  const std::string stamp = stamp_files();
  const bool stands_still = stamp == std::exchange(stamp_last_seen_, stamp);
  if (stamp == stamp_in_use_ || !stands_still) return false;

  // Refused files are tried again, since time or a directory's permissions can cure them.
  if (const auto renewed = renew(); !renewed) {
    if (stamp != std::exchange(stamp_refused_, stamp)) {
      log::error("the old certificate stays in use: {}", renewed.error().message);
    }
    return false;
  }
  log::info("Renewed the certificate from {}, valid until {}", credential_.chain.file,
            tls::describe_time(validity_.ends));
  return true;
}

void Certificate::report_expiry() {
  if (std::time(nullptr) <= validity_.ends || std::exchange(expiry_was_reported_, true)) return;
  log::error("the certificate in {} expired on {}, and is still in use", credential_.chain.file,
             tls::describe_time(validity_.ends));
}

}  // namespace velocity
