// Keeps one release supplied with a zygote. A new one takes over only when it is ready, and the
// one before it exits with its last worker. With single-use zygotes, it only proves that PHP
// starts.
#pragma once

#include <list>
#include <set>

#include "core/base/backoff.h"
#include "core/generations/learner.h"
#include "core/generations/renewal_pace.h"
#include "instances/supervisor/process/managed_process.h"
#include "instances/supervisor/zygote/lesson_store.h"
#include "instances/supervisor/zygote/php_master.h"
#include "instances/supervisor/zygote/single_use_zygotes.h"

namespace velocity {

class ZygoteKeeper {
 public:
  class Owner {
   public:
    virtual void on_generation(const control::ZygoteReady& ready, pid_t zygote) = 0;
    // No zygote runs, and the start of one has failed. It is tried again.
    virtual void on_zygote_failed(const Error& error) = 0;

   protected:
    ~Owner() = default;
  };

  struct Options {
    bool is_single_use = false;
    std::string lessons_name;        // From name_application().
    std::optional<Lessons> lessons;  // Of the release before. Without them, the stored ones.
  };

  ZygoteKeeper(uring::Loop& loop, Children& children, const Program& php, ZygoteConfig config,
               const Options& options, Owner& owner);

  // Nothing unless it learns.
  [[nodiscard]] std::optional<Lessons> lessons() const;

  // Joins an instance to the current zygote, if there is one. It fills in the generation.
  Result<> introduce(ManagedProcess& instance, control::Attach attach);

  // For an instance whose workers are in trouble.
  void renew(const control::Renew& request);
  void learn(const control::Notes& notes);
  // From now on, only trouble starts a generation.
  void wind_down() { is_winding_down_ = true; }

  // Why no new generation starts, or empty.
  [[nodiscard]] const std::string& failure() const { return logged_failure_; }

 private:
  // The start that is under way, or was the last.
  struct Attempt {
    ZygoteConfig config;
    bool checks_apcu = false;
    bool found_apcu_locked = false;
    bool is_late = false;
    bool reached_lessons = false;
    unsigned dropped_classes = 0;
    std::optional<control::Outdated> missed;  // It may have read the files before this.
  };

  void start();
  void start_within(Duration delay);
  void hear(std::uint32_t start_number, const control::Message& message);
  void drop_class(const control::Unlearn& refusal);
  void keep_lessons();
  void log_if_changed(const control::WarmState& warm);
  void on_ready(const control::ZygoteReady& ready);
  void on_end(std::uint32_t start_number, const std::string& why);
  void replace_apcu();
  void on_start_failed(const std::string& why);
  void retry_later(const std::string& why);
  void on_outdated(std::uint32_t generation, const control::Outdated& report);
  std::optional<Duration> pace(const control::Outdated& report);
  void begin_round();

  uring::Loop& loop_;
  Children& children_;
  ZygoteConfig config_;  // With the lessons of the current generation.
  bool is_single_use_;
  bool learns_;
  Owner& owner_;
  PhpMaster master_;
  std::unique_ptr<ManagedProcess> current_;
  std::unique_ptr<ManagedProcess> starting_;
  std::list<std::unique_ptr<ManagedProcess>> earlier_;
  std::list<SingleUseZygotes> single_use_;  // One for each instance and generation.
  std::uint32_t generation_ = 0;            // The number of the start that gave `current_`.
  std::uint32_t starts_ = 0;
  std::uint64_t generations_ = 0;
  Attempt attempt_;

  LessonStore store_;
  bool has_inherited_lessons_ = false;
  Learner learner_;
  std::string report_;  // Of the last warm-up, without its figures.
  RenewalPace pace_;
  std::set<std::string> causes_;  // Heard since the last start began.
  bool has_failed_ = false;       // The last start.
  std::string logged_failure_;
  Time failure_logged_at_;
  bool suspects_apcu_ = false;
  bool is_winding_down_ = false;
  Time start_at_ = kNever;
  uring::Timer start_;
  uring::Timer start_limit_;
  uring::Timer round_;
  Backoff backoff_;
};

std::vector<std::string_view> report_lines(const control::WarmState& warm);

}  // namespace velocity
