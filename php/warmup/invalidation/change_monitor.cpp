#include "php/warmup/invalidation/change_monitor.h"

#include "core/base/log.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

constexpr Duration kCheckInterval = std::chrono::milliseconds{200};
// With many files, the zygote rests this many times as long as it took to look at them.
constexpr int kRestPerCheck = 100;
constexpr Duration kRestMax = std::chrono::seconds{2};
constexpr zend_long kRevalidateSecondsMax = 1'000'000'000;

constexpr std::string_view kOpcacheIsFull =
    "OPcache ran out of room (opcache.memory_consumption, opcache.max_accelerated_files)";

}  // namespace

// Without OPcache, PHP sees every change at once.
ChangeMonitor::ChangeMonitor() {
  if (is_ini_on("opcache.enable")) {
    files_interval_ = std::chrono::seconds{
        std::clamp<zend_long>(INI_INT("opcache.revalidate_freq"), 0, kRevalidateSecondsMax)};
    // Then php-fpm would go on with its old scripts, but read any other file anew.
    if (!is_ini_on("opcache.validate_timestamps")) scope_ = file_watch::Scope::kAllButScripts;
    const bool looks = scope_ == file_watch::Scope::kAll || file_watch::tracks_staleness();
    files_due_at_ = looks ? Clock::now() + files_interval_ : kNever;
  }
  // Another generation would fare no better.
  const OpcacheStatus::Restart restart = opcache_.pending_restart();
  restart_is_known_ = restart != OpcacheStatus::Restart::kNone;
  if (restart_is_known_) {
    log::warning("scripts are not cached, because during the warm-up {}",
                 restart == OpcacheStatus::Restart::kOutOfRoom ? kOpcacheIsFull
                                                               : "opcache_reset() was called");
  }
}

Duration ChangeMonitor::check(Channel& supervisor) {
  const Time now = Clock::now();
  if (now >= due_at_) {
    due_at_ = now + kCheckInterval;
    check_opcache(supervisor);
    check_files(supervisor, now);
  }
  return due_at_ - now;
}

void ChangeMonitor::check_opcache(Channel& supervisor) {
  if (restart_is_known_) return;
  const OpcacheStatus::Restart restart = opcache_.pending_restart();
  if (restart == OpcacheStatus::Restart::kNone) return;
  restart_is_known_ = true;
  supervisor.send(control::Outdated{
      control::Outdated::Kind::kOpcache,
      control::Text<1024>{restart == OpcacheStatus::Restart::kOutOfRoom ? kOpcacheIsFull
                                                                        : "OPcache was reset"}});
}

void ChangeMonitor::check_files(Channel& supervisor, Time now) {
  using file_watch::Scope;
  const Scope scope = now >= files_due_at_ ? scope_ : Scope::kMarked;
  for (const control::Outdated& change : file_watch::find_changes(scope)) supervisor.send(change);
  if (scope == scope_) {
    const Duration rest = std::min(kRestPerCheck * (Clock::now() - now), kRestMax);
    files_due_at_ = now + std::max(files_interval_, rest);
  }
}

}  // namespace velocity
