// What an edge listens on. Each group passes to the next edge that has the same address.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "instances/supervisor/edge/listener_group.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity {

class Listeners {
 public:
  // `admin_place` is where admin.listen was set. `serving` may be null.
  static Result<Listeners> open(const ListenSettings& settings, const std::string& admin_place,
                                const Listeners* serving);

  // Such as "http://127.0.0.1:8080" or "unix:/run/site.sock". These three outlast close().
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::string& https_address() const { return https_address_; }  // Or empty.
  [[nodiscard]] const std::string& admin_address() const { return admin_address_; }  // Likewise.
  [[nodiscard]] bool is_reachable() const { return plain_->is_reachable(); }

  [[nodiscard]] Result<> grant(const Identity& owner, mode_t mode) const {
    return plain_->grant(owner, mode);
  }
  // The kernel gives a new socket connections at once, so the instances must be ready.
  Result<> grow_to(unsigned instances);

  void hand_plain(ManagedProcess& instance, unsigned index, unsigned instances) const;
  // The instance must have its keys.
  void hand_secure(ManagedProcess& instance, unsigned index, unsigned instances) const;
  void close();

 private:
  void hand(const ListenerGroup& group, ManagedProcess& instance, unsigned index,
            unsigned instances) const;

  std::shared_ptr<ListenerGroup> plain_;
  std::shared_ptr<ListenerGroup> secure_;
  std::shared_ptr<ListenerGroup> admin_;
  std::string address_;
  std::string https_address_;
  std::string admin_address_;
};

}  // namespace velocity
