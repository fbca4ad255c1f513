// One release of an application, in an instance: its sites, its files and, while it is awake, its
// pool.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "instances/server/application/health_check.h"
#include "instances/server/application/services.h"
#include "instances/server/pool/pool.h"

namespace velocity::server {

class Release final : public ScriptRunner, private Handler {
 public:
  using Stage = ReleaseStage;

  Release(Services& services, const control::Install& order, ReleaseConfig config);
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;
  ~Release();

  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] std::uint32_t application() const { return application_; }
  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] bool has_pool() const { return pool_ != nullptr; }
  // False only if it has a pool, and that has neither a worker nor a way to get one.
  [[nodiscard]] bool can_serve() const;
  // 0 until its PHP has run.
  [[nodiscard]] std::uint64_t post_bytes_max() const { return post_bytes_max_; }

  // `cache` may be null.
  void serve(cache::ResponseCache* cache);
  void drain();
  // For the instance's own drain: the pool shrinks to what its requests need, and then stops.
  void trim_pool();
  void stop_pool();

  // False until take_directory() has returned true. It asks the supervisor for them.
  bool has_directories();
  bool take_directory(std::size_t index, Fd descriptor);
  // Whether it holds descriptors for static files alone, and when it last served one.
  [[nodiscard]] bool can_close_directories() const;
  [[nodiscard]] Time used_at() const { return used_at_; }
  void close_directories() { directories_.close(); }

  // It must have its directories.
  Site& site(std::uint16_t index);
  void run(Exchange& exchange, const Script& script) override;

  // From the supervisor, about its pool.
  void hear(const control::Message& message, Fd descriptor);

 private:
  enum class Php { kWaking, kAttached, kUnavailable };

  // For the health check.
  void handle(Exchange& exchange) override;

  void start_pool(Pool::OnFilled on_filled);
  void on_pool_stopped();
  void on_pool_change();
  void on_idle_limit();
  void on_filled(const Result<>& filled, bool checks_health);
  void end_trial(const Result<>& verdict);
  [[nodiscard]] bool has_used_its_queue() const;
  void report_drain();

  Services& services_;
  std::uint32_t id_;
  std::uint32_t application_;
  const EdgeApplication& edge_part_;
  ReleaseConfig config_;
  Stage stage_ = Stage::kCandidate;

  Directories directories_{config_.paths, services_.config.isolates};
  FileSource source_{directories_, config_.paths.follow_symlinks, services_.media_types,
                     services_.loop.now()};
  FileCache files_{config_.paths.root, source_, services_.files, &services_.compression};
  ProtectedFiles protected_files_{config_.paths.accel_mappings, source_, services_.files,
                                  services_.compression};
  AccessControl access_{edge_part_.name, source_, services_.scoreboard.rates(),
                        services_.passwords};
  SiteServices site_services_{
      config_.paths.root,
      id_,
      {config_.paths, files_, source_, services_.files, &services_.compression},
      access_,
      protected_files_,
      *this,
      services_.compression,
      services_.proxy,
      services_.loop.now()};
  std::vector<std::unique_ptr<Site>> sites_;  // Each is made for its first request.
  Time used_at_;

  std::optional<HealthCheck> health_check_;
  std::unique_ptr<Pool> pool_;
  std::vector<std::unique_ptr<Pool>> stopped_pools_;  // Until the end of the turn.
  Php php_ = Php::kWaking;
  bool is_ending_ = false;  // It drains, or the instance does.
  unsigned workers_;        // As the supervisor last said.
  std::uint64_t post_bytes_max_ = 0;
  PoolFigures counted_;
  log::Throttle refusal_lines_;
  uring::Task sweep_;
  uring::Timer idle_limit_;
  uring::Timer drain_report_;
};

}  // namespace velocity::server
