// With Q.webserver.zygote off, this takes the place of an instance's zygote. It starts a PHP
// for each worker that is ordered, and passes messages between the two.
#pragma once

#include <list>
#include <optional>

#include "instances/supervisor/zygote/php_master.h"

namespace velocity {

class SingleUseZygotes {
 public:
  using OnOutdated = std::function<void(const control::Outdated&)>;

  SingleUseZygotes(uring::Loop& loop, Children& children, PhpMaster& master,
                   const ZygoteConfig& config, Fd instance, OnOutdated on_outdated);

  [[nodiscard]] bool has_ended() const { return instance_.ended(); }

 private:
  struct Zygote {
    control::Spawn order;
    PacketFds worker_fds;
    std::unique_ptr<ManagedProcess> process;
    std::optional<uring::LoopChannel> channel;  // On which it takes this for an instance.
    std::optional<pid_t> worker;                // Once the order is answered; 0 for none.
    bool is_used_up = false;
  };

  void hear_instance(const control::Message& message, PacketFds& fds);
  void start(const control::Spawn& order, PacketFds& fds);
  void place_order(Zygote& zygote);
  void hear_zygote(Zygote& zygote, const control::Message& message);
  void finish(Zygote& zygote, std::string_view why);

  uring::Loop& loop_;
  Children& children_;
  PhpMaster& master_;
  const ZygoteConfig& config_;
  OnOutdated on_outdated_;
  uring::LoopChannel instance_;
  std::list<Zygote> zygotes_;
  uring::Task sweep_;
};

}  // namespace velocity
