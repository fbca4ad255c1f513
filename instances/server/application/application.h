// An application in an instance: the release that serves it, its cache, and the requests that wait
// while the supervisor sends a release or its directories, or while a password is checked.
#pragma once

#include <memory>
#include <optional>

#include "instances/server/application/release.h"
#include "uring/owning_list.h"

namespace velocity::server {

class Application {
 public:
  static constexpr Duration kSupervisorPatience = std::chrono::seconds{10};

  Application(Services& services, std::uint32_t index);

  // `path` is the target's, normalised.
  void handle(Exchange& exchange, std::uint16_t site, std::string_view path);
  // Without a release it lets all pass, since the rules may ask which files there are.
  Screening screen(Exchange& exchange, std::uint16_t site, std::string_view path,
                   const std::weak_ptr<Retry>& retry);

  // Null until the supervisor has sent one.
  [[nodiscard]] Release* release() const { return release_; }
  // The one before it drains. With null, the next request asks again.
  void switch_to(Release* release);
  // Lets the waiting requests go on, if they can.
  void resume();
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty() || !unverified_.empty(); }
  // The supervisor has no release for it.
  void refuse_waiting(std::string_view cause);
  void keep_house();

 private:
  struct WaitingRequest final : uring::Owned<WaitingRequest>, Responder {
    WaitingRequest(Application& owner, Exchange& client, std::uint16_t site_index,
                   std::string_view normalised)
        : application{owner}, exchange{client}, site{site_index}, path{normalised} {
      exchange.set_responder(*this);
    }
    void on_abort() override;

    Application& application;
    Exchange& exchange;
    std::uint16_t site;
    std::string path;
    std::unique_ptr<DetachedExchange> detached;  // Once its client has left.
    std::shared_ptr<Retry> retry;                // Only while it is among the unverified.
  };

  // Null unless the request has to wait.
  WaitingRequest* serve(Exchange& exchange, std::uint16_t site, std::string_view path);
  // For one that has been discarded.
  void serve_again(WaitingRequest& request);

  // If not, it asks for what is lacking.
  bool is_ready();

  Services& services_;
  std::uint32_t index_;
  const EdgeApplication& edge_part_;
  Release* release_ = nullptr;
  bool has_asked_ = false;
  std::optional<cache::ResponseCache> cache_;
  uring::OwningList<WaitingRequest> waiting_{services_.loop};
  uring::OwningList<WaitingRequest> unverified_{services_.loop};
  uring::Timer wait_limit_;
};

}  // namespace velocity::server
