// Keeps one release supplied with a zygote. A new one takes over only when it is ready, and the
// one before it exits with its last worker. With single-use zygotes, it only proves that PHP
// starts.
#pragma once

#include <list>

#include "instances/supervisor/backoff.h"
#include "instances/supervisor/plan.h"
#include "instances/supervisor/single_use_zygotes.h"
#include "instances/supervisor/subordinate.h"

namespace velocity {

class ZygoteKeeper {
 public:
  static constexpr Duration kStartTimeout = std::chrono::seconds{60};

  class Owner {
   public:
    virtual void on_generation(const control::ZygoteReady& ready, pid_t zygote) = 0;
    // Only for the first; a later one is tried again.
    virtual void on_zygote_failed(const Error& error) = 0;

   protected:
    ~Owner() = default;
  };

  ZygoteKeeper(uring::Loop& loop, Children& children, const Plan& plan, Owner& owner);

  // Joins an instance to the current zygote, if there is one.
  Result<> introduce(Subordinate& instance);
  void renew(const control::Renew& request);

 private:
  void start();
  void on_ready(const control::ZygoteReady& ready);
  void on_end(std::uint32_t start_number, const std::string& why);
  void on_start_failed(const std::string& why);

  uring::Loop& loop_;
  Children& children_;
  ZygoteConfig config_;
  bool is_single_use_;
  Owner& owner_;
  std::unique_ptr<Subordinate> current_;
  std::unique_ptr<Subordinate> starting_;
  std::list<std::unique_ptr<Subordinate>> earlier_;
  std::list<SingleUseZygotes> single_use_;  // One for each instance and generation.
  std::uint32_t generation_ = 0;            // The number of the start that gave `current_`.
  std::uint32_t starts_ = 0;
  bool renewing_ = true;
  bool start_is_late_ = false;
  uring::Timer start_;
  uring::Timer start_limit_;
  Backoff backoff_;
};

}  // namespace velocity
