// Where one upstream is. A name is looked up on a helper thread, and again and again, since a
// container gets a new address whenever it starts. It must live until the process exits.
#pragma once

#include <memory>
#include <vector>

#include "core/routing/site.h"
#include "core/system/socket_address.h"
#include "uring/helper_threads.h"

namespace velocity {

// A new list is made only when the addresses have changed.
using AddressList = std::shared_ptr<const std::vector<SocketAddress>>;

class UpstreamAddresses {
 public:
  class Waiter {
   public:
    virtual void on_looked_up() = 0;
    void stop_waiting() { link_.unlink(); }

   protected:
    ~Waiter() = default;

   private:
    friend class UpstreamAddresses;

    ListLink<Waiter> link_{this};
  };

  // All must outlive it. The threads are made when a name first needs them.
  UpstreamAddresses(uring::Loop& loop, std::optional<uring::HelperThreads>& threads,
                    const Upstream& upstream);

  // Null while none is known, and then failure() says why.
  [[nodiscard]] const AddressList& list() const { return list_; }
  [[nodiscard]] const std::string& failure() const { return failure_; }

  // Before a new connection. False if the list is fresh, and then the waiter is not called.
  [[nodiscard]] bool await_lookup(Waiter& waiter);
  // Kept connections need no address, and yet must not hold on to an old one for ever.
  void refresh_now_and_then();

  // The index of the one that last took a connection, which is tried first.
  [[nodiscard]] std::size_t preferred() const { return preferred_; }
  void prefer(std::size_t index) { preferred_ = index; }

 private:
  enum class Lookup { kNeverNeeded, kIdle, kRunning, kOverdue };

  void look_up();
  void take(Result<std::vector<SocketAddress>> found);
  void on_overdue();
  void release_waiters();

  uring::Loop& loop_;
  std::optional<uring::HelperThreads>& threads_;
  const Upstream& upstream_;
  AddressList list_;
  std::string failure_;
  std::size_t preferred_ = 0;
  Lookup lookup_ = Lookup::kNeverNeeded;
  Time looked_up_at_ = Time::min();
  IntrusiveList<Waiter> waiters_;
  uring::Timer patience_;
};

}  // namespace velocity
