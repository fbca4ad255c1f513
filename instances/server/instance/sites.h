// An instance's sites. It hands each request to the one that its Host names.
#pragma once

#include <deque>

#include "instances/server/site/site.h"
#include "instances/shared/config/instance_config.h"

namespace velocity {

class Sites final : public Handler {
 public:
  // `shared` is what each Site takes after its configuration.
  template <class... Shared>
  explicit Sites(const InstanceConfig& config, Shared&... shared) : config_{config} {
    sites_.emplace_back(config.site, shared...);
    for (const SiteConfig& site : config.host_sites) sites_.emplace_back(site, shared...);
  }

  void handle(Exchange& exchange) override {
    sites_[sites_.size() == 1 ? 0 : config_.hosts.find(exchange.request().host)].handle(exchange);
  }

  // The server's own or, if that has no root, the first host's.
  Site& main() { return sites_[config_.settings.root.empty() ? 1 : 0]; }

  void use_cache(cache::ResponseCache& cache) {
    for (Site& site : sites_) site.use_cache(cache);
  }

  void drop_expired_files() {
    for (Site& site : sites_) site.drop_expired_files();
  }

 private:
  const InstanceConfig& config_;
  std::deque<Site> sites_;
};

}  // namespace velocity
