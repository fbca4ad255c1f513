// An instance's applications. It hands each request to the one that its Host names, and acts on
// what the supervisor says of their releases. It must live until the process exits.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "instances/server/application/application.h"
#include "instances/shared/config/host_table.h"

namespace velocity::server {

class Applications final : public Handler {
 public:
  Applications(uring::Loop& loop, const EdgeConfig& config, uring::LoopChannel& supervisor,
               Scoreboard::Writer& scoreboard, OwnRoutes& own_routes, const cpu_set_t& worker_cpus);

  Screening screen(Exchange& exchange, const std::weak_ptr<Retry>& retry) override;
  void handle(Exchange& exchange) override;
  void attribute(Exchange& exchange) override;
  [[nodiscard]] std::string_view label_of(const RequestRecord& record) const override;

  // An error means that the instance cannot go on.
  Result<> hear(const control::Message& message, Fd descriptor);
  // Before the first release comes.
  Result<> start_hubs(const Scoreboard& shared) {
    return services_.hubs.start(services_.config, shared, services_.scoreboard);
  }
  void set_capacity(const control::Capacity& capacity);
  void note_listener(int listener) { services_.proxy.note_listener(listener); }

  // One of several that fails must not take the whole server out of a load balancer.
  [[nodiscard]] bool can_serve() const;
  // Requests whose clients wait for a worker, or for another's run of their script.
  [[nodiscard]] unsigned waiting() const {
    return services_.pools.awaited() + services_.caches.waiters;
  }
  // The highest post_max_size of the applications whose PHP has run.
  [[nodiscard]] std::uint64_t post_bytes_max() const { return post_bytes_max_; }

  // Requests do some of this too. Call it now and then, so that an idle instance lets go of files.
  void keep_house();
  // While the instance drains.
  void trim_pools();
  // Lets waiting and running scripts end, and calls back when the last worker has gone.
  void stop(std::function<void()> on_stopped);

 private:
  Application& application(std::uint32_t index);
  Result<> install(const control::Install& order, const Fd& file);
  void switch_release(const control::Switch& order);
  Result<> hear_of(Release& release, const control::Message& message, Fd descriptor);
  void note_post_bytes(const Release& release);
  void limit_open_directories();
  void sweep();

  uring::Task sweep_;
  Services services_;
  HostTable hosts_;
  std::vector<std::unique_ptr<Application>> applications_;  // Each is made when it is first needed.
  std::map<std::uint32_t, std::shared_ptr<Release>> releases_;
  std::vector<std::uint64_t> post_bytes_;  // For each application.
  std::uint64_t post_bytes_max_ = 0;
  std::function<void()> on_stopped_;
  std::string path_;  // Kept between requests only for its capacity.
};

}  // namespace velocity::server
