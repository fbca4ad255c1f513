// A certificate in service, and the files that it is read from. Only the supervisor reads them.
#pragma once

#include <vector>

#include "tls/secrets.h"

namespace velocity {

class Certificate {
 public:
  // An empty `key_file` stands for `cert_file`. The dates are left to check_dates().
  static Result<Certificate> load(const std::string& cert_file, const std::string& key_file);
  // It is that of `predecessor`, if that is self-signed for the same names and has not expired.
  static Result<Certificate> self_signed(const std::vector<std::string>& names,
                                         const Certificate* predecessor);

  [[nodiscard]] const tls::Credential& credential() const { return credential_; }
  [[nodiscard]] bool is_self_signed() const { return stamp_in_use_.empty(); }
  // Whether clients accept it now.
  [[nodiscard]] Result<> check_dates() const;

  // To be called at intervals. Takes files that changed and have since stood still for one
  // interval, and says whether it did. It logs each outcome once.
  bool refresh();

  std::vector<std::string> names;  // The hosts that it is for.

 private:
  [[nodiscard]] std::string stamp_files() const;
  Result<> renew();
  void report_expiry();

  tls::Credential credential_;
  tls::Validity validity_;
  bool expiry_was_reported_ = false;
  // A stamp changes whenever either file does.
  std::string stamp_in_use_;
  std::string stamp_last_seen_;
  std::string stamp_refused_;
};

}  // namespace velocity
