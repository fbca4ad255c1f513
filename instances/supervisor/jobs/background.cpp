#include "instances/supervisor/jobs/background.h"

#include <algorithm>

namespace velocity {
namespace {

template <class Entry>
Result<> check_scripts(const CommandLinePhp& php, const std::vector<Entry>& entries,
                       std::string_view key) {
  for (const Entry& entry : entries) {
    if (auto found = check_script(php, entry.script); !found) {
      return fail("{}: {}: {}", key, entry.script.name, found.error().message);
    }
  }
  return {};
}

// Command-line PHP overrules php.ini in these, but not -d. A limit that is meant for pages would
// kill a worker in mid-message.
PhpSettings without_values_for_requests(PhpSettings settings) {
  for (const char* name : {"max_execution_time", "max_input_time", "output_buffering",
                           "implicit_flush", "html_errors", "register_argc_argv"}) {
    settings.php_values.erase(name);
    settings.php_admin_values.erase(name);
  }
  return settings;
}

}  // namespace

Result<BackgroundPlan> plan_background(const ApplicationSettings& settings, const Identity& worker,
                                       const std::string& label) {
  if (settings.jobs.empty() && settings.tasks.empty()) return {};
  const auto is_script = [](const auto& entry) { return entry.script.program.empty(); };
  auto php = std::ranges::any_of(settings.jobs, is_script) ||
                     std::ranges::any_of(settings.tasks, is_script)
                 ? plan_command_line_php(without_values_for_requests(settings), worker)
                 : Result<CommandLinePhp>{plan_environment(settings, worker)};
  if (!php) return fail(php.error());
  php->application = label;
  return check_scripts(*php, settings.jobs, "Q.jobs")
      .and_then([&] { return check_scripts(*php, settings.tasks, "Q.scheduler"); })
      .map([&] {
        return BackgroundPlan{*php, settings.jobs, settings.tasks};
      });
}

Background::Background(std::string application, uring::Loop& loop, Children& children,
                       uring::Task& on_exit)
    : application_{std::move(application)},
      loop_{loop},
      children_{children},
      on_exit_{on_exit},
      on_job_exit_{loop,
                   [this] {
                     forget_removed();
                     on_exit_.schedule();
                   }},
      scheduler_{loop, children, [this] { on_exit_.schedule(); }} {}

void Background::run(const BackgroundPlan& plan, BackgroundBoard& board) {
  wanted_jobs_.clear();
  for (auto& [name, keeper] : jobs_) keeper.stop();
  for (const JobSettings& job : plan.jobs) {
    const std::string& name = job.script.name;
    wanted_jobs_.insert(name);
    const auto row = board.claim(BackgroundKind::kJob, application_, name);
    jobs_.try_emplace(name, loop_, children_, row, on_job_exit_).first->second.run(plan.php, job);
    longest_grace_ = std::max(longest_grace_, job.script.grace);
  }
  scheduler_.configure(plan.tasks, plan.php, board, application_);
  for (const TaskSettings& task : plan.tasks) {
    longest_grace_ = std::max(longest_grace_, task.script.grace);
  }
  forget_removed();
}

void Background::stop() {
  scheduler_.stop();
  for (auto& [name, keeper] : jobs_) keeper.stop();
}

bool Background::ended() const {
  return scheduler_.idle() &&
         std::ranges::all_of(jobs_, [](const auto& job) { return job.second.ended(); });
}

void Background::forget_removed() {
  std::erase_if(jobs_, [this](const auto& job) {
    return !wanted_jobs_.contains(job.first) && job.second.ended();
  });
}

}  // namespace velocity
