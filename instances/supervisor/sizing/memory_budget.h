// Shares the memory for workers among the applications that are awake.
#pragma once

#include <functional>
#include <list>
#include <string>

#include "core/pool/pool_size.h"
#include "instances/supervisor/sizing/sizing.h"

namespace velocity {

class MemoryBudget {
 public:
  // One pool's part, for as long as this lives. Each time one comes or goes, all are worked out
  // anew.
  class Share {
   public:
    // `on_resize` is not called for the first size.
    Share(MemoryBudget& budget, std::string application, PoolDemand demand,
          const Resources& resources, std::function<void()> on_resize);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    [[nodiscard]] unsigned workers() const { return workers_; }
    // Makes the size a given one.
    void fix(unsigned workers);

   private:
    friend class MemoryBudget;

    void resize(unsigned workers);

    MemoryBudget& budget_;
    std::string application_;
    PoolDemand demand_;
    std::function<void()> on_resize_;
    unsigned workers_ = 0;
  };

 private:
  void divide();

  Resources resources_;       // As last seen.
  std::list<Share*> shares_;  // The oldest first.
};

}  // namespace velocity
