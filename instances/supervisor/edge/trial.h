// A release that must prove itself before it serves: its PHP starts, each instance fills a pool for
// it and, on a reload, asks for its health.path. One that does not come to serve is ended with
// this.
#pragma once

#include <memory>
#include <optional>

#include "instances/supervisor/edge/edge.h"

namespace velocity {

class ReleaseTrial {
 public:
  // `on_change` is scheduled when its time is up.
  ReleaseTrial(uring::Loop& loop, Edge& edge, std::shared_ptr<Release> release, bool checks_health,
               uring::Task& on_change);
  ReleaseTrial(const ReleaseTrial&) = delete;
  ReleaseTrial& operator=(const ReleaseTrial&) = delete;
  ~ReleaseTrial();

  // Nothing while it goes on.
  [[nodiscard]] std::optional<Result<>> verdict() const;

 private:
  Edge& edge_;
  std::shared_ptr<Release> release_;
  bool is_late_ = false;
  uring::Timer limit_;
};

// The longest that a trial takes. Its parts have shorter limits of their own.
Duration trial_limit(const ZygoteConfig& config);

}  // namespace velocity
