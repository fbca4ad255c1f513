// Keeps a release's TLS keys current: it picks up renewed certificates and rotates ticket keys.
#pragma once

#include <map>

#include "instances/supervisor/keys/https_plan.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity {

// Those that have come by ACME, by their name.
using IssuedCertificates = std::map<std::string, tls::Credential>;

class KeyKeeper {
 public:
  // `on_change` must pass the keys on. The tickets of `predecessor`, if any, stay good.
  static Result<std::unique_ptr<KeyKeeper>> start(uring::Loop& loop, const HttpsPlan& plan,
                                                  const KeyKeeper* predecessor,
                                                  std::function<void()> on_change);
  KeyKeeper(uring::Loop& loop, HttpsPlan plan, std::function<void()> on_change);

  // After a failure, `on_change` is called again.
  bool send_keys(ManagedProcess& instance, const IssuedCertificates& issued);

 private:
  Result<> rotate_ticket_keys();
  [[nodiscard]] Result<Fd> write_secrets(const IssuedCertificates& issued) const;
  void look();

  uring::Loop& loop_;
  HttpsPlan plan_;
  std::function<void()> on_change_;
  tls::UninheritedTicketKeys ticket_keys_;
  Time next_rotation_;
  bool has_news_ = false;
  uring::Timer next_look_;
};

}  // namespace velocity
