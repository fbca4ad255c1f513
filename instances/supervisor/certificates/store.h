// The account's key, the certificates and their schedules, in a directory for each authority that
// only the supervisor's user can enter. A file is replaced whole or not at all.
#pragma once

#include <filesystem>

#include "instances/supervisor/certificates/schedule.h"
#include "instances/supervisor/files/guarded_path.h"

namespace velocity {

class CertificateStore {
 public:
  // It touches nothing yet.
  CertificateStore(const std::filesystem::path& parent, std::string_view directory_url);
  bool operator==(const CertificateStore&) const = default;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Makes the directory and the key where they are missing, and checks the format's version.
  [[nodiscard]] Result<tls::Pem> open_account() const;

  // One file holds the key and the chain, so that they always match. ENOENT says there is none.
  [[nodiscard]] Result<tls::Pem> read_certificate(const std::string& name) const;
  [[nodiscard]] Result<> write_certificate(const std::string& name, std::string_view pem) const;
  [[nodiscard]] std::string certificate_path(const std::string& name) const;

  // Nothing if it is missing or damaged.
  [[nodiscard]] std::optional<RenewalSchedule> read_schedule(const std::string& name) const;
  [[nodiscard]] Result<> write_schedule(const std::string& name,
                                        const RenewalSchedule& schedule) const;

 private:
  enum class IfPresent { kReplace, kKeep };

  [[nodiscard]] Result<Fd> open() const;
  [[nodiscard]] Result<std::string> read(const std::string& file) const;
  [[nodiscard]] Result<> write(const std::string& file, std::string_view bytes,
                               IfPresent if_present) const;
  [[nodiscard]] Result<std::string> read_or_write(const std::string& file,
                                                  std::string_view first_content) const;

  std::filesystem::path path_;
};

}  // namespace velocity
