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

  // Such as "http://127.0.0.1:8080" or "unix:/run/site.sock". These four outlast close().
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::string& https_address() const { return https_address_; }  // Or empty.
  [[nodiscard]] const std::string& admin_address() const { return admin_address_; }  // Likewise.
  // The plain and the secure ones beyond the first of each.
  [[nodiscard]] const std::vector<std::string>& other_addresses() const { return other_addresses_; }
  // A Unix socket is the only plain one.
  [[nodiscard]] bool is_reachable() const { return plain_.front()->is_reachable(); }

  [[nodiscard]] Result<> grant(const Identity& owner, mode_t mode) const {
    return plain_.front()->grant(owner, mode);
  }
  // The kernel gives a new socket connections at once, so the instances must be ready.
  Result<> grow_to(unsigned instances);

  void hand_plain(ManagedProcess& instance, unsigned index, unsigned instances) const;
  // The instance must have its keys.
  void hand_secure(ManagedProcess& instance, unsigned index, unsigned instances) const;
  void close();

 private:
  using Groups = std::vector<std::shared_ptr<ListenerGroup>>;

  void note_addresses();
  void hand(const Groups& groups, ManagedProcess& instance, unsigned index,
            unsigned instances) const;

  Groups plain_;
  Groups secure_;
  Groups admin_;  // One at most.
  std::string address_;
  std::string https_address_;
  std::string admin_address_;
  std::vector<std::string> other_addresses_;
};

}  // namespace velocity
