// A certificate in service, and the files that it is read from. Only the supervisor reads them.
#pragma once

#include <vector>

#include "tls/secrets.h"

namespace velocity {

class Certificate {
 public:
  // An empty `key_file` stands for `cert_file`.
  static Result<Certificate> load(const std::string& cert_file, const std::string& key_file);
  // It is that of `predecessor`, if that is self-signed too and has not expired.
  static Result<Certificate> self_signed(const std::vector<std::string>& names,
                                         const Certificate* predecessor);

  [[nodiscard]] const tls::Credential& credential() const { return credential_; }
  [[nodiscard]] bool is_self_signed() const { return stamp_in_use_.empty(); }

  // To be called at intervals. Takes files that changed and have since stood still for one
  // interval, and says whether it did. It logs each outcome once.
  bool refresh();

  std::vector<std::string> names;  // The hosts that it is for.

 private:
  [[nodiscard]] std::string stamp_files() const;
  Result<> read_files();
  void report_expiry();

  tls::Credential credential_;
  std::time_t expires_ = 0;
  bool expiry_was_reported_ = false;
  // A stamp changes whenever either file does.
  std::string stamp_in_use_;
  std::string stamp_last_seen_;
  std::string stamp_refused_;
};

}  // namespace velocity
