#include "instances/supervisor/sizing/memory_budget.h"

#include <map>
#include <vector>

namespace velocity {

MemoryBudget::Share::Share(MemoryBudget& budget, std::string application, PoolDemand demand,
                           const Resources& resources, std::function<void()> on_resize)
    : budget_{budget}, application_{std::move(application)}, demand_{demand} {
  budget_.resources_ = resources;
  budget_.shares_.push_back(this);
  budget_.divide();
  on_resize_ = std::move(on_resize);
}

MemoryBudget::Share::~Share() {
  budget_.shares_.remove(this);
  budget_.divide();
}

void MemoryBudget::Share::fix(unsigned workers) {
  demand_.workers = workers;
  resize(workers);
  budget_.divide();
}

void MemoryBudget::Share::resize(unsigned workers) {
  if (std::exchange(workers_, workers) != workers && on_resize_) on_resize_();
}

// A release that is being replaced keeps its size and does not count, so that a deploy takes no
// workers from the neighbours.
void MemoryBudget::divide() {
  std::map<std::string_view, Share*> newest;
  for (Share* share : shares_) newest[share->application_] = share;
  std::vector<PoolDemand> demands;
  for (const auto& [application, share] : newest) demands.push_back(share->demand_);

  const std::vector<unsigned> sizes =
      share_memory(resources_.memory_bytes, demands, resources_.cores, resources_.instances);
  for (auto size = sizes.begin(); const auto& [application, share] : newest) {
    share->resize(*size++);
  }
}

}  // namespace velocity
